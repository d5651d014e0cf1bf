- name: each key has its state, and finish sees it
  code: |
    export default function (r, ctx) {
      ctx.state ??= { sum: 0 };
      ctx.state.sum += r;
    }
    export const finish = (ctx) => ({ key: ctx.key, ...ctx.state });
  calls:
    - { key: "1", record: "1" }
    - { key: '"1"', record: "10" }
    - { key: "1", record: "2" }
    - { hook: finish, key: "1" }
    - { hook: finish, key: '"1"' }
  out: ['{"key":1,"sum":3}', '{"key":"1","sum":10}']
  state: ['"1": {"sum":10}', '1: {"sum":3}']

- name: undefined forgets a key, and null does not
  code: |
    export default function (r, ctx) {
      ctx.emit(String(ctx.state));
      ctx.state = r.set;
    }
  calls:
    - { key: "1", record: '{"set":1}' }
    - { key: "1", record: "{}" }
    - { key: "2", record: '{"set":null}' }
    - { key: "1", record: "{}" }
  out: ['"undefined"', '"1"', '"undefined"', '"undefined"']
  state: ["2: null"]

- name: state passes through JSON between calls
  code: |
    const shared = { n: 0 };
    export default function (r, ctx) {
      const s = ctx.state;
      if (s) return [s.a === s.b, s.a === shared, "gone" in s, typeof s.small, typeof s.big, typeof s.huge, 1 / s.zero < 0];
      ctx.state = { a: shared, b: shared, gone: undefined, small: 1n, big: 2n ** 60n, huge: 1e20, zero: -0 };
    }
  calls: [{ key: "1", record: "1" }, { key: "1", record: "2" }]
  out: ['[false,false,false,"number","bigint","number",true]']

- name: the fields of state keep their order, and pass through JSON, however they are changed
  code: |
    export default function (r, ctx) {
      const s = (ctx.state ??= { b: 1, 2: 2, a: { n: 0 } });
      if (r.op === "flatten") ctx.state = { b: s.b, a: s.a };
      if (r.op === "move") {
        delete s.b;
        s.b = s.a.n++;
        s.gone = undefined;
      }
      return r.op === "copy" ? { c: typeof s.toString, ...s } : s;
    }
  calls:
    - { key: "1", record: "{}" }
    - { key: "1", record: '{"op":"flatten"}' }
    - { key: "1", record: '{"op":"move"}' }
    - { key: "1", record: '{"op":"copy"}' }
  out: ['{"2":2,"b":1,"a":{"n":0}}', '{"2":2,"b":1,"a":{"n":0}}', '{"a":{"n":1},"b":0}', '{"c":"function","a":{"n":1},"b":0}']
  state: ['1: {"a":{"n":1},"b":0}']

- name: state that JSON would ruin is refused
  skip: true
  code: |
    class Point {}
    const bad = [new Set(), new Date(0), new Point(), NaN, () => {}];
    export default function (r, ctx) {
      ctx.state = { x: bad[r] ?? r };
    }
  calls:
    [
      { key: "1", record: "9" },
      { key: "1", record: "0" },
      { key: "1", record: "1" },
      { key: "1", record: "2" },
      { key: "1", record: "3" },
      { key: "1", record: "4" },
    ]
  out:
    - "errors: …op.ts:3:…ctx.state holds an instance of Set…(on record 0 for key 1)…"
    - "errors: …an instance of Date…"
    - "errors: …an instance of Point…"
    - "errors: …holds NaN…"
    - "errors: …an instance of Function…"
  state: ['1: {"x":9}']

- name: a skipped call leaves its key as it was
  skip: true
  code: |
    export default function (r, ctx) {
      (ctx.state ??= []).push(r);
      if (r > 0) return ctx.state;
      ctx.setTimer(1000);
      throw new Error("negative");
    }
  calls:
    [
      { key: "1", record: "1" },
      { key: "1", record: "-2" },
      { key: "2", record: "-3" },
      { key: "1", record: "4" },
    ]
  out: ["[1]", 'errors: …"record":-2}', 'errors: …"record":-3}', "[1,4]"]
  state: ["1: [1,4]"]

- name: so it does with large state
  skip: true
  code: |
    export default function (r, ctx) {
      ctx.state ??= { pad: "x".repeat(5000), seen: [] };
      console.log(r);
      ctx.state.seen.push(r === 6 ? new Map() : r);
      if (r < 0) throw new Error("negative");
      return ctx.state.seen.length;
    }
  calls:
    - { key: "1", record: "1" }
    - { key: "1", record: "2" }
    - { key: "1", record: "-3" }
    - { key: "1", record: "-4" }
    - { key: "1", record: "5" }
    - { key: "1", record: "6" }
    - { key: "1", record: "7" }
  out:
    [
      "1",
      "2",
      'errors: …"record":-3}',
      'errors: …"record":-4}',
      "3",
      'errors: …instance of Map…"record":6}',
      "4",
    ]
  logs:
    [
      "info: 1",
      "info: 2",
      "info: -3",
      "error: …",
      "info: -4",
      "error: …",
      "info: 5",
      "info: 6",
      "error: …",
      "info: 7",
    ]
  state: ['1: {"pad":"x…","seen":[1,2,5,7]}']

- name: a timer is cleared before it is called
  skip: true
  code: |
    export default function (r, ctx) {
      ctx.setTimer(1000);
      if (r === "clear") ctx.clearTimer();
    }
    export function timer(ctx) {
      if (ctx.key === "again") ctx.setTimer(0);
      if (ctx.key === "fails") throw new Error("no");
      return ctx.key;
    }
  calls:
    - { key: '"once"', record: "1" }
    - { key: '"again"', record: "1" }
    - { key: '"fails"', record: "1" }
    - { key: '"waits"', record: "1" }
    - { key: '"cleared"', record: '"clear"' }
    - { hook: timer, key: '"once"' }
    - { hook: timer, key: '"again"' }
    - { hook: timer, key: '"fails"' }
  out:
    [
      '"once"',
      '"again"',
      'errors: {"error":"operator op: op.ts:7:…(in timer for key \"fails\")","record":null}',
    ]
  state: ['"again": timer', '"waits": timer']

- name: timer and finish are optional
  code: |
    export default function (r, ctx) {
      ctx.state = r;
      ctx.setTimer(1);
    }
  calls:
    [
      { key: "1", record: "7" },
      { hook: timer, key: "1" },
      { hook: finish, key: "1" },
    ]
  state: ["1: 7"]

- name: every engine writes state alike
  code: |
    export default function (r, ctx) {
      ctx.state = [-0, 1e20, -(2 ** 53) - 2, 2 ** 53, 1e-7, 1e300, 2n ** 60n, "é\ud800", undefined, Object.create(null)];
    }
  calls: [{ key: "1", record: "1" }]
  state:
    - '1: [-0e+00,1e+20,-9.007199254740994e+15,9007199254740992,1e-7,1e+300,1152921504606846976,"é\ud800",null,{}]'
