// The globals that a script has on goja, which are all that it has here.

const kept = new Set(
  `AggregateError Array ArrayBuffer BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
  Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array Iterator JSON Map Math NaN
  Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set String Symbol SyntaxError TextEncoder
  TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakSet atob btoa decodeURI
  decodeURIComponent encodeURI encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt undefined
  unescape`.split(/\s+/),
);

/** Removes every other global, whatever an engine may come to add, and defines the given ones. */
export function replaceGlobals(own: object): void {
  const clone = structuredClone;
  const narrowed = {
    self: globalThis,
    performance: { now: performance.now.bind(performance), timeOrigin: performance.timeOrigin },
    crypto: { getRandomValues: crypto.getRandomValues.bind(crypto) },
    structuredClone: (value: unknown) => clone(value),
    TextDecoder: class extends TextDecoder {
      constructor(label = "utf-8", options?: TextDecoderOptions) {
        super(label, options);
        if (this.encoding !== "utf-8") throw new RangeError(`TextDecoder knows only utf-8, not ${label}`);
      }
    },
  };
  // A worker inherits most of its globals, `fetch` among them.
  for (let holder = globalThis; holder !== Object.prototype; holder = Object.getPrototypeOf(holder)) {
    for (const name of Object.getOwnPropertyNames(holder)) {
      if (!kept.has(name)) Reflect.deleteProperty(holder, name);
    }
  }
  Object.assign(globalThis, narrowed, own);
  // The default of 10 frames often ends inside a package, short of the user's line.
  Object.assign(Error, { stackTraceLimit: 100 });
}
