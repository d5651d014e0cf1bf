// Reads the sample records that a user has typed or pasted.

import { parseExactly } from "../exact.ts";

export type Step = { record: unknown; topic?: string } | { wait: string };

function parsed(text: string): { record: unknown } | undefined {
  try {
    return { record: parseExactly(text) };
  } catch {
    return undefined;
  }
}

/** Takes one JSON document, of which an array is its elements, or else lines: `RECORD`, `TOPIC RECORD` or `wait DURATION`. */
export function stepsOf(operator: string, text: string): Step[] {
  const whole = parsed(text);
  if (whole) return Array.isArray(whole.record) ? whole.record.map((record) => ({ record })) : [whole];
  return text.split("\n").flatMap((untrimmed, n): Step[] => {
    const line = untrimmed.trim().replace(/,$/, "");
    if (!line) return [];
    const [, first, rest] = /^([^\s{["]+)\s+(.+)/.exec(line) ?? [];
    if (first === "wait") return [{ wait: rest }];
    const step = parsed(rest ?? line);
    if (!step)
      throw new Error(
        `line ${n + 1} of the records of ${operator} is not JSON; write one record a line, such as {"t": 21}`,
      );
    return [first ? { ...step, topic: first } : step];
  });
}
