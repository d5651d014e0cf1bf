// The fields of a frame, as jsruntime/internal/frame defines them.

import type { Texts } from "../columns.ts";
import { decode, encode } from "../text.ts";

const headerSize = 4;

export class Reader {
  #at = 0;

  constructor(readonly body: Uint8Array<ArrayBuffer>) {}

  byte(): number {
    return this.body[this.#at++];
  }

  integer(): number {
    let byte = this.byte();
    const negative = byte & 1;
    let n = (byte & 0x7f) >> 1;
    for (let scale = 64; byte > 0x7f; scale *= 128) {
      byte = this.byte();
      n += (byte & 0x7f) * scale;
    }
    return negative ? -n - 1 : n;
  }

  bool(): boolean {
    return this.byte() !== 0;
  }

  bytes(length = this.integer()): Uint8Array<ArrayBuffer> {
    this.#at += length;
    return this.body.subarray(this.#at - length, this.#at);
  }

  string(): string {
    return decode(this.bytes());
  }

  /** Reads a string that may be the last of values, and returns its index there. */
  repeated(values: string[]): number {
    if (!this.bool()) values.push(this.string());
    return values.length - 1;
  }

  list<T>(element: () => T): T[] {
    return Array.from({ length: this.integer() }, element);
  }

  packed(count: number): Texts {
    const ends = new Uint32Array(this.bytes(4 * count).slice().buffer);
    return { ends, bytes: this.bytes(ends[count - 1] ?? 0) };
  }
}

export class Writer {
  #buffer = new Uint8Array(64 << 10);
  #at = 0;
  #last = "";

  begin(kind: number): this {
    this.#buffer[headerSize] = kind;
    [this.#at, this.#last] = [headerSize + 1, ""];
    return this;
  }

  /** Returns the frame, which is good until the next begins. */
  end(): Uint8Array {
    new DataView(this.#buffer.buffer).setUint32(0, this.#at - headerSize, true);
    return this.#buffer.subarray(0, this.#at);
  }

  integer(value: number): this {
    this.#makeRoom(10);
    let n = value < 0 ? -2 * value - 1 : 2 * value;
    for (; n > 0x7f; n = Math.floor(n / 128)) this.#buffer[this.#at++] = (n % 128) | 0x80;
    this.#buffer[this.#at++] = n;
    return this;
  }

  bool(value: boolean): this {
    return this.integer(value ? 1 : 0);
  }

  bytes(bytes: Uint8Array): this {
    return this.integer(bytes.length).#append(bytes);
  }

  string(text: string): this {
    return this.bytes(encode(text));
  }

  repeated(text: string): this {
    const same = text === this.#last;
    this.#last = text;
    return same ? this.bool(true) : this.bool(false).string(text);
  }

  packed({ ends, bytes }: Texts): this {
    return this.#append(new Uint8Array(ends.buffer, ends.byteOffset, ends.byteLength)).#append(bytes);
  }

  #append(bytes: Uint8Array): this {
    this.#makeRoom(bytes.length);
    this.#buffer.set(bytes, this.#at);
    this.#at += bytes.length;
    return this;
  }

  #makeRoom(more: number): void {
    if (this.#at + more <= this.#buffer.length) return;
    const larger = new Uint8Array(2 * (this.#at + more));
    larger.set(this.#buffer);
    this.#buffer = larger;
  }
}
