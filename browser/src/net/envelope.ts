// Mail as it travels, to a daemon or straight to a tab: a frame with a MailHeader, and a frame with the message.

import type { BinaryWriter } from "@bufbuild/protobuf/wire";
import { fromDaemons, fromTabs, type Message, toDaemons } from "../mail.ts";
import { Batch, Probe, Sample } from "../wire/lane.ts";
import { Commit } from "../wire/ledger.ts";
import { MailHeader, Signal } from "../wire/mesh.ts";
import { Deframer, frame } from "./frames.ts";

type Body = Message | Signal;

/** A message that is ready to go by any way. */
export interface Envelope {
  readonly type: Body["$type"];
  readonly sender: string;
  readonly target: string;
  readonly bytes: Uint8Array;
}

interface Codec {
  readonly $type: string;
  encode(body: Body): BinaryWriter;
  decode(bytes: Uint8Array): Body;
}

const byType = (...codecs: Codec[]) => new Map(codecs.map((codec) => [codec.$type, codec]));
const takenFromTabs = byType(...fromTabs, Signal);
const takenFromDaemons = byType(...fromTabs, ...fromDaemons);
const sent = byType(...fromTabs, ...toDaemons, Signal);

export const tabsTake = (type: string): boolean => takenFromTabs.has(type);

/** Returns nothing for a type that tabs do not send. */
export function seal(sender: string, target: string, body: Body): Envelope | undefined {
  const bytes = sent.get(body.$type)?.encode(body).finish();
  return bytes && { type: body.$type, sender, target, bytes };
}

/** `to` is the peer that a daemon should carry it to, if any. */
export const framed = ({ type, sender, target, bytes }: Envelope, to = ""): Uint8Array<ArrayBuffer> =>
  frame(MailHeader.encode(MailHeader.create({ type, sender, target, to })).finish(), bytes);

/** Returns nothing for a type that such a sender may not send us, and throws if the bytes are malformed. */
export const unseal = (type: string, bytes: Uint8Array, fromTab: boolean): Body | undefined =>
  (fromTab ? takenFromTabs : takenFromDaemons).get(type)?.decode(bytes);

/** Each class has a stream of its own, so that it never waits behind another. They are those of internal/wire. */
export const classes = ["control", "ledger", "data"] as const;

export function classOf({ type }: Envelope): (typeof classes)[number] {
  if (type === Batch.$type || type === Sample.$type || type === Probe.$type) return "data";
  return type === Commit.$type ? "ledger" : "control";
}

/** Returns a reader of one stream of mail. */
export function mailReader(limit: number, take: (header: MailHeader, bytes: Uint8Array) => void): Deframer {
  let pending: MailHeader | undefined;
  return new Deframer(limit, (bytes) => {
    const header = pending;
    pending = header ? undefined : MailHeader.decode(bytes);
    if (header) take(header, bytes);
  });
}
