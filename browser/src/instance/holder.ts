// An instance that holds units: a source or a keyed one. This is how it takes
// them over from the ledger; holding.ts is what it does then.

import { Kind as StageKind } from "../lane/placement.ts";
import { Malformed, unpack } from "../lane/records.ts";
import type { Address } from "../mail.ts";
import type { Report } from "../wire/control.ts";
import { Claim, Grant, Load_Part, Page, type Unit } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import type { Context, Kind } from "./context.ts";
import type { Holding } from "./holding.ts";
import { Keyed, outgrows } from "./keyed.ts";
import { KeyStore } from "./keystore.ts";
import type { Input } from "./messages.ts";
import { Source } from "./source.ts";

/** A standby is warming while it loads the keys that another instance is still changing. */
type Phase = "preparing" | "warming" | "standing" | "claiming" | "loading keys" | "loading outputs" | "working";

export class Holder implements Kind {
  #phase: Phase = "preparing";
  #keys?: KeyStore;
  /** It has every key as of this log index or later. */
  #since = 0;
  #units: readonly Unit[] = [];
  /** By unit, a page at a time. */
  readonly #outputs = new Map<string, Item[][]>();
  #holding?: Holding;

  constructor(private readonly context: Context) {
    if (context.stage.kind === StageKind.KEYED) this.#keys = new KeyStore();
  }

  get wake(): number {
    return this.#holding?.wake ?? Infinity;
  }

  replan(): void {
    this.#holding?.replan();
  }

  step(from: Address, message: Input): void {
    if (message.$type === Page.$type) this.#takePage(message);
    else if (message.$type === Grant.$type && this.context.fromLedger(from)) this.#takeGrant(message);
    else this.#holding?.step(from, message);
  }

  proceed(): void {
    const context = this.context;
    if (this.#phase === "preparing" && context.prepared) {
      this.#phase = this.#keys ? "warming" : "standing";
      if (this.#keys) context.load(Load_Part.KEYS, false);
    }
    if (this.#phase === "standing" && !context.self.standby) {
      this.#phase = "claiming";
      context.ask(Claim.create({ ...context.name, since: this.#since }));
    }
    this.#holding?.proceed();
  }

  describe(report: Report): void {
    report.ready = this.#phase === "working" || this.#phase === "standing";
    if (report.meter) report.meter.stateBytes = this.#keys?.bytes ?? 0;
    this.#holding?.describe(report);
  }

  #takePage({ keys, outputs, index, cursor }: Page): void {
    const context = this.context;
    if (this.#keys && keys.length > 0) {
      this.#keys.load(keys);
      if (outgrows(context, this.#keys.size, this.#keys.bytes)) return;
    }
    try {
      for (const change of outputs) this.#outputs.get(change.unit?.name ?? "")?.push(unpack(change.outputs));
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      context.fail(`the stored output of ${context.stage.name} is damaged: ${error.message}`);
      return;
    }
    const phase = this.#phase;
    if (phase === "warming" && (this.#since === 0 || index < this.#since)) this.#since = index;
    if (cursor.length > 0) {
      context.load(phase === "loading outputs" ? Load_Part.OUTPUTS : Load_Part.KEYS, phase !== "warming", cursor);
    } else if (phase === "warming") {
      this.#phase = "standing";
    } else if (phase === "loading keys") {
      this.#loadOutputs();
    } else {
      this.#begin();
    }
  }

  #takeGrant({ units, caughtUp, keys }: Grant): void {
    const context = this.context;
    if (this.#phase !== "claiming" || units.length !== context.self.partitions.length) return;
    context.answered();
    this.#units = units;
    if (this.#keys && !caughtUp) {
      this.#keys = new KeyStore();
      this.#phase = "loading keys";
      context.load(Load_Part.KEYS, true);
    } else {
      this.#keys?.load(keys);
      this.#loadOutputs();
    }
  }

  #loadOutputs(): void {
    if (this.#units.some((unit) => unit.floor < unit.next)) {
      for (const unit of this.#units) this.#outputs.set(unit.name, []);
      this.#phase = "loading outputs";
      this.context.load(Load_Part.OUTPUTS, true);
    } else {
      this.#begin();
    }
  }

  #begin(): void {
    const granted = this.#units.map((unit) => ({ unit, outputs: this.#outputs.get(unit.name)?.flat() ?? [] }));
    this.#outputs.clear();
    this.#phase = "working";
    this.#holding = this.#keys ? new Keyed(this.context, granted, this.#keys) : new Source(this.context, granted);
  }
}
