// How far a consumer has come in a lane.

import { Position, type Unit } from "../wire/ledger.ts";

const start = Position.create();

export const comparePositions = (a: Position, b: Position): number => a.epoch - b.epoch || a.offset - b.offset;

export const positionIn = (unit: Unit, lane: string): Position => unit.inputs.get(lane) ?? start;

/** Returns the position of the unit that is furthest behind in a lane. */
export function least(units: readonly Unit[], lane: string): Position {
  return units.map((unit) => positionIn(unit, lane)).reduce((a, b) => (comparePositions(b, a) < 0 ? b : a));
}
