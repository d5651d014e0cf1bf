- name: console
  code: |
    export default function (r) {
      console.log("a", r, [1n], undefined, new Set([1]));
      console.debug("%s is %d%%", "load", 5, "now");
      console.warn("100%");
      console.error(new Error("oops"));
    }
  calls: ['{"x":"y"}']
  logs:
    [
      'info: a {"x":"y"} [1] undefined Set [1]',
      "debug: load is 5% now",
      "warn: 100%",
      "error: Error: oops at op.ts:5:…",
    ]

- name: TextEncoder and TextDecoder
  code: |
    export default function (text, ctx) {
      const bytes = new TextEncoder().encode(text);
      ctx.emit([...bytes]);
      const decoder = new TextDecoder();
      ctx.emit([...bytes].map((b) => decoder.decode(Uint8Array.of(b), { stream: true })).join("|"));
      ctx.emit(new TextDecoder().decode(Uint8Array.of(0xef, 0xbb, 0xbf, 0x61, 0xe2, 0x82, 0x62, 0xff).buffer));
      ctx.emit(new TextEncoder().encodeInto(text, new Uint8Array(4)));
      try { new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff)); } catch (e) { return e.name; }
    }
  calls: ['"é😀\ud800"']
  out:
    [
      "[195,169,240,159,152,128,239,191,189]",
      '"|é||||😀|||�"',
      '"a�b�"',
      '{"read":1,"written":2}',
      '"TypeError"',
    ]

- name: atob and btoa
  code: |
    const attempt = (f, x) => { try { return f(x); } catch (e) { return e.name; } };
    export default (r) => [attempt(btoa, r), attempt(atob, r)];
  calls: ['"/w=="', '"Y Q"', '"ÿ"', '"€"', '""']
  out:
    [
      '["L3c9PQ==","ÿ"]',
      '["WSBR","a"]',
      '["/w==","InvalidCharacterError"]',
      '["InvalidCharacterError","InvalidCharacterError"]',
      '["",""]',
    ]

- name: structuredClone
  code: |
    export default function (r, ctx) {
      const a = { r, map: new Map([[1, r]]), date: new Date(5), bytes: Uint8Array.of(1, 2).subarray(1) };
      a.self = a;
      const b = structuredClone(a);
      ctx.emit([b.r, b.r !== r, b.self === b, b.map.get(1) === b.r, b.date.getTime(), [...b.bytes]]);
      try { structuredClone(() => {}); } catch (e) { return e.name; }
    }
  calls: ['{"__proto__":[1]}']
  out: ['[{"__proto__":[1]},true,true,true,5,[2]]', '"DataCloneError"']

- name: getRandomValues fills just its view
  code: |
    export default function (r, ctx) {
      const all = new Uint32Array(10);
      crypto.getRandomValues(all.subarray(1, 9));
      ctx.emit([all[0], all.some((x) => x !== 0), all[9]]);
      try { crypto.getRandomValues(new Float64Array(1)); } catch (e) { return e.name; }
    }
  calls: ["1"]
  out: ["[0,true,0]", '"TypeMismatchError"']

- name: nothing reaches outside
  code: |
    export default () => ["require", "process", "fetch", "XMLHttpRequest", "WebSocket", "importScripts"].filter((name) => globalThis[name]);
  calls: ["1"]
  out: ["[]"]

- name: the globals are the same everywhere
  code: |
    const ofOneEngine = ["GoError", "wlsp2pOperator", "TEMPORARY", "PERSISTENT"];
    export default function () {
      const names = [];
      for (let o = globalThis; o && o !== Object.prototype; o = Object.getPrototypeOf(o)) names.push(...Object.getOwnPropertyNames(o));
      return names.filter((name) => !ofOneEngine.includes(name)).sort().join(" ");
    }
  calls: ["1"]
  out:
    - >-
      "AggregateError Array ArrayBuffer BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
      Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array Iterator JSON Map Math NaN
      Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set String Symbol SyntaxError TextDecoder
      TextEncoder TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakSet atob btoa
      clearInterval clearTimeout console crypto decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval
      globalThis isFinite isNaN parseFloat parseInt performance queueMicrotask self setInterval setTimeout
      structuredClone undefined unescape"

- name: a script's JSON is its own
  code: |
    JSON.parse = JSON.stringify = () => "mine";
    BigInt.prototype.toJSON = () => "mine";
    export default (r) => r;
  calls: ['{"a":1}', "[9007199254740993]"]
  out: ['{"a":1}', "[9007199254740993]"]

- name: the arguments that a proxy's trap gets are its own
  code: |
    const kept = [];
    const handler = {
      apply(target, self, args) { kept.push(args); return args.push(this === handler) },
      construct(target, args) { kept.push(args); return {} },
    };
    const proxies = [new Proxy(function () {}, handler), Proxy.revocable(function () {}, handler).proxy];
    export default function (n) {
      proxies[n % 2](n);
      new proxies[n % 2](-n);
      return [proxies[0].length, ...kept.slice(-2)];
    }
  calls: ["1", "2", "3"]
  out: ["[0,[1,true],[-1]]", "[0,[2,true],[-2]]", "[0,[3,true],[-3]]"]

- name: records are read without the built-ins that a script has replaced
  code: |
    String.prototype.startsWith = () => true;
    Object.defineProperty(Object.prototype, "gone", { set() {}, configurable: true });
    export default (r) => (r.gone === null ? undefined : `${r.gone}`);
  calls: [&null '{"gone":null}',
    *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null,
    *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null,
    *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null,
    *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null,
    *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null, *null,
    '{"gone":false}']
  out: ['"false"']
