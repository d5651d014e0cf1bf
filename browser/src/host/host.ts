// Runs the instances that a tab is given: it starts and dismisses them, carries
// their mail, has their tasks done and keeps their timers.

import type { Limits } from "../instance/context.ts";
import { Instance } from "../instance/instance.ts";
import type { Assigned, Input } from "../instance/messages.ts";
import { packBatch, unpackBatch } from "../lane/batch.ts";
import { Malformed } from "../lane/records.ts";
import { type Address, type Letter, type MailService, peerActor, supervisorActor } from "../mail.ts";
import { Logs } from "../wire/control.ts";
import { Batch } from "../wire/lane.ts";
import type { Instance as Planned } from "../wire/ledger.ts";
import { Dismiss, Hosting, TabAssign } from "../wire/tab.ts";
import type { Engine, OpenSensor } from "../work.ts";
import { Assignments } from "./assignments.ts";
import { now } from "./clock.ts";
import { Runner } from "./runner.ts";

/** A daemon's limits, with lower ones for keys and state, which must fit a phone. The manual states them. */
const limits: Limits = { batch: 256 << 10, outbox: 4 << 20, inbox: 32 << 20, keys: 1_000_000, state: 256 << 20 };

/** In milliseconds. */
const hostingEvery = 2000;

/** An instance, as the page displays it. */
export interface Running {
  topology: string;
  operator: string;
  standby: boolean;
  workers: number;
  /** So far. */
  records: number;
}

interface Actor {
  readonly address: Address;
  readonly id: number;
  readonly instance: Instance;
  readonly runner: Runner;
  assigned: Assigned;
}

export class Host {
  readonly #assignments = new Assignments();
  /** By name. */
  readonly #actors = new Map<string, Actor>();
  /** Empty between events. Outboxes bound what one event can add. */
  readonly #mailbox: { actor: Actor; from: Address; message: Input }[] = [];
  readonly #unsubscribe: (() => void)[];
  #alarm?: { at: number; timer: number };
  #hostingAt = -Infinity;

