// Bytes on their way out, for as long as their stream or channel is full.

/** Mail is dropped once this many bytes wait. */
const maxQueued = 32 << 20;

/** Every browser takes WebRTC messages of this size. */
const maxPiece = 64 << 10;

/** A stream or a data channel. */
interface Writer {
  /** Whether it takes a piece now. Once it does again, its owner calls `flush`. */
  ready(): boolean;
  write(piece: Uint8Array<ArrayBuffer>): void;
}

export class Queue {
  #writer: Writer | undefined;
  #waiting: Uint8Array<ArrayBuffer>[] = [];
  #bytes = 0;
  readonly #failed: () => void;

  /** `failed` is called if the writer throws. */
  constructor(failed: () => void) {
    this.#failed = failed;
  }

  connect(writer: Writer): void {
    this.#writer = writer;
    this.flush();
  }

  /** Takes all of `bytes`, or none. */
  push(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.#bytes >= maxQueued) return;
    this.#bytes += bytes.length;
    for (let at = 0; at < bytes.length; at += maxPiece) this.#waiting.push(bytes.subarray(at, at + maxPiece));
    this.flush();
  }

  flush(): void {
    try {
      while (this.#writer?.ready()) {
        const piece = this.#waiting.shift();
        if (!piece) return;
        this.#bytes -= piece.length;
        this.#writer.write(piece);
      }
    } catch {
      this.#failed();
    }
  }
}
