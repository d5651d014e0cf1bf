// Requests to the daemon that served the page.

import { parseExactly } from "./exact.ts";

/** A request that got no answer. */
export class Silence extends Error {}

/** An answer that says no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const tokenKey = "wlsp2p-token";

/** Moves a link's token out of the address bar, where it would be shown, shared and bookmarked. It says if there was one. */
export function takeToken(): boolean {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem(tokenKey, token);
  history.replaceState(null, "", "#/");
  return true;
}

/** Hears "back" when the daemon answers again, after a time in which it did not. */
export const daemon = new EventTarget();

export async function send(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const form = body instanceof FormData;
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}`,
    ...(!form && { "Content-Type": "application/json" }),
  };
  const init: RequestInit = { method, headers, body: form ? body : JSON.stringify(body), signal, cache: "no-store" };
  const response = await fetch(`/api/v1${path}`, init).catch((cause) => {
    throw new Silence("the daemon does not answer", { cause });
  });
  if (response.ok) return response;
  const { error } = await response.json().catch((cause) => {
    if (response.status < 500) return { error: `the request was refused with status ${response.status}` };
    throw new Silence("the daemon does not answer", { cause }); // but a proxy in front of it does
  });
  throw new Refusal(response.status, error);
}

type Parse = (text: string) => unknown;

export const call = async <T>(
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
  parse: Parse = JSON.parse,
): Promise<T> => parse(await (await send(method, path, body, signal)).text()) as T;

export const get = <T>(path: string, signal?: AbortSignal): Promise<T> => call("GET", path, undefined, signal);

/** Yields the JSON lines of a stream, as many at a time as have come. */
export async function* follow<T>(path: string, signal: AbortSignal, parse: Parse = JSON.parse): AsyncGenerator<T[]> {
  const { body } = await send("GET", path, undefined, signal);
  const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield lines.map((line: string) => parse(line) as T);
  }
}

/** Reads the first lines of a stream, with their numbers exact, and hangs up on the rest. */
export async function first<T>(path: string, most: number, signal?: AbortSignal): Promise<T[]> {
  const [lines, enough] = [[] as T[], new AbortController()];
  const hangUp = () => enough.abort();
  signal?.addEventListener("abort", hangUp, { signal: enough.signal });
  try {
    for await (const more of follow<T>(path, enough.signal, parseExactly)) {
      if (lines.push(...more.slice(0, most - lines.length)) === most) break;
    }
    return lines;
  } finally {
    hangUp();
  }
}

export const topologyPath = (name: string): string => `/topologies/${encodeURIComponent(name)}`;

export const operatorPath = (name: string, operator: string): string =>
  `${topologyPath(name)}/operators/${encodeURIComponent(operator)}`;

/** Runs a task now, and again so long after each time that it ends, until the signal says stop. */
export async function repeat(ms: number, task: () => Promise<void>, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    await task();
    await new Promise((resolve) => setTimeout(resolve, ms));
  }
}
