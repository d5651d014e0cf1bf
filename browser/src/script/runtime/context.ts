// A script's ctx.

import { maxPort } from "../protocol.ts";
import { byteLength } from "../text.ts";
import { Trouble } from "./errors.ts";
import { parse } from "./json.ts";
import { wallClock } from "./script.ts";

/** The size up to which state is cheap enough to write out after every record. */
export const smallState = 1 << 10;

/** What lies behind a ctx. Its methods throw when the script asks for what its kind lacks. */
export interface Scope {
  emit(port: string, value: unknown): void;
  meta(): object;
  key(): unknown;
  state(): unknown;
  setState(value: unknown): void;
  /** In Unix milliseconds; 0 drops it. */
  setTimer(due: number): void;
  end(): void;
}

/** Makes the one ctx that all calls share. */
export function makeContext(params: string, scope: Scope): object {
  const emit = (port: string, value: unknown) => {
    if (value !== undefined) scope.emit(port, value);
  };
  const ctx = {
    params: parseParams(params) ?? {},
    emit: (value: unknown) => emit("", value),
    emitTo: (name: unknown, value: unknown) => emit(port(name), value),
    setTimer: (delay: unknown) => scope.setTimer(due(delay)),
    clearTimer: () => scope.setTimer(0),
    end: () => scope.end(),
  };
  return Object.defineProperties(ctx, {
    meta: { get: () => scope.meta() },
    key: { get: () => scope.key() },
    state: { get: () => scope.state(), set: (value) => scope.setState(value) },
  });
}

function parseParams(json: string): unknown {
  try {
    return parse(json);
  } catch {
    throw new Trouble("its params are invalid JSON");
  }
}

function port(name: unknown): string {
  if (typeof name === "string" && name !== "" && byteLength(name) <= maxPort) return name;
  throw new TypeError(`ctx.emitTo takes the name of a side output (1 to ${maxPort} bytes), then the record`);
}

function due(delay: unknown): number {
  if (typeof delay === "object" && delay !== null) {
    const maxEventTime = 2 ** 49; // a timer in event time is negative, as work.EventTimer makes it
    const { at } = delay as { at?: unknown };
    if (typeof at === "number" && Math.abs(at) <= maxEventTime) return Math.ceil(at) - 2 * maxEventTime;
    throw new TypeError("ctx.setTimer takes {at: an event time in Unix milliseconds}, or a delay");
  }
  const maxDelay = 2 ** 52; // keeps the sum exact
  if (typeof delay === "number" && delay <= maxDelay) return wallClock() + Math.ceil(Math.max(delay, 0));
  throw new TypeError("ctx.setTimer takes a finite number of milliseconds");
}
