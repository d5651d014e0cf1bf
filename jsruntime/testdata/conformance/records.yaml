- name: returning emits, except undefined and null
  code: |
    export default (r) => (r === "none" ? undefined : r);
  calls: ['{ "a" : [1, 2] }', "null", '"none"', "0", "false", '""']
  out: ['{"a":[1,2]}', "0", "false", '""']

- name: emit, emitTo and return keep their order
  code: |
    export default function (r, { emit, emitTo }) {
      emit(r);
      emitTo("bad", [r]);
      emit(undefined);
      emit(null);
      return r + 1;
    }
  calls: ["1", "5"]
  out: ["1", "bad: [1]", "null", "2", "5", "bad: [5]", "null", "6"]

- name: a record is serialized when it is emitted
  code: |
    export default function (r, ctx) {
      ctx.emit(r);
      r.n++;
      ctx.emit({ toJSON() { ctx.emit("inner"); return r; } });
      r.n++;
    }
  calls: ['{"n":1}']
  out: ['{"n":1}', '"inner"', '{"n":2}']

- name: params, meta and key
  code: |
    export default (r, ctx) => [ctx.params, ctx.meta, typeof ctx.key];
  params: '{"minutes": 15}'
  calls: ["1"]
  out:
    [
      '[{"minutes":15},{"path":"in.csv","input":"in","peer":"pi-1","time":1000},"undefined"]',
    ]

- name: params are an empty object by default
  code: |
    export default (r, ctx) => ctx.params;
  calls: ["1"]
  out: ["{}"]

- name: integers beyond 2^53 are BigInt
  code: |
    export default (r) => [typeof r, r, typeof r === "bigint" ? r + 1n : null];
  calls:
    [
      "9007199254740992",
      "9007199254740993",
      "-123456789012345678901234567890",
      "1e21",
      "9007199254740993.0",
    ]
  out:
    - '["number",9007199254740992,null]'
    - '["bigint",9007199254740993,9007199254740994]'
    - '["bigint",-123456789012345678901234567890,-123456789012345678901234567889]'
    - '["number",1e+21,null]'
    - '["number",9007199254740992,null]'

- name: keys, numbers and strings are as in JSON.parse and JSON.stringify
  code: |
    export default (r) => r;
  calls:
    [
      '{"b":1,"2":2,"1":3,"b":4,"__proto__":{"x":1}}',
      "[1.0,-0,1E-7,0.10,1e400]",
      '"\ud800\u00e9\/\u001f"',
    ]
  out:
    [
      '{"1":3,"2":2,"b":4,"__proto__":{"x":1}}',
      "[1,0,1e-7,0.1,null]",
      '"\ud800é/\u001f"',
    ]

- name: async functions run one at a time
  code: |
    const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
    async function* twice(x) { yield x; yield x; }
    export default async function (ms, ctx) {
      for await (const x of twice(ms)) ctx.emit(x);
      await sleep(ms);
      return -ms;
    }
  calls: ["5", "1"]
  out: ["5", "5", "-5", "1", "1", "-1"]

- name: a thenable is awaited
  code: |
    export default (r) => (r === 1 ? { then: (resolve) => resolve("later") } : r);
  calls: ["1", '{"then":"x"}']
  out: ['"later"', '{"then":"x"}']

- name: a plain function's timers are waited for
  code: |
    export default function (r, ctx) {
      clearTimeout(setTimeout(ctx.emit, 0, "cleared"));
      setTimeout(ctx.emit, 1, r);
      queueMicrotask(() => ctx.emit("soon"));
    }
  calls: ["1", "2"]
  out: ['"soon"', "1", '"soon"', "2"]

- name: an async function's timers end with it
  code: |
    export default async function (r, ctx) {
      if (r === 1) setTimeout(ctx.emit, 1, "late");
      else await new Promise((done) => setTimeout(done, 5));
      return r;
    }
  calls: ["1", "2"]
  out: ["1", "2"]

- name: TypeScript and recent syntax
  code: |
    enum Kind { Late = "late" }
    class Box<T> { static #made = 0; constructor(readonly v: T) { Box.#made ||= 1; } }
    export default (r: { a?: { b: number } }) => new Box<unknown>([r.a?.b ?? Kind.Late, [1, 2].at(-1)]);
  calls: ["{}"]
  out: ['{"v":["late",2]}']

- name: only a whole integer is a BigInt
  code: |
    export default (r) => [r, Object.values(r).map((v) => typeof v).join()];
  calls:
    - '{"é":-9007199254740993,"s":"a\": 9007199254740993,","f":0.12345678901234568,"e":10000000000000000e1}'
    - '{"__proto__": 9007199254740993 }'
  out:
    - '[{"é":-9007199254740993,"s":"a\": 9007199254740993,","f":0.12345678901234568,"e":100000000000000000},"bigint,string,number,number"]'
    - '[{"__proto__":9007199254740993},"bigint"]'

- name: objects that are not plain are written as JSON.stringify would
  code: |
    export default () => [new Date(0), new Map([[1, 2]]), Object(1), Object("s"), Object(2n), [, () => {}], { f() {}, n: NaN }, Uint8Array.of(7)];
  calls: ["1"]
  out: ['["1970-01-01T00:00:00.000Z",{},1,"s",2,[null,null],{"n":null},{"0":7}]']

- name: promise jobs that a call leaves behind belong to it
  skip: true
  code: |
    export default async function (r, ctx) {
      (async () => {
        for (let i = 0; i < 100; i++) await null;
        if (r === 2) throw new Error("late");
        ctx.emit(-r);
      })();
      return r;
    }
  calls: ["1", "2", "3"]
  out: ["-1", "1", 'errors: …Error: late…"record":2}', "-3", "3"]

- name: the fields that a script never names keep their places, and are written as the rest are
  code: |
    export default (r) => {
      if (r.skip) return;
      delete r.gone;
      return { first: 0, ...r, b: r.b * 2, last: 1 };
    };
  calls:
    - '{"a":1.5,"b":2,"gone":3,"c":"é","d":1.50,"e":{"x": 1},"last":9,"f":null}'
    - '{"a":1,"b":2,"a":3,"7":4}'
    - '{"skip":true}'
  out:
    - '{"first":0,"a":1.5,"b":4,"c":"é","d":1.5,"e":{"x":1},"last":1,"f":null}'
    - '{"7":4,"first":0,"a":3,"b":4,"last":1}'

- name: a getter on every object sees the whole record
  code: |
    Object.defineProperty(Object.prototype, "size", { get() { return Object.keys(this).length; } });
    export default (r) => r.size;
  calls: ['{"a":1,"b":2}']
  out: ["2"]
