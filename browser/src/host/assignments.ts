// Decides from TabAssigns which instances a tab has. actors/peer/host does that for a daemon.

import type { Assigned } from "../instance/messages.ts";
import { Placement } from "../lane/placement.ts";
import { compareText } from "../lane/text.ts";
import type { Listing } from "../wire/keeper.ts";
import type { Instance } from "../wire/ledger.ts";
import type { TabAssign } from "../wire/tab.ts";

/**
 * How many topologies are remembered after they have left the tab, so that their late
 * TabAssigns can be recognized. One that is forgotten can at worst start an instance that its
 * ledger refuses, until the next Dismiss.
 */
const maxPast = 32;

interface Entry {
  readonly listing: Listing;
  readonly assigned: Assigned;
  /** The tab's instances in that plan. */
  instances: readonly Instance[];
  /** The highest id that the tab has had. Ids rise, and none starts twice. */
  readonly lastId: number;
}

/** The instances that supervisors have assigned to this tab, by topology. */
export class Assignments {
  /** By topology name, with the most recently assigned last. */
  readonly #entries = new Map<string, Entry>();

  /** The topologies that have instances here. */
  get current(): Entry[] {
    return [...this.#entries.values()].filter(({ instances }) => instances.length > 0);
  }

  /** Takes a TabAssign, unless a later one has come. */
  assign(supervisor: string, assignment: TabAssign, isOurs: (instance: Instance) => boolean): Entry | undefined {
    const { listing, round } = assignment;
    if (!listing) return undefined;
    let last = this.#entries.get(listing.name);
    if (last) {
      const held = last.listing;
      const life = compareLives(listing, held);
      if ((life || listing.era - held.era || listing.term - held.term || round - last.assigned.round) < 0)
        return undefined;
      if (life > 0) last = undefined;
    }
    // Instances detect a new plan by comparing Placement objects, so an unchanged one is kept.
    const place = last && samePlan(listing, last.listing) ? last.assigned.place : new Placement(assignment);
    const lastId = last?.lastId ?? 0;
    const instances = assignment.instances.filter(
      (instance) => isOurs(instance) && (instance.id > lastId || last?.instances.some(({ id }) => id === instance.id)),
    );
    const entry: Entry = {
      listing,
      assigned: { $type: "assigned", place, supervisor, term: listing.term, round },
      instances,
      lastId: Math.max(lastId, ...instances.map(({ id }) => id)),
    };
    this.#entries.delete(listing.name);
    this.#entries.set(listing.name, entry);
    this.#forget();
    return entry;
  }

  /** Takes a Dismiss, unless a TabAssign has overtaken it. */
  dismiss(listing: Listing): void {
    const entry = this.#entries.get(listing.name);
    if (entry && samePlan(listing, entry.listing) && listing.term === entry.listing.term) entry.instances = [];
    this.#forget();
  }

  clear(): void {
    this.#entries.clear();
  }

  #forget(): void {
    const past = [...this.#entries].filter(([, { instances }]) => instances.length === 0);
    for (const [name] of past.slice(0, -maxPast)) this.#entries.delete(name);
  }
}

/** Orders two incarnations of one name, as wire.Listing.Compare does. */
const compareLives = (a: Listing, b: Listing): number =>
  a.life - b.life || b.createdMs - a.createdMs || compareText(a.incarnation, b.incarnation);

const samePlan = (a: Listing, b: Listing): boolean =>
  a.incarnation === b.incarnation && a.era === b.era && a.revision === b.revision;
