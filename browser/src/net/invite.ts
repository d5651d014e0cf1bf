// Invites and signatures, as internal/invite makes and checks them.

import { ed25519 } from "@noble/curves/ed25519.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { Admission, Invitation, InviteTerms } from "../wire/mesh.ts";
import { Role } from "../wire/peer.ts";

/** Its message is a sentence for a visitor. */
export class BadInvite extends Error {}

export interface Invite {
  /** NAME/OP if its tabs only watch that view, or else "". */
  readonly view: string;
  readonly expiresMs: number;
  /** The mesh's id, in hex. */
  readonly mesh: string;
  /** Tells this invite from all others, and is no secret. */
  readonly name: string;
  readonly issuerKey: Uint8Array;
  /** Ties the invite to a tab's key, for a daemon to countersign. */
  bind(memberKey: Uint8Array): Admission;
  /** Returns what a member of this mesh signs, for a purpose. */
  digest(purpose: string, ...parts: Uint8Array[]): Uint8Array;
}

const prefix = "wls1";
const askAgain = "Ask whoever shared it for a new one.";
const malformed = `This link does not hold an invite. ${askAgain}`;
export const expired = `This link has expired. ${askAgain}`;

/** Reads a guest's invite. It leaves the expiry to the daemons, whose clocks are the ones that count. */
export function parseInvite(text: string): Invite {
  const { invitation, terms } = decode(unwrap(text.replace(/\s/g, "")));
  if (terms.role !== Role.GUEST) {
    throw new BadInvite("This invite is for a daemon. Ask for a browser's link, which `wlsp2p invite --url` prints.");
  }
  const digest = (purpose: string, ...parts: Uint8Array[]) => {
    const hash = sha256.create();
    for (const part of [utf8ToBytes(`wlsp2p/1/${purpose}`), invitation.mesh, ...parts]) {
      const length = new Uint8Array(8);
      new DataView(length.buffer).setUint32(4, part.length);
      hash.update(length).update(part);
    }
    return hash.digest();
  };
  const seed = digest("secret", invitation.secret);
  const inviteKey = ed25519.getPublicKey(seed);
  return {
    view: terms.view,
    expiresMs: terms.expiresMs,
    mesh: bytesToHex(invitation.mesh),
    name: bytesToHex(inviteKey),
    issuerKey: invitation.contacts[0].key,
    digest,
    bind: (memberKey) =>
      Admission.create({
        terms: invitation.terms,
        inviteKey,
        issuerSignature: invitation.signature,
        memberKey,
        inviteSignature: ed25519.sign(digest("binding", memberKey), seed),
      }),
  };
}

/** Returns the bytes between an invite's prefix and its checksum. */
function unwrap(word: string): Uint8Array {
  if (!word.startsWith(prefix)) {
    throw new BadInvite(/^wls[2-9]/.test(word) ? "This link is from a newer wlsp2p than this page." : malformed);
  }
  const truncated = new BadInvite("This link is cut short or mistyped. Copy the whole of it again.");
  let bytes: Uint8Array;
  try {
    const base64 = word.slice(prefix.length).replaceAll("-", "+").replaceAll("_", "/");
    bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  } catch {
    throw truncated;
  }
  const end = bytes.length - 4;
  if (end <= 0 || crc32(bytes.subarray(0, end)) !== new DataView(bytes.buffer).getUint32(end)) throw truncated;
  return bytes.subarray(0, end);
}

function decode(bytes: Uint8Array): { invitation: Invitation; terms: InviteTerms } {
  try {
    const invitation = Invitation.decode(bytes);
    if (invitation.contacts.length > 0) return { invitation, terms: InviteTerms.decode(invitation.terms) };
  } catch {
    // It is as malformed as one without an issuer.
  }
  throw new BadInvite(malformed);
}

function crc32(bytes: Uint8Array): number {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}
