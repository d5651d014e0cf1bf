// One WebRTC connection to another tab, with a channel for each class of mail.
//
// Its offer and answer travel as mail, whose senders the daemons vouch for, and name each end's certificate. So
// whatever arrives here is from that tab.

import { type MailHeader, Signal } from "../wire/mesh.ts";
import { classes, classOf, type Envelope, framed, mailReader } from "./envelope.ts";
import { type Deframer, maxFromTab } from "./frames.ts";
import { Queue } from "./queue.ts";
import { Silence, silenceMs } from "./silence.ts";

const formTimeoutMs = 15_000;
const idleMs = 60_000;
const maxCandidates = 64;

/** A channel is written to until it holds `highWater` bytes. Chromium closes one that holds 16 MB. */
const highWater = 1 << 20;
const lowWater = 256 << 10;

/** A message too short to be mail. It says that the other tab's JavaScript is running. */
const ping = new Uint8Array();

interface CallEvents {
  signal(signal: Signal): void;
  opened(): void;
  mail(header: MailHeader, bytes: Uint8Array): void;
  /** More of a message has arrived. */
  grew(): void;
  closed(): void;
}

export class Call {
  readonly id: number;
  /** Whether this tab made the offer. */
  readonly ours: boolean;
  state: "forming" | "open" | "closed" = "forming";

  readonly #events: CallEvents;
  readonly #connection: RTCPeerConnection;
  readonly #channels: { channel: RTCDataChannel; queue: Queue; frames: Deframer }[];
  #candidates = 0;
  readonly #silence = new Silence();
  #used = Date.now();

  /** Answers an offer, or else makes one. It throws if the browser will not have another connection. */
  constructor(iceServers: RTCIceServer[], events: CallEvents, offer?: Signal) {
    this.id = offer?.call ?? crypto.getRandomValues(new Uint32Array(1))[0];
    this.ours = !offer;
    this.#events = events;
    this.#connection = new RTCPeerConnection({ iceServers });
    this.#connection.onicecandidate = ({ candidate }) => {
      if (candidate?.candidate) this.#signal({ candidate: candidate.candidate });
    };
    this.#connection.onconnectionstatechange = () => {
      if (this.#connection.connectionState === "failed") this.close();
    };
    this.#channels = classes.map((name, id) => this.#channel(name, id));
    this.#describe(offer).catch(() => this.close());
  }

  /** The bytes that it holds of messages that have not ended. */
  get held(): number {
    return this.#channels.reduce((sum, { frames }) => sum + frames.held, 0);
  }

  /** Takes the other tab's answer, or one of its candidates. */
  hear({ answer, candidate }: Signal): void {
    if (answer !== "") {
      this.#connection.setRemoteDescription({ type: "answer", sdp: answer }).catch(() => this.close());
    } else if (this.#candidates++ < maxCandidates) {
      this.#connection.addIceCandidate({ candidate, sdpMLineIndex: 0 }).catch(() => {}); // another may do
    }
  }

  send(envelope: Envelope): void {
    this.#used = Date.now();
    this.#channels[classes.indexOf(classOf(envelope))].queue.push(framed(envelope));
  }

  /** Pings the other tab, and hangs up if it is silent or the call is idle. It is called twice a second. */
  tick(): void {
    const { channel } = this.#channels[0];
    if (this.#silence.exceeds(this.state === "open" ? silenceMs : formTimeoutMs) || Date.now() - this.#used > idleMs) {
      this.close();
    } else if (channel.readyState === "open" && channel.bufferedAmount === 0) {
      channel.send(ping);
    }
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    this.#connection.close();
    this.#events.closed();
  }

  async #describe(offer?: Signal): Promise<void> {
    if (offer) await this.#connection.setRemoteDescription({ type: "offer", sdp: offer.offer });
    await this.#connection.setLocalDescription();
    const sdp = this.#connection.localDescription?.sdp;
    this.#signal(offer ? { answer: sdp } : { offer: sdp });
  }

  #signal(content: Partial<Signal>): void {
    if (this.state !== "closed") this.#events.signal(Signal.create({ call: this.id, ...content }));
  }

  #channel(name: string, id: number) {
    const channel = this.#connection.createDataChannel(name, { negotiated: true, id });
    const queue = new Queue(() => this.close());
    const frames = mailReader(maxFromTab, (header, bytes) => {
      this.#used = Date.now();
      if (this.state !== "closed") this.#events.mail(header, bytes);
    });
    channel.binaryType = "arraybuffer";
    channel.bufferedAmountLowThreshold = lowWater;
    channel.onbufferedamountlow = () => queue.flush();
    channel.onclose = () => this.close();
    channel.onopen = () => {
      queue.connect({ ready: () => channel.bufferedAmount < highWater, write: (piece) => channel.send(piece) });
      if (this.state !== "forming") return;
      this.state = "open";
      this.#silence.broken();
      this.#events.opened();
    };
    channel.onmessage = ({ data }) => {
      this.#silence.broken();
      try {
        if (data instanceof ArrayBuffer) frames.push(new Uint8Array(data));
        if (frames.held > 0) this.#events.grew();
      } catch {
        this.close();
      }
    };
    return { channel, queue, frames };
  }
}
