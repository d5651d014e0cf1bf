import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { reasonOf, sentence } from "../page/format.ts";
import { daemon, follow, Refusal, repeat, Silence } from "./api.ts";

export const explain = (error: unknown): string => sentence(reasonOf(error));

/** Runs what a button asks for, one thing at a time, and keeps why it failed until that is stale. */
export function useAction() {
  const [state, setState] = useState({ busy: false, failure: "" });
  const run = async (action: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true, failure: "" });
    setState({ busy: false, failure: await action().then(() => "", explain) });
  };
  useEvent(daemon, "back", () => setState((state) => ({ ...state, failure: "" })));
  return { ...state, run };
}

export interface Answer<T> {
  /** The latest that has come. */
  value?: T;
  /** It is not yet the answer to the present question. */
  stale: boolean;
  failure: string;
}

const askAgainAfter = 2000;

/**
 * Asks a question, and again whenever its inputs have changed and then stood still for `settle` milliseconds.
 * It goes on asking while that fails for a cause that may pass.
 */
export function useAnswer<T>(ask: (signal: AbortSignal) => Promise<T>, inputs: unknown[], settle = 0): Answer<T> {
  const [got, setGot] = useState<{ value?: T; failure: string; inputs?: unknown[] }>({ failure: "" });
  const begun = useRef(false);
  useEffect(() => {
    const stop = new AbortController();
    const attempt = async () => {
      try {
        const value = await ask(stop.signal);
        if (!stop.signal.aborted) setGot({ value, failure: "", inputs });
      } catch (error) {
        if (stop.signal.aborted) return;
        setGot(({ value }) => ({ value, failure: explain(error) }));
        const passing = error instanceof Silence || (error instanceof Refusal && error.status > 403);
        if (passing) timer = setTimeout(attempt, askAgainAfter);
      }
    };
    let timer = setTimeout(attempt, begun.current ? settle : 0);
    begun.current = true;
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, inputs);
  return { value: got.value, failure: got.failure, stale: !got.inputs?.every((input, i) => input === inputs[i]) };
}

export function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

export function useEvent(target: EventTarget, type: string, listener: (event: Event) => void): void {
  useEffect(() => {
    target.addEventListener(type, listener);
    return () => target.removeEventListener(type, listener);
  });
}

interface Feed<Row> {
  /** The latest, oldest first. */
  rows: (Row & { id: number })[];
  /** How many there have been. */
  total: number;
  refusal: string;
}

interface FeedOptions<Item, Row> {
  keep: number;
  rowsOf: (item: Item) => Row[];
  /** The stream begins with its past each time. */
  replays: boolean;
  paused?: boolean;
}

const drawEvery = 250;

/**
 * Follows a stream, again and again, and keeps only its latest rows. A hidden
 * page lets go of it, since a browser has just six connections for all its tabs.
 */
export function useFeed<Item, Row>(path: string, options: FeedOptions<Item, Row>): Feed<Row> {
  const [feed, setFeed] = useState<Feed<Row>>({ rows: [], total: 0, refusal: "" });
  const [hidden, setHidden] = useState(document.hidden);
  useEvent(document, "visibilitychange", () => setHidden(document.hidden));

  useEffect(() => {
    if (hidden || options.paused) return;
    const stop = new AbortController();
    let latest = feed;
    const timer = setInterval(() => setFeed(latest), drawEvery);
    const read = async () => {
      let { rows, total } = options.replays ? { rows: [], total: 0 } : latest;
      // A stream that has nothing to say sends no headers, so one that is not soon refused has been granted.
      const granted = setTimeout(() => (latest = { ...latest, refusal: "" }), 1000);
      try {
        for await (const items of follow<Item>(path, stop.signal)) {
          const added = items.flatMap(options.rowsOf).map((row) => ({ ...row, id: total++ }));
          rows = [...rows, ...added].slice(-options.keep);
          latest = { rows, total, refusal: "" };
        }
      } catch (error) {
        if (error instanceof Refusal) latest = { ...latest, refusal: explain(error) };
      }
      clearTimeout(granted);
    };
    repeat(2000, read, stop.signal);
    return () => {
      stop.abort();
      clearInterval(timer);
    };
  }, [path, hidden, options.paused]);
  return feed;
}
