// Mail between tabs. The first letter to a tab starts a WebRTC call, and waits a moment for it. While there is no call,
// daemons carry the mail.

import type { MailHeader, Signal } from "../wire/mesh.ts";
import { Call } from "./call.ts";
import type { Envelope } from "./envelope.ts";

const maxCalls = 32;

/** How long the first mail waits for a call, and how many bytes of it. */
const holdMs = 2000;
const maxHeld = 8 << 20;

/** The pause after a call that never opened doubles between these. One that was open is tried again after the first. */
const minRetryMs = 2000;
const maxRetryMs = 60_000;

/** The most bytes of unfinished messages that other tabs can make this one hold, together. */
const maxUnfinished = 128 << 20;

interface DirectOwner {
  iceServers(): string[];
  carry(peer: string, envelope: Envelope): void;
  signal(peer: string, signal: Signal): void;
  mail(from: string, header: MailHeader, bytes: Uint8Array): void;
  changed(): void;
}

/** The state of our connection to one other tab. */
interface Contact {
  call?: Call;
  /** Mail that waits for the first call. */
  held?: { mail: Envelope[]; bytes: number; until: number };
  retryAt: number;
  retryMs: number;
}

export class Direct {
  readonly #id: string;
  readonly #owner: DirectOwner;
  readonly #contacts = new Map<string, Contact>();

  constructor(id: string, owner: DirectOwner) {
    this.#id = id;
    this.#owner = owner;
  }

  /** How many tabs this one has an open call with. */
  get open(): number {
    return this.#calls.filter(({ state }) => state === "open").length;
  }

  get #calls(): Call[] {
    return [...this.#contacts.values()].flatMap(({ call }) => call ?? []);
  }

  send(peer: string, envelope: Envelope): void {
    const first = !this.#contacts.has(peer);
    const contact = this.#contact(peer);
    if (!contact.call && performance.now() >= contact.retryAt) this.#call(peer, contact);
    if (first && contact.call) this.#hold(contact);
    if (contact.held) {
      contact.held.mail.push(envelope);
      contact.held.bytes += envelope.bytes.length;
      if (contact.held.bytes > maxHeld) this.#release(peer, contact);
    } else if (contact.call?.state === "open") {
      contact.call.send(envelope);
    } else {
      this.#owner.carry(peer, envelope);
    }
  }

  hear(peer: string, signal: Signal): void {
    const call = this.#contacts.get(peer)?.call;
    if (call?.id === signal.call) {
      if (signal.offer === "") call.hear(signal);
      return;
    }
    // When both tabs offer at once, the offer of the lower id stands.
    if (signal.offer === "" || (call?.ours && call.state === "forming" && this.#id < peer)) return;
    // Any other offer means that the tab has lost the call that we have, or is in a new run.
    const first = !this.#contacts.has(peer);
    const contact = this.#contact(peer);
    contact.call = undefined;
    call?.close();
    this.#call(peer, contact, signal);
    if (first && contact.call) this.#hold(contact);
  }

  /** It is called twice a second. */
  tick(): void {
    const now = performance.now();
    for (const [peer, contact] of this.#contacts) {
      contact.call?.tick();
      if (contact.held && now >= contact.held.until) this.#release(peer, contact);
      if (!contact.call && now > contact.retryAt + maxRetryMs) this.#contacts.delete(peer);
    }
  }

  /** Hangs up on everybody, and drops the mail that waits. */
  reset(): void {
    const calls = this.#calls;
    for (const contact of this.#contacts.values()) contact.held = undefined;
    this.#contacts.clear();
    for (const call of calls) call.close();
  }

  #contact(peer: string): Contact {
    const contact = this.#contacts.get(peer) ?? { retryAt: performance.now(), retryMs: minRetryMs };
    this.#contacts.set(peer, contact);
    return contact;
  }

  #hold(contact: Contact): void {
    contact.held = { mail: [], bytes: 0, until: performance.now() + holdMs };
  }

  #release(peer: string, contact: Contact): void {
    const mail = contact.held?.mail ?? [];
    contact.held = undefined;
    for (const envelope of mail) this.send(peer, envelope);
  }

  #call(peer: string, contact: Contact, offer?: Signal): void {
    const failed = () => {
      contact.call = undefined;
      contact.retryAt = performance.now() + contact.retryMs;
      contact.retryMs = Math.min(2 * contact.retryMs, maxRetryMs);
      this.#release(peer, contact);
    };
    if (this.#calls.length >= maxCalls) {
      failed();
      return;
    }
    try {
      const call: Call = new Call(
        this.#owner.iceServers().map(iceServer),
        {
          signal: (signal) => this.#owner.signal(peer, signal),
          mail: (header, bytes) => this.#owner.mail(peer, header, bytes),
          grew: () => this.#trim(),
          opened: () => {
            contact.retryMs = minRetryMs;
            this.#release(peer, contact);
            this.#owner.changed();
          },
          closed: () => {
            if (contact.call === call) failed();
            this.#owner.changed();
          },
        },
        offer,
      );
      contact.call = call;
    } catch {
      failed(); // this browser has no WebRTC, or no more of it
    }
  }

  #trim(): void {
    const calls = this.#calls;
    if (calls.reduce((sum, { held }) => sum + held, 0) <= maxUnfinished) return;
    calls.reduce((a, b) => (a.held > b.held ? a : b)).close();
  }
}

/** Reads a server as --ice-server spells it, with TURN's credentials before the host. */
function iceServer(text: string): RTCIceServer {
  const [, scheme, username, credential, host] = /^(turns?):([^:]+):(.+)@(.+)$/.exec(text) ?? [];
  return scheme ? { urls: `${scheme}:${host}`, username, credential } : { urls: text };
}
