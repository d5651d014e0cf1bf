// A TabAssign, indexed: the graph of stages, and who is where in it. See internal/plan.

import { type Address, instanceActor } from "../mail.ts";
import { Listing } from "../wire/keeper.ts";
import { type Instance, State } from "../wire/ledger.ts";
import { Stage_Kind as Kind, type Script, type Sensor, type TabAssign, type Stage as WireStage } from "../wire/tab.ts";
import type { KeyPath } from "./keys.ts";
import { encode } from "./text.ts";

export { Kind };

/** The port of a hop that takes every output of the stage before it. */
export const anyPort = "*";

/** One step of a route. */
export interface Hop {
  readonly stage: Stage;
  readonly input: string;
  readonly port: string;
  /** -1 when it follows the origin. */
  readonly parent: number;
  /** The hops behind this one are those from the next up to here. */
  readonly end: number;
}

/** The output of one partition of an origin. */
export interface Lane {
  readonly origin: Stage;
  readonly partition: number;
}

/** Each placement has its own, so stages are told apart by name. */
export class Stage {
  readonly name: string;
  readonly kind: Kind;
  readonly keyPath: KeyPath;
  readonly script?: Script;
  readonly sensor?: Sensor;
  /** A window waits for its watermarks. */
  readonly timed: boolean;
  readonly setsPriority: boolean;
  readonly keepsRejects: boolean;
  /** It is a part of a query. */
  readonly step: boolean;
  /** The names of its partitions, and of their lanes. */
  readonly units: readonly string[];
  /** Of an origin: its routes, as a tree in preorder. */
  readonly hops: Hop[] = [];
  /** Of a consumer: the hops that reach it, by origin. */
  readonly feeds = new Map<Stage, number[]>();

  /** The instances that take records. */
  readonly active: Instance[] = [];
  /** By partition: the active instance that holds it, if any does. */
  readonly holders: (Instance | undefined)[] = [];

  constructor(stage: WireStage) {
    this.name = stage.name;
    this.kind = stage.kind;
    this.keyPath = stage.keyPath.map(encode);
    this.script = stage.script;
    this.sensor = stage.sensor;
    this.timed = stage.timed;
    this.setsPriority = stage.setsPriority;
    this.keepsRejects = stage.keepsRejects;
    this.step = stage.step;
    this.units = Array.from({ length: stage.partitions }, (_, partition) => `${stage.name}/${partition}`);
  }

  get consumer(): boolean {
    return this.kind !== Kind.SOURCE && this.kind !== Kind.STATELESS;
  }

  /** Returns a hop that brings records to a stage, as from an input if one does, or -1. Only a step cannot do with another. */
  hopTo(stage: string, input: string): number {
    const exact = this.hops.findIndex((hop) => hop.stage.name === stage && hop.input === input);
    return exact >= 0 ? exact : this.hops.findIndex((hop) => hop.stage.name === stage && !hop.stage.step);
  }

  /** Lists the hops that follow one, or follow the origin itself if that is -1. */
  children(parent: number): number[] {
    const end = parent < 0 ? this.hops.length : this.hops[parent].end;
    const children = [];
    for (let hop = parent + 1; hop < end; hop = this.hops[hop].end) children.push(hop);
    return children;
  }
}

/** One revision of a plan. It is never changed. */
export class Placement {
  readonly listing: Listing;
  /** Whether lanes are being brought level for the next version. */
  readonly updating: boolean;
  /** The turn of the halt that is under way, or 0. */
  readonly halt: number;
  /** Whether that halt ends the sources. */
  readonly closing: boolean;
  /** Whether it only holds them still. */
  readonly pausing: boolean;
  readonly #cuts: ReadonlyMap<string, number>;
  readonly #stages = new Map<string, Stage>();
  readonly #lanes = new Map<string, Lane>();
  readonly #instances = new Map<number, Instance>();

  /** @throws if the parts of the TabAssign do not fit together. */
  constructor(assignment: TabAssign) {
    this.listing = assignment.listing ?? Listing.create();
    this.updating = assignment.updating;
    this.halt = assignment.halt?.turn ?? 0;
    this.closing = assignment.halt?.outcome === State.FINISHED;
    this.pausing = !!assignment.halt && !this.closing;
    this.#cuts = assignment.cuts;
    for (const stage of assignment.stages) this.#stages.set(stage.name, new Stage(stage));
    for (const stage of assignment.stages) this.#route(stage);
    for (const instance of assignment.instances) {
      this.#instances.set(instance.id, instance);
      if (instance.standby) continue;
      const stage = this.stage(instance.stage);
      stage.active.push(instance);
      for (const partition of instance.partitions) stage.holders[partition] ??= instance;
    }
  }

  /** Whether the sources are stopped, and the passing of time must make no records either. */
  get still(): boolean {
    return this.updating || this.pausing;
  }

  #route({ name, hops }: WireStage): void {
    const origin = this.stage(name);
    for (const [partition, unit] of origin.units.entries()) this.#lanes.set(unit, { origin, partition });
    for (const [n, hop] of hops.entries()) {
      if (hop.parent >= n || hop.end <= n || hop.end > hops.length)
        throw new Error(`the routes of ${name} are no tree`);
      const stage = this.stage(hop.stage);
      origin.hops.push({ ...hop, stage });
      if (stage.consumer) stage.feeds.set(origin, [...(stage.feeds.get(origin) ?? []), n]);
    }
  }

  stage(name: string): Stage {
    const stage = this.#stages.get(name);
    if (!stage) throw new Error(`the plan has no stage ${name}`);
    return stage;
  }

  lane(name: string): Lane | undefined {
    return this.#lanes.get(name);
  }

  instance(id: number): Instance | undefined {
    return this.#instances.get(id);
  }

  /** Returns an instance if the plan has it on a peer. Every message that claims to be from one passes this check. */
  named(id: number, peer: string): Instance | undefined {
    const instance = this.#instances.get(id);
    return instance?.peer === peer ? instance : undefined;
  }

  /** Returns the active instance that is the origin of a lane. */
  holder(name: string): Instance | undefined {
    const lane = this.#lanes.get(name);
    return lane?.origin.holders[lane.partition];
  }

  address(instance: Instance): Address {
    return { peer: instance.peer, actor: instanceActor(this.listing.incarnation, instance.id) };
  }

  /** Names the units that an instance holds. */
  units(instance: Instance): string[] {
    const { units } = this.stage(instance.stage);
    return instance.partitions.map((partition) => units[partition]);
  }

  /** Returns the offset at which a lane must stop for the next version. */
  cut(lane: string): number {
    return this.#cuts.get(lane) ?? Infinity;
  }
}