  constructor(
    private readonly mail: MailService,
    private readonly engine: Engine,
    private readonly openSensor: OpenSensor,
  ) {
    this.#unsubscribe = [
      mail.onLetter((letter) => this.#turn(() => this.#receive(letter))),
      mail.onRunEnd(() => this.#dropAll()),
    ];
  }

  running(): Running[] {
    return [...this.#actors.values()].map(({ id, assigned: { place }, runner }) => ({
      topology: place.listing.name,
      operator: place.instance(id)?.stage ?? "",
      standby: place.instance(id)?.standby ?? false,
      workers: runner.workers,
      records: runner.records,
    }));
  }

  close(): void {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.#dropAll();
  }

  /**
   * Handles an event and all that follows from it. A hidden tab's timers may
   * come once a minute, so every event also does what is overdue.
   */
  #turn(event: () => void): void {
    try {
      event();
      this.#drain();
      for (const actor of this.#actors.values()) {
        if (actor.instance.wake <= now()) this.#tell(actor, { $type: "tick" });
      }
      this.#drain();
      this.#askIfWanted();
      this.#setAlarm();
    } catch (bug) {
      this.#giveUp(bug);
    }
  }

  #receive({ from, to, body }: Letter): void {
    if (to === peerActor && body.$type === TabAssign.$type) {
      const { id, startedMs } = this.mail;
      const entry = this.#assignments.assign(from.peer, body, (i) => i.peer === id && i.peerStartedMs === startedMs);
      this.#dismissUnwanted();
      if (entry) for (const planned of entry.instances) this.#assign(planned, entry.assigned);
    } else if (to === peerActor && body.$type === Dismiss.$type && body.listing) {
      this.#assignments.dismiss(body.listing);
      this.#dismissUnwanted();
    }
    const actor = this.#actors.get(to);
    if (!actor) return;
    try {
      this.#mailbox.push({ actor, from, message: body.$type === Batch.$type ? unpackBatch(body) : body });
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
    }
  }

  #assign(planned: Planned, assigned: Assigned): void {
    const address = assigned.place.address(planned);
    let actor = this.#actors.get(address.actor);
    if (!actor) {
      const runner = new Runner(this.engine, this.openSensor, assigned.place.stage(planned.stage), planned.workers);
      const instance = new Instance({ id: planned.id, limits, workers: () => runner.workers }, assigned);
      actor = { address, id: planned.id, instance, runner, assigned };
      this.#actors.set(address.actor, actor);
    }
    actor.assigned = assigned;
    actor.runner.allowed = planned.workers;
    this.#tell(actor, assigned);
  }

  #dismissUnwanted(): void {
    const wanted = new Set(
      this.#assignments.current.flatMap(({ assigned, instances }) =>
        instances.map((i) => assigned.place.address(i).actor),
      ),
    );
    for (const [name, actor] of this.#actors) {
      if (wanted.has(name)) continue;
      this.#actors.delete(name);
      this.#step(actor, actor.address, { $type: "dismissed" });
      actor.runner.close();
    }
  }

  #tell(actor: Actor, message: Input): void {
    this.#mailbox.push({ actor, from: actor.address, message });
  }

  #drain(): void {
    for (let mail = this.#mailbox.shift(); mail; mail = this.#mailbox.shift()) {
      if (this.#has(mail.actor)) this.#step(mail.actor, mail.from, mail.message);
    }
  }

  #has(actor: Actor): boolean {
    return this.#actors.get(actor.address.actor) === actor;
  }

  #step(actor: Actor, from: Address, message: Input): void {
    const { address, instance, runner } = actor;
    const { mail, tasks } = instance.step(now(), from, message);
    for (const { to, body } of mail) {
      const neighbour = this.#actors.get(to.actor);
      if (to.peer !== address.peer) this.mail.send(address.actor, to, body.$type === "batch" ? packBatch(body) : body);
      else if (neighbour) this.#mailbox.push({ actor: neighbour, from: address, message: body });
    }
    for (const task of this.#has(actor) ? tasks : []) {
      runner.perform(task).then((outcome) => this.#turn(() => this.#tell(actor, outcome)));
    }
  }

  /** Asks a daemon whether our work is still ours, since a supervisor that forgot this tab sends nothing. */
  #askIfWanted(): void {
    const peer = this.mail.daemon;
    if (now() < this.#hostingAt) return;
    this.#hostingAt = now() + hostingEvery;
    if (!peer) return;
    for (const { listing } of this.#assignments.current) {
      this.mail.send(peerActor, { peer, actor: peerActor }, Hosting.create({ listing }));
    }
  }

  /** A timer that is set too early is left to fire, which costs less than resetting it for every message. */
  #setAlarm(): void {
    if (this.#actors.size === 0) return;
    let at = this.#hostingAt;
    for (const { instance } of this.#actors.values()) at = Math.min(at, instance.wake);
    if (this.#alarm && this.#alarm.at <= at) return;
    this.#stopAlarm();
    this.#alarm = { at, timer: setTimeout(() => this.#turn(() => this.#stopAlarm()), Math.ceil(at - now())) };
  }

  #stopAlarm(): void {
    clearTimeout(this.#alarm?.timer);
    this.#alarm = undefined;
  }

  #dropAll(): void {
    const actors = [...this.#actors.values()];
    this.#actors.clear();
    this.#assignments.clear();
    this.#mailbox.length = 0;
    this.#stopAlarm();
    for (const { runner } of actors) runner.close();
  }

  /**
   * After a bug no instance can be trusted, and none may start twice. So the run
   * ends, and supervisors place its work anew, as they do after a reload.
   */
  #giveUp(bug: unknown): void {
    console.error(bug);
    const line = { timeMs: Date.now(), level: "warn", text: `the tab starts over, since wlsp2p has a bug: ${bug}` };
    for (const { address, id, assigned } of this.#actors.values()) {
      const to = { peer: assigned.supervisor, actor: supervisorActor(assigned.place.listing.incarnation) };
      this.mail.send(address.actor, to, Logs.create({ instance: id, lines: [line] }));
    }
    this.#dropAll();
    this.mail.endRun();
  }
}
