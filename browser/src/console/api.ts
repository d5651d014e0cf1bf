// Requests to the daemon that served the page.

/** An answer that says no. Any other error means that there was no answer. */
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

async function send(method: string, path: string, body: unknown, signal?: AbortSignal): Promise<Response> {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}`, "Content-Type": "application/json" };
  const init: RequestInit = { method, headers, body: JSON.stringify(body), signal, cache: "no-store" };
  const response = await fetch(`/api/v1${path}`, init).catch((cause) => {
    throw new Error("the daemon does not answer", { cause });
  });
  if (response.ok) return response;
  const { error } = await response.json(); // a proxy whose daemon is gone sends no JSON
  throw new Refusal(response.status, error);
}

export const call = async <T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> =>
  (await send(method, path, body, signal)).json();

export const get = <T>(path: string, signal?: AbortSignal): Promise<T> => call("GET", path, undefined, signal);

/** Yields the JSON lines of a stream, as many at a time as have come. */
export async function* follow<T>(path: string, signal: AbortSignal): AsyncGenerator<T[]> {
  const { body } = await send("GET", path, undefined, signal);
  const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line));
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
