// What all parts of an instance share: where it stands in the plan, the time of
// the step that is under way, and the effects of that step.

import type { Limits as LaneLimits, Post } from "../lane/batch.ts";
import type { Placement, Stage } from "../lane/placement.ts";
import { type Address, keeperActor, supervisorActor } from "../mail.ts";
import type { Logs, Report } from "../wire/control.ts";
import { type Claim, type Commit, type Instance, Load, type Load_Part } from "../wire/ledger.ts";
import type { Assigned, Effects, Input, Task } from "./messages.ts";
import { Meter } from "./meter.ts";
import { Stopwatch } from "./stopwatch.ts";
import { Viewers } from "./viewers.ts";

/** At least, in milliseconds; doubled for each try, up to three times. */
const askAgain = 400;

export interface Limits extends LaneLimits {
  /** Of a keyed instance. */
  readonly keys: number;
  /** Bytes of its keys and states. */
  readonly state: number;
}

export interface Config {
  readonly id: number;
  readonly limits: Limits;
  /** How many its script has just now. */
  readonly workers: () => number;
}

/** The part of an instance that depends on its kind. */
export interface Kind {
  /** Follows a change of the placement. */
  replan(): void;
  /** Takes a message that the common part does not know. */
  step(from: Address, message: Input): void;
  /** Starts whatever can start. It follows every message. */
  proceed(): void;
  describe(report: Report): void;
  /** When a tick is wanted, or Infinity. */
  readonly wake: number;
}

type Question = Load | Claim | Commit;

export class Context {
  readonly id: number;
  readonly limits: Limits;
  readonly stage: Stage;
  readonly meter = new Meter();
  readonly stopwatch: Stopwatch = new Stopwatch(this);
  readonly viewers: Viewers = new Viewers(this);

  /** In Unix milliseconds. */
  now = 0;
  out: Effects = { mail: [], tasks: [] };
  prepared = false;
  /** Once it is set, the instance takes no more work, and still delivers what it has done. */
  failure = "";
  /** Its failure is that this tab cannot hold its state. */
  outgrown = false;
  /** The one question to the ledger that is not yet answered. */
  request?: { readonly body: Question; readonly since: number; due: number; tries: number };
  #roundTrip = 0;
  #tickets = 0;

  constructor(
    config: Config,
    public assigned: Assigned,
  ) {
    this.id = config.id;
    this.limits = config.limits;
    this.stage = this.place.stage(this.self.stage);
  }

  get place(): Placement {
    return this.assigned.place;
  }

  get self(): Instance {
    const self = this.place.instance(this.id);
    if (!self) throw new Error(`the plan has no instance ${this.id}`);
    return self;
  }

  /** How it names itself to the ledger. */
  get name(): { incarnation: string; instance: number } {
    return { incarnation: this.place.listing.incarnation, instance: this.id };
  }

  readonly post: Post = (to, body) => {
    this.out.mail.push({ to, body });
  };

  do(task: Task): void {
    this.meter.begin(task);
    this.out.tasks.push(task);
  }

  fail(reason: string): void {
    this.failure ||= reason;
  }

  ticket(): number {
    return ++this.#tickets;
  }

  tellSupervisor(body: Report | Logs): void {
    this.post({ peer: this.assigned.supervisor, actor: supervisorActor(this.place.listing.incarnation) }, body);
  }

  fromLedger(from: Address): boolean {
    return from.peer === this.assigned.supervisor;
  }

  load(part: Load_Part, holding: boolean, cursor?: Uint8Array): void {
    this.ask(Load.create({ ...this.name, ticket: this.ticket(), part, cursor, holding }));
  }

  /** Sends the ledger a request, which is repeated until it is answered. */
  ask(body: Question): void {
    this.request = { body, since: this.now, due: this.now, tries: 0 };
    this.sendRequest();
  }

  /** Sends the request if that is due. */
  sendRequest(): void {
    const { request, now } = this;
    if (!request || now < request.due) return;
    request.due = now + Math.max(askAgain << Math.min(request.tries++, 3), Math.min(2 * this.#roundTrip, 60_000));
    this.post({ peer: this.assigned.supervisor, actor: keeperActor }, request.body);
  }

  answered(): void {
    this.#roundTrip = this.now - (this.request?.since ?? this.now);
    this.request = undefined;
  }
}
