// The life of one instance of a stage, as a step function. This folder is the
// twin of internal/lane/instance, less the kinds of stage that only daemons run.

import { Kind as StageKind } from "../lane/placement.ts";
import { noBytes } from "../lane/text.ts";
import type { Address } from "../mail.ts";
import { Report } from "../wire/control.ts";
import { Tap, Timing } from "../wire/lane.ts";
import { Fenced, Load, Load_Part, Page } from "../wire/ledger.ts";
import { type Config, Context, type Kind } from "./context.ts";
import { Holder } from "./holder.ts";
import type { Assigned, Effects, Input } from "./messages.ts";
import { stirred } from "./meter.ts";
import { Stateless } from "./stateless.ts";

/** At most, for figures alone, in milliseconds. */
const reportEvery = 250;

export class Instance {
  readonly #context: Context;
  readonly #kind: Kind;
  #started = false;
  /** Fenced or dismissed. */
  #inert = false;
  #reported?: Report;
  #reportedAt = -Infinity;
  #unreported = false;

  /** Its first step must take the same `assigned`. */
  constructor(
    private readonly config: Config,
    assigned: Assigned,
  ) {
    const context = new Context(config, assigned);
    this.#context = context;
    this.#kind = context.stage.kind === StageKind.STATELESS ? new Stateless(context) : new Holder(context);
  }

  /** When a tick is wanted. An idle instance says Infinity. */
  get wake(): number {
    if (this.#inert) return Infinity;
    const report = this.#unreported ? this.#reportedAt + reportEvery : Infinity;
    return Math.min(this.#kind.wake, this.#context.request?.due ?? Infinity, report);
  }

  /** Takes one message. The time is in Unix milliseconds, and must not fall. */
  step(now: number, from: Address, message: Input): Effects {
    const context = this.#context;
    const out: Effects = { mail: [], tasks: [] };
    if (this.#inert) return out;
    context.now = now;
    context.out = out;
    context.meter.observe(now, message);
    this.#take(from, message);
    if (!this.#inert) {
      this.#kind.proceed();
      this.#report(false);
    }
    return out;
  }

  #take(from: Address, message: Input): void {
    const context = this.#context;
    switch (message.$type) {
      case "assigned":
        this.#assigned(message);
        break;
      case "dismissed":
        this.#report(true);
        this.#inert = true;
        break;
      case Fenced.$type:
        this.#inert = context.fromLedger(from);
        break;
      case Page.$type: {
        const asked = context.request?.body;
        if (asked?.$type !== Load.$type || asked.ticket !== message.ticket || !context.fromLedger(from)) break;
        context.answered();
        if (asked.part === Load_Part.CODE) context.do({ $type: "prepare", code: message.code });
        else this.#kind.step(from, message);
        break;
      }
      case "prepared":
        context.prepared = true;
        break;
      case "failed":
        context.fail(message.reason);
        break;
      case Tap.$type:
        context.viewers.renewTap(from, message);
        break;
      case Timing.$type:
        context.stopwatch.take(from, message);
        break;
      case "tick":
        context.sendRequest();
        this.#kind.step(from, message);
        break;
      default:
        this.#kind.step(from, message);
    }
  }

  #assigned(assigned: Assigned): void {
    const context = this.#context;
    const last = context.assigned;
    context.assigned = assigned;
    this.#reported = undefined; // the supervisor asks because it has not heard
    if (!this.#started) {
      this.#started = true;
      if (context.stage.script) context.load(Load_Part.CODE, false);
      else context.do({ $type: "prepare", code: noBytes });
    }
    if (assigned.term !== last.term && context.request) context.ask(context.request.body);
    if (assigned.place !== last.place) this.#kind.replan();
  }

  /** Tells the supervisor at once what it acts on, and now and then the figures. */
  #report(final: boolean): void {
    const context = this.#context;
    const { id, now, failure, outgrown } = context;
    const { term, round } = context.assigned;
    const report = Report.create({ instance: id, term, round, failure, outgrown, workers: this.config.workers() });
    report.meter = context.meter.read();
    report.latenciesUs = context.stopwatch.latencies;
    this.#kind.describe(report);

    const last = this.#reported;
    const urgent =
      final || !last || report.ready !== last.ready || failure !== last.failure || report.halted !== last.halted;
    this.#unreported =
      urgent ||
      failure !== "" ||
      report.workers !== last.workers ||
      report.counts?.in !== last.counts?.in ||
      report.latenciesUs.length > 0 ||
      stirred(report.meter, last.meter);
    if (urgent || (this.#unreported && now >= this.#reportedAt + reportEvery)) {
      report.number = context.ticket();
      context.stopwatch.latencies = [];
      this.#reported = report;
      this.#reportedAt = now;
      this.#unreported = failure !== "";
      context.tellSupervisor(report);
    }
  }
}
