// The web's globals that goja lacks. See globals.go for what `host` holds.

// biome-ignore lint/correctness/noUnusedVariables: called by globals.go
function install(host) {
  const fail = (name, message) => {
    throw Object.assign(new Error(message), { name });
  };

  const bytesOf = (source) => {
    if (ArrayBuffer.isView(source)) {
      return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
    }
    if (source instanceof ArrayBuffer) return new Uint8Array(source);
    throw new TypeError("expected an ArrayBuffer or a view of one");
  };

  class TextEncoder {
    get encoding() {
      return "utf-8";
    }

    encode(text = "") {
      return new Uint8Array(host.encodeUTF8(`${text}`));
    }

    encodeInto(text, target) {
      const bytes = this.encode(text).subarray(0, target.length);
      const whole = bytes.subarray(0, bytes.length - host.unfinished(bytes));
      target.set(whole);
      return { read: host.decodeUTF8(whole).length, written: whole.length };
    }
  }

  class TextDecoder {
    #held = []; // the start of a character that the next chunk will finish
    #midstream = false;

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (!/^\s*(unicode-1-1-)?utf-?8\s*$/i.test(label)) {
        throw new RangeError(`TextDecoder knows only utf-8, not ${label}`);
      }
      Object.assign(this, { encoding: "utf-8", fatal, ignoreBOM });
    }

    decode(source = new Uint8Array(0), { stream = false } = {}) {
      const chunk = bytesOf(source);
      const bytes = new Uint8Array(this.#held.length + chunk.length);
      bytes.set(this.#held);
      bytes.set(chunk, this.#held.length);
      const end = bytes.length - (stream ? host.unfinished(bytes) : 0);
      const whole = bytes.subarray(0, end);
      const keepBOM = this.ignoreBOM || this.#midstream;
      this.#held = bytes.slice(end);
      this.#midstream = stream && (this.#midstream || end > 0);
      if (this.fatal && !host.validUTF8(whole)) {
        throw new TypeError("the data is not valid utf-8");
      }
      const text = host.decodeUTF8(whole);
      return !keepBOM && text[0] === "\ufeff" ? text.slice(1) : text;
    }
  }

  function clone(value, seen) {
    if (typeof value === "function" || typeof value === "symbol") {
      fail("DataCloneError", `a ${typeof value} cannot be cloned`);
    }
    if (typeof value !== "object" || value === null) return value;
    if (seen.has(value)) return seen.get(value);
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    const copy = shell(value, kind, seen);
    seen.set(value, copy);
    if (kind === "Map") {
      for (const [k, v] of value) copy.set(clone(k, seen), clone(v, seen));
    } else if (kind === "Set") {
      for (const v of value) copy.add(clone(v, seen));
    } else if (kind === "Object" || kind === "Array") {
      for (const key of Object.keys(value)) {
        // Plain assignment would take "__proto__" for the prototype.
        Object.defineProperty(copy, key, {
          value: clone(value[key], seen),
          writable: true,
          enumerable: true,
          configurable: true,
        });
      }
    }
    return copy;
  }

  // shell returns a copy of value without the other values that it holds.
  function shell(value, kind, seen) {
    if (ArrayBuffer.isView(value)) {
      const length = value.length ?? value.byteLength;
      const buffer = clone(value.buffer, seen);
      return new globalThis[kind](buffer, value.byteOffset, length);
    }
    switch (kind) {
      case "Object":
      case "Map":
      case "Set":
        return new globalThis[kind]();
      case "Date":
      case "RegExp":
        return new globalThis[kind](value);
      case "Array":
        return new Array(value.length);
      case "ArrayBuffer":
        return value.slice(0);
      case "Boolean":
      case "Number":
      case "String":
      case "BigInt":
        return Object(value.valueOf());
      case "Error": {
        const known = /^(Eval|Range|Reference|Syntax|Type|URI)Error$/;
        const type = known.test(value.name) ? globalThis[value.name] : Error;
        return new type(value.message);
      }
      default:
        return fail("DataCloneError", `a ${kind} cannot be cloned`);
    }
  }

  function getRandomValues(array) {
    if (!/^(Big)?(Int|Uint)\d+/.test(array?.[Symbol.toStringTag])) {
      fail("TypeMismatchError", "getRandomValues needs an integer typed array");
    }
    if (array.byteLength > 65536) {
      fail("QuotaExceededError", "getRandomValues fills at most 65536 bytes");
    }
    host.randomize(bytesOf(array));
    return array;
  }

  // goja gives the traps apply and construct a piece of its own stack as the array of
  // arguments, which later calls write over. So a function's handler gets a copy.
  const GojasProxy = Proxy;
  const { revocable } = Proxy;
  const { apply } = Reflect;

  function copying(target, handler) {
    if (typeof target !== "function" || Object(handler) !== handler) return handler;
    const get = (_, name) => {
      const trap = handler[name];
      if (typeof trap !== "function") return trap;
      if (name === "apply") return (f, self, args) => apply(trap, handler, [f, self, [...args]]);
      if (name === "construct") return (f, args, newTarget) => apply(trap, handler, [f, [...args], newTarget]);
      return (...args) => apply(trap, handler, args);
    };
    return new GojasProxy({}, { get });
  }

  GojasProxy.revocable = (target, handler) => revocable(target, copying(target, handler));

  const logAt = (level) => host.log.bind(null, level);
  const resolve = Promise.resolve.bind(Promise);

  Object.assign(globalThis, {
    self: globalThis,
    console: {
      debug: logAt("debug"),
      trace: logAt("debug"),
      log: logAt("info"),
      info: logAt("info"),
      dir: logAt("info"),
      table: logAt("info"),
      warn: logAt("warn"),
      error: logAt("error"),
      assert(holds, ...values) {
        if (!holds) host.log("error", "Assertion failed:", ...values);
      },
    },
    setTimeout: host.setTimeout,
    setInterval: host.setInterval,
    clearTimeout: host.clearTimer,
    clearInterval: host.clearTimer,
    queueMicrotask: (callback) => void resolve().then(() => callback()),
    performance: { now: host.now, timeOrigin: Date.now() },
    crypto: { getRandomValues },
    Proxy: new GojasProxy(GojasProxy, {
      construct: (_, [target, handler]) => new GojasProxy(target, copying(target, handler)),
    }),
    TextEncoder,
    TextDecoder,
    structuredClone: (value) => clone(value, new Map()),
    btoa: (text) => host.btoa(`${text}`) ?? fail("InvalidCharacterError", "btoa takes only characters up to U+00FF"),
    atob: (text) => host.atob(`${text}`) ?? fail("InvalidCharacterError", "atob was given text that is not base64"),
  });
  return resolve;
}
