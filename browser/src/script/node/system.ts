// What a worker takes of Node, before any script runs. Nothing here can be reached from a global.

interface Process {
  readonly argv: string[];
  getBuiltinModule(name: "fs"): {
    readSync(fd: number, into: Uint8Array, offset: number, length: number): number;
    writeSync(fd: number, from: Uint8Array, offset: number, length: number): number;
  };
  getBuiltinModule(name: "vm"): { runInThisContext(code: string, options: { displayErrors: boolean }): unknown };
  on(event: string, listener: (reason: unknown) => void): void;
  exit(code: number): never;
}

export const { process, setImmediate, setTimeout } = globalThis as unknown as {
  process: Process;
  setImmediate(callback: () => void): void;
  setTimeout(callback: () => void, ms: number): void;
};
const { readSync, writeSync } = process.getBuiltinModule("fs");
const { runInThisContext } = process.getBuiltinModule("vm");

// Node hands `process` to built-ins that a script can replace, such as Function.prototype.apply.
// So it keeps only its plain data, and what Node itself needs in order to run and to end.
const needed = "_exiting _fatalException _tickCallback cwd emitWarning exit hrtime nextTick reallyExit".split(" ");
for (const [name, { get, value }] of Object.entries(Object.getOwnPropertyDescriptors(process))) {
  if ((get || typeof value === "function") && !needed.includes(name)) Reflect.deleteProperty(process, name);
}

/** Fills bytes from standard input. The worker ends when that does. */
export function read<Bytes extends Uint8Array>(bytes: Bytes): Bytes {
  for (let at = 0, n = 0; at < bytes.length; at += n) {
    n = readSync(0, bytes, at, bytes.length - at);
    if (n === 0) process.exit(0);
  }
  return bytes;
}

/** Waits for as long as the daemon does not read, which is what holds a source back. */
export function write(bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length; ) at += writeSync(1, bytes, at, bytes.length - at);
}

// Node's own eval and Function are turned off, since code that they make can import
// Node's modules. Code that is made by these cannot. The options inherit nothing, or a script could add its own.
const options = Object.assign(Object.create(null), { displayErrors: false });
const run = (code: unknown) => (typeof code === "string" ? runInThisContext(code, options) : code);

function makeFunction(...parts: unknown[]): unknown {
  const body = parts.pop() ?? "";
  return run(`(function anonymous(${parts}\n) {\n${body}\n})`);
}
Object.defineProperties(makeFunction, { name: { value: "Function" }, prototype: { value: Function.prototype } });
Function.prototype.constructor = makeFunction;
Object.assign(globalThis, { eval: run, Function: makeFunction });
