// Who a tab is, and what it keeps across a reload.
//
// Duplicating a tab copies its sessionStorage, and two tabs with one key would take each other's links. So the key is
// in storage only between one page's going and the next one's coming. A copy finds none, and joins as a new peer.

import { privateKeyFromRaw } from "@libp2p/crypto/keys";
import type { PrivateKey } from "@libp2p/interface";
import { peerIdFromPrivateKey } from "@libp2p/peer-id";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToHex, concatBytes, hexToBytes, randomBytes } from "@noble/hashes/utils.js";
import { type Admission, type Daemon, MemberCard } from "../wire/mesh.ts";
import { Signed } from "../wire/peer.ts";
import type { Invite } from "./invite.ts";

interface Kept {
  seed: string;
  credential: string;
  startedMs: number;
  daemons: Daemon[];
}

export class Identity {
  readonly id: string;
  readonly key: PrivateKey;
  readonly admission: Admission;
  /** Empty until a daemon has admitted the tab. */
  credential: Uint8Array;
  /** Names the current run. */
  startedMs: number;
  /** The daemons that it has heard of, the latest first. */
  daemons: Daemon[];

  readonly #invite: Invite;
  readonly #seed: Uint8Array;

  constructor(invite: Invite) {
    this.#invite = invite;
    const kept = this.take();
    this.#seed = kept ? hexToBytes(kept.seed) : randomBytes(32);
    this.credential = hexToBytes(kept?.credential ?? "");
    this.startedMs = kept?.startedMs ?? 0;
    this.daemons = kept?.daemons ?? [];
    const publicKey = ed25519.getPublicKey(this.#seed);
    this.key = privateKeyFromRaw(concatBytes(this.#seed, publicKey));
    this.id = peerIdFromPrivateKey(this.key).toString();
    this.admission = invite.bind(publicKey);
    this.beginRun();
  }

  /** Cards are ordered by run, so the number grows even if the clock was set back. */
  beginRun(): void {
    this.startedMs = Math.max(Date.now(), this.startedMs + 1);
  }

  sign(card: MemberCard): Signed {
    const payload = MemberCard.encode(card).finish();
    return Signed.create({ payload, signature: ed25519.sign(this.#invite.digest("card", payload), this.#seed) });
  }

  /** Leaves the identity for this tab's next page. */
  keep(): void {
    const { startedMs, daemons } = this;
    const kept: Kept = { seed: bytesToHex(this.#seed), credential: bytesToHex(this.credential), startedMs, daemons };
    try {
      sessionStorage.setItem(this.#slot, JSON.stringify(kept));
    } catch {
      // Without storage, the next page is a new peer.
    }
  }

  /** Removes from storage what `keep` left there, and returns it. */
  take(): Kept | undefined {
    try {
      const text = sessionStorage.getItem(this.#slot);
      sessionStorage.removeItem(this.#slot);
      return text === null ? undefined : JSON.parse(text);
    } catch {
      return undefined;
    }
  }

  get #slot(): string {
    return `wlsp2p/1/${this.#invite.name}`;
  }
}
