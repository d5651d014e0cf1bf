// Frames, as p2p/internal/frame has them: a length as an unsigned varint, and then that many bytes.

/** The size of the largest message that a daemon sends, and of the largest that anybody takes from a tab. */
export const maxFromDaemon = 96 << 20;
export const maxFromTab = 48 << 20;

/** Returns a frame for each body, in one buffer. */
export function frame(...bodies: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const out = new Uint8Array(bodies.reduce((room, body) => room + 5 + body.length, 0));
  let at = 0;
  for (const body of bodies) {
    let size = body.length;
    for (; size >= 0x80; size >>>= 7) out[at++] = size | 0x80;
    out[at++] = size;
    out.set(body, at);
    at += body.length;
  }
  return out.subarray(0, at);
}

/** Finds the frames in a stream's chunks. It holds only bytes that have arrived, whatever length a frame claims. */
export class Deframer {
  readonly #limit: number;
  readonly #take: (body: Uint8Array) => void;
  #size = 0;
  #sizeBytes = 0;
  #sized = false;
  #partial = new Uint8Array();
  #have = 0;

  constructor(limit: number, take: (body: Uint8Array) => void) {
    this.#limit = limit;
    this.#take = take;
  }

  /** The bytes that it holds of a frame that has not ended. */
  get held(): number {
    return this.#have;
  }

  /** Throws if a frame is over the limit, or if `take` throws. */
  push(chunk: Uint8Array): void {
    for (let at = 0; at < chunk.length; ) {
      if (!this.#sized) this.#readSize(chunk[at++]);
      if (!this.#sized) continue;
      const part = chunk.subarray(at, at + this.#size - this.#have);
      at += part.length;
      if (part.length === this.#size) this.#finish(part);
      else if (this.#append(part) === this.#size) this.#finish(this.#partial);
    }
  }

  #readSize(byte: number): void {
    this.#size += (byte & 0x7f) * 2 ** (7 * this.#sizeBytes++);
    if (this.#size > this.#limit || this.#sizeBytes > 5) throw new Error(`a frame is longer than ${this.#limit} bytes`);
    this.#sized = byte < 0x80;
  }

  #append(part: Uint8Array): number {
    const have = this.#have + part.length;
    if (have > this.#partial.length) {
      const grown = new Uint8Array(Math.min(this.#size, Math.max(256 << 10, 4 * have)));
      grown.set(this.#partial.subarray(0, this.#have));
      this.#partial = grown;
    }
    this.#partial.set(part, this.#have);
    this.#have = have;
    return have;
  }

  #finish(body: Uint8Array): void {
    this.#size = this.#sizeBytes = this.#have = 0;
    this.#sized = false;
    this.#partial = new Uint8Array();
    this.#take(body);
  }
}
