- name: a throw names the operator, the position and the record
  code: |
    export default function (r, ctx) {
      ctx.emit(r);
      if (r.bad) throw new RangeError("too late");
    }
  calls: ["{}", '{"bad":true}', "{}"]
  out: ["{}"]
  failure: 'operator op: op.ts:3:…: RangeError: too late (on record {"bad":true})'

- name: a skipped record emits only its error
  skip: true
  code: |
    export default function (r, ctx) {
      ctx.emit(r);
      if (r === 2) throw { code: "<2>" };
    }
  calls: ["1", "2", "3"]
  out:
    [
      "1",
      'errors: {"error":"operator op: op.ts:…: the script threw {\"code\":\"<2>\"} (on record 2)","record":2}',
      "3",
    ]
  logs: ["error: operator op: op.ts:…(on record 2)"]

- name: a rejection has the position of its error
  code: |
    export default async function (r) {
      await null;
      return r.a.b;
    }
  calls: ["{}"]
  failure: "operator op: op.ts:3:…: TypeError: … (on record {})"

- name: a rejection that nothing handles fails its call
  skip: true
  code: |
    export default function (r) {
      const p = Promise.reject(new Error("lost"));
      if (r === 1) p.catch(() => {});
      return r;
    }
  calls: ["1", "2"]
  out:
    [
      "1",
      'errors: {"error":"operator op: op.ts:2:…: Error: lost (on record 2)","record":2}',
    ]

- name: a promise that can never settle
  code: |

    export default () => new Promise(() => {});
  calls: ["1"]
  failure: "operator op: op.ts:2:…can never settle…(on record 1)"

- name: what is not JSON cannot be emitted
  skip: true
  code: |
    const nest = (n) => (n ? [nest(n - 1)] : 0);
    export default function (r, ctx) {
      if (r === "cycle") { const o = {}; o.o = [o]; return o; }
      if (r === "function") return () => {};
      if (r === "port") ctx.emitTo(r.missing, r);
      if (r === "deep") ctx.emit(nest(501));
      if (r === "fits") ctx.emit(nest(500));
    }
  calls: ['"cycle"', '"function"', '"port"', '"deep"', '"fits"']
  out:
    - "errors: …op.ts:2:…circular…"
    - "errors: …op.ts:2:…must be a JSON value…"
    - "errors: …op.ts:5:…name of a side output…"
    - "errors: …op.ts:6:…limit of 500 levels…"
    - "[[[…0…]]]"

- name: state and timers need a key
  skip: true
  code: |
    export default function (r, ctx) {
      if (r === 1) return ctx.state;
      if (r === 2) ctx.state = 1;
      if (r === 3) ctx.setTimer(1);
      if (r === 4) ctx.end();
    }
  calls: ["1", "2", "3", "4"]
  out:
    - "errors: …op.ts:2:…ctx.state needs a key; add `key:`…"
    - "errors: …op.ts:3:…ctx.state needs a key…"
    - "errors: …op.ts:4:…timer needs a key…"
    - "errors: …op.ts:5:…ctx.end is for sources…"

- name: a script is strict
  code: |
    export default () => { undeclared = 1; };
  calls: ["1"]
  failure: "…ReferenceError…"

- name: recursion without end fails one call
  skip: true
  code: |
    const fall = (n) => 1 + fall(n + 1);
    export default (r) => (r === 2 ? fall(0) : r);
  calls: ["1", "2", "3"]
  out: ["1", 'errors: …op.ts:1:…stack overflow in the script…"record":2}', "3"]
