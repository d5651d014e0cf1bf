// What actors in a tab know of the mesh. Delivery is best effort, as between
// daemons: any message may be lost, repeated or overtaken.

import { Logs, Report } from "./wire/control.ts";
import { Ack, Batch, Probe, Receipt, Sample, Tap, Timing } from "./wire/lane.ts";
import { Claim, Commit, Committed, Fenced, Grant, Load, Page } from "./wire/ledger.ts";
import { Dismiss, Hosting, Showing, TabAssign, Watch } from "./wire/tab.ts";

/** An actor on a peer. */
export interface Address {
  readonly peer: string;
  readonly actor: string;
}

/** The actors that every daemon has. A tab has the first, and a viewer the last. */
export const peerActor = "peer";
export const keeperActor = "keeper";
export const viewsActor = "views";

export const supervisorActor = (incarnation: string): string => `supervisor/${incarnation}`;
export const instanceActor = (incarnation: string, id: number): string => `instance/${incarnation}/${id}`;

/** The codecs of the messages that one tab takes from another. */
export const fromTabs = [Ack, Batch, Probe, Receipt, Sample, Timing] as const;
/** The codecs of the messages that a tab takes only from daemons. */
export const fromDaemons = [TabAssign, Committed, Dismiss, Fenced, Grant, Page, Showing, Tap] as const;
/** The codecs of the messages that a tab sends only to daemons. */
export const toDaemons = [Claim, Commit, Hosting, Load, Logs, Report, Watch] as const;

type Codec = (typeof fromTabs | typeof fromDaemons | typeof toDaemons)[number];
export type Message = ReturnType<Codec["decode"]>;

export interface Letter {
  /** Its peer is authenticated. */
  readonly from: Address;
  /** The name of an actor in this tab. */
  readonly to: string;
  readonly body: Message;
}

/** How a tab's actors send and receive mail, and learn when the tab's run ends. */
export interface MailService {
  /** This tab's peer id. */
  readonly id: string;
  /** Names this run of the tab. It grows after a reload, and after being cut off from every daemon. */
  readonly startedMs: number;
  /** A daemon that this tab is linked to, if there is any. It stays the same while that link lasts. */
  readonly daemon: string | undefined;
  /** Sends to another peer. It never blocks, and drops what it cannot queue. */
  send(sender: string, to: Address, body: Message): void;
  /** Hands every letter to a function, until the result is called. */
  onLetter(receive: (letter: Letter) => void): () => void;
  /** Ends this run and begins another, so that supervisors place its work anew. */
  endRun(): void;
  /** Calls a function when a run ends, since all that the run was given must then stop. */
  onRunEnd(ended: () => void): () => void;
}
