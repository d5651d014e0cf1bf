- name: an interval, until end
  source: true
  resume: '{"n":2}'
  params: '{"last":4}'
  code: |
    export function start(ctx) {
      ctx.state ??= { n: 0 };
      setInterval(() => {
        ctx.emit({ n: ctx.state.n++ });
        if (ctx.state.n > ctx.params.last) ctx.end();
      }, 1);
    }
  out: ['{"n":2}', '{"n":3}', '{"n":4}']
  state: ['{"n":5}']

- name: a source with nothing left to run has ended
  source: true
  code: |
    console.log("loaded");
    export async function start(ctx) {
      ctx.emit(ctx.meta.peer);
      await new Promise((done) => setTimeout(done, 1));
      const id = setInterval(() => { ctx.emitTo("side", 2); clearInterval(id); ctx.state = "turn's end"; });
    }
  out: ['"pi-1"', "side: 2"]
  logs: ["info: loaded"]
  state: ['"turn''s end"']

- name: records after end are dropped
  source: true
  code: |
    export function start(ctx) {
      for (let i = 0; ; i++) {
        ctx.emit(i);
        if (i === 1) ctx.end();
      }
    }
  out: ["0", "1"]

- name: a throw fails the source after its records
  source: true
  code: |
    export function start(ctx) {
      ctx.emit(1);
      throw new Error("broken");
    }
  out: ["1"]
  failure: "operator op: op.ts:3:…: Error: broken (as a source)"

- name: a skipped throw does not
  source: true
  skip: true
  code: |
    export function start(ctx) {
      let n = 0;
      setInterval(async () => {
        if (++n === 2) throw new Error("two");
        ctx.emit(n);
        if (n === 3) ctx.end();
      }, 1);
    }
  out:
    [
      "1",
      'errors: {"error":"operator op: op.ts:4:…: Error: two (as a source)","record":null}',
      "3",
    ]
  logs: ["error: …Error: two…"]

- name: state that cannot be saved fails the source
  source: true
  skip: true
  code: |
    export function start(ctx) {
      ctx.state = new Map();
    }
  failure: "operator op: op.ts:1:…ctx.state holds an instance of Map…"
