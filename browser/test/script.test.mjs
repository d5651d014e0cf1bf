// Runs scripts in Chromium: the conformance cases that goja runs, and what only a browser can get wrong.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "./chromium.mjs";
import { cases, expect, expectCase, headers, script } from "./conformance.mjs";

const { page, requests } = await open("test/script-page.mjs", headers);
const browser = page.context().browser();

const run = async (c) => (await page.evaluate((c) => subject.runCase(c), c))[0];

describe("conformance", { concurrency: 2 }, () => {
  test("the browser has a zone of its own", async () => {
    assert.equal(await page.evaluate(() => new Date(0).getHours()), 9);
  });

  for (const c of cases()) {
    test(c.title, async () =>
      expectCase(await page.evaluate((c) => subject.runCase(c, [c.calls?.length, 1, 2]), c), c),
    );
  }
});

describe("walls", () => {
  test("a worker with all its globals reaches neither network nor storage", async () => {
    const probe = async (port, url) => {
      const event = (target, good) =>
        new Promise((resolve, reject) => {
          target.addEventListener(good, resolve);
          target.addEventListener("error", reject);
        });
      const nested = `fetch("${url}").then(() => postMessage(1), reportError)`;
      const ways = {
        fetch: () => fetch(url, { mode: "no-cors" }),
        xhr() {
          const request = new XMLHttpRequest();
          request.open("GET", url, false);
          request.send();
        },
        webSocket: () => event(new WebSocket(url.replace("http", "ws")), "open"),
        webTransport: () => new WebTransport(url.replace("http", "https")).ready,
        eventSource: () => event(new EventSource(url), "open"),
        importScripts: () => importScripts(url),
        import: () => import(url),
        worker: () => event(new Worker(url), "message"),
        nestedWorker: () => event(new Worker(URL.createObjectURL(new Blob([nested]))), "message"),
        font: () => new FontFace("f", `url(${url})`).load(),
        webRTC: () => RTCPeerConnection,
        indexedDB: () => event(indexedDB.open("db"), "success"),
        caches: () => caches.open("cache"),
        files: () => navigator.storage.getDirectory(),
        locks: () => navigator.locks.request("lock", () => {}),
      };
      const reached = [];
      for (const [name, way] of Object.entries(ways)) {
        try {
          await way();
          reached.push(name);
        } catch {}
      }
      port.postMessage({ reached, origin });
    };
    const program = `onmessage = (e) => (${probe})(e.ports[0], "${page.url()}escaped")`;
    const got = await page.evaluate(async (program) => {
      const frame = subject.openFrame([program]);
      const { data } = await new Promise((resolve) => (frame.ports[0].onmessage = resolve));
      frame.close();
      return data;
    }, program);
    assert.deepEqual(got, { reached: [], origin: "null" });
    assert.ok(!requests.includes("/escaped"));
  });

  test("a broadcast reaches only its own frame", async () => {
    const heard = await page.evaluate(async () => {
      const heard = [];
      const listen = `onmessage = ({ ports: [port] }) => {
        self.channel = new BroadcastChannel("c");
        channel.onmessage = (e) => port.postMessage(e.data);
        port.onmessage = (e) => channel.postMessage(e.data);
        port.postMessage("ready");
      }`;
      const frames = [subject.openFrame([listen, listen]), subject.openFrame([listen, listen])];
      for (const [i, port] of frames.flatMap((frame) => frame.ports).entries()) {
        port.onmessage = ({ data }) => heard.push(`${i} ${data}`);
      }
      const channel = new BroadcastChannel("c");
      channel.onmessage = ({ data }) => heard.push(`page ${data}`);
      await subject.until(() => heard.length === 4);
      heard.length = 0;
      frames[0].ports[0].postMessage("a");
      await subject.until(() => heard.includes("1 a"));
      frames[1].ports[0].postMessage("b");
      await subject.until(() => heard.includes("3 b"));
      for (const frame of frames) frame.close();
      return heard;
    });
    assert.deepEqual(heard, ["1 a", "3 b"]);
  });

  test("a script cannot import, which needs no global", async () => {
    // An import settles in its own time, so a timer keeps the call alive.
    const code = `export default (url) => { setInterval(() => {}, 5); return (0, eval)("import('" + url + "')") }`;
    const got = await run(script(code, { calls: [`"${page.url()}imported"`] }));
    expect([got.failure], ["…TypeError: Failed to fetch…"]);
    assert.ok(!requests.includes("/imported"));
  });

  test("a script that changes built-ins cannot pass on what is not JSON", async () => {
    const code = `export default (r) => { TextEncoder.prototype.encodeInto = (text, into) => (into.fill(123), { read: text.length }); return r }`;
    await assert.rejects(
      run(script(code, { calls: ["1"] })),
      /operator op: its worker sent what is not a valid result/,
    );
    expect(
      [(await run(script(`export const start = (ctx) => ctx.emit((${code.slice(15)})(1))`, { source: true }))).failure],
      ["…not a valid result…(as a source)"],
    );
  });

  test("each part of a result is checked", async () => {
    const accepted = await page.evaluate(() => {
      const { checkResult, job, joinTexts, namesOf } = subject;
      const good = {
        done: 2,
        failure: "",
        data: joinTexts(["1", '"é"']),
        calls: [0, 1],
        ports: namesOf(["", "side"], String),
        states: joinTexts(["{}"]),
        timers: [0],
        logs: [{ level: "info", text: "" }],
      };
      const changes = {
        none: {},
        tooMany: { done: 3 },
        noProgress: { done: 0, data: joinTexts([]) },
        undone: { done: 1, failure: "failed" },
        disorder: { calls: [1, 0] },
        empty: { data: joinTexts(["1", ""]) },
        halves: { data: joinTexts(["[1", "2]"]) },
        lines: { data: joinTexts(["1", "[\n]"]) },
        mark: { data: joinTexts(["\ufeff1", "1"]) },
        deep: { data: joinTexts(["1", "[".repeat(501) + "]".repeat(501)]) },
        large: { data: joinTexts(["1", `"${"x".repeat(16 << 20)}"`]) },
        notUTF8: { data: { bytes: Uint8Array.of(49, 34, 255, 34), ends: Uint32Array.of(1, 4) } },
        port: { ports: namesOf(["", "p".repeat(257)], String) },
        state: { states: joinTexts(["{"]) },
        noState: { states: joinTexts([]) },
        timer: { timers: [0.5] },
        level: { logs: [{ level: "fatal", text: "" }] },
      };
      const two = job([{ key: "1" }, { key: "1" }]);
      return Object.keys(changes).filter((name) => checkResult(two, { ...good, ...changes[name] }));
    });
    assert.deepEqual(accepted, ["none"]);
  });
});

test("random values come back from JSON as they were", async () => {
  const seed = Number(process.env.SEED ?? 1);
  const wrong = await page.evaluate((seed) => {
    const below = subject.random(seed);
    const pick = (...options) => options[below(options.length)];
    const digits = () => Array.from({ length: 15 + below(4) }, () => 1 + below(9)).join("");
    const string = () =>
      Array.from({ length: below(5) }, () => pick('"', "\\", ":", "[", "é", "\ud800", digits())).join("");
    const many = (level) => Array.from({ length: below(4) }, () => value(level + 1));
    const value = (level) =>
      pick(
        string,
        () => pick(null, true, -0, 2 ** 53, Number(digits()), Number(`-0.${digits()}`), Number(`${digits()}e40`)),
        () => pick(1n, -1n) * (2n ** 53n + BigInt(pick(1, digits()))),
        () => (level < 4 ? many(level) : 0),
        () => (level < 4 ? Object.fromEntries(many(level).map((v) => [string(), v])) : 0),
      )();
    const show = (v) => JSON.stringify(v, (_, x) => (typeof x === "bigint" ? `${x}n` : Object.is(x, -0) ? "-0" : x));
    const values = Array.from({ length: 5000 }, () => value(0));
    return values.filter((v) => show(subject.parse(subject.stateJSON(v))) !== show(v)).map(show);
  }, seed);
  assert.deepEqual(wrong, [], `SEED=${seed}`);
});

test("a shape reads a record as JSON does, or leaves it", async () => {
  const seed = Number(process.env.SEED ?? 1);
  const { wrong, read } = await page.evaluate((seed) => {
    const below = subject.random(seed);
    const pick = (...options) => options[below(options.length)];
    const some = (most, characters) => Array.from({ length: below(most + 1) }, () => pick(...characters)).join("");
    const digits = (most) => `${below(10)}${some(most, "0123456789")}`;
    const value = () =>
      pick(
        () => `${pick("", "-")}${digits(pick(1, 17))}`,
        () => `${pick("", "-")}${digits(pick(0, 8))}.${digits(9)}`,
        () => `"${some(pick(3, 70), "abc,:{}0 \x7f")}"`,
        () => pick("true", "false", "null", "1e3", "[]", '"\\n"'),
      )();
    // Each value shows its name, its place, its type and its sign.
    const show = (o) =>
      Object.entries(o)
        .map(([k, v]) => `${k}=${typeof v} ${Object.is(v, -0) ? "-0" : v}`)
        .join();
    const got = { wrong: [], read: 0 };
    for (let shapes = 0; shapes < 200; shapes++) {
      const names = Array.from({ length: 1 + below(3) }, () => pick("a", "b", "7", "", "}", '\\"', "__proto__"));
      const record = (value) => `{${names.map((name) => `"${name}":${value()}`)}}`;
      const shape = subject.Shape.of(JSON.parse(record(() => 0)));
      for (let i = 0; shape && i < 200; i++) {
        const characters = [...record(value)];
        if (i % 2) characters.splice(below(characters.length + 1), below(2), some(1, '"\\,.-+0e} \n'));
        const text = characters.join("");
        const fast = shape.read(text, subject.bytes(`1${text}${pick("", '"}', "1}", text)}`), 1);
        if (!fast) continue;
        got.read++;
        try {
          if (show(fast) !== show(subject.parse(text))) got.wrong.push(text);
        } catch {
          got.wrong.push(text);
        }
      }
    }
    return got;
  }, seed);
  assert.deepEqual(wrong, [], `SEED=${seed}`);
  assert.ok(read > 1000, `only ${read} were read; SEED=${seed}`);
});

describe("limits", { concurrency: true }, () => {
  test("an endless loop fails just its record", async () => {
    const more = { skip: true, timeoutMs: 300, calls: ["1", "2", '"bad"', "3"] };
    const { out } = await run(script('export default (r) => { while (r === "bad"); return r }', more));
    expect(out, ["1", "2", 'errors: {"error":"operator op: op.ts:1:…timeout of 300ms…","record":"bad"}', "3"]);
  });

  const runaways = {
    "promise loop": "async () => { for (;;) await null }",
    wait: "() => void setInterval(() => {}, 1e6)",
    regex: String.raw`() => /^(a+)+\1$/.test("a".repeat(60) + "b")`,
  };
  for (const [name, code] of Object.entries(runaways)) {
    test(`so does a runaway ${name}`, async () => {
      const { failure } = await run(script(`export default ${code}`, { timeoutMs: 300, calls: ["1"] }));
      expect([failure], ["operator op: op.ts:1:…timeout of 300ms…(on record 1)"]);
    });
  }

  test("under on_error: fail, it fails after the records before it", async () => {
    const got = await run(
      script("export default (r) => { while (r > 1); return r }", { timeoutMs: 300, calls: [..."0123"] }),
    );
    expect([...got.out, got.failure], ["0", "1", "…timeout…(on record 2)"]);
  });

  test("a runaway source delivers its records and fails", async () => {
    const got = await run(
      script("export function start(ctx) { ctx.emit(0); for (;;); }", { source: true, skip: true, timeoutMs: 300 }),
    );
    expect([...got.out, got.failure], ["0", "operator op: op.ts:1:…timeout…(as a source)"]);
  });

  test("the timeout is for one record", async () => {
    const code = "export default () => new Promise((done) => setTimeout(done, 15))";
    const got = await run(script(code, { timeoutMs: 1200, calls: Array(100).fill("1") }));
    assert.deepEqual([got.failure, got.logs], ["", []]);
  });

  test("a script that cannot load says why", async () => {
    const failures = [
      [script("\nthrow new Error('early')"), /operator op: op.ts:2:\d+: Error: early \(while loading\)/],
      [script("export const x = 1"), /no default export/],
      [script("export default () => {}; export const timer = 1"), /"timer" must be a function/],
      [script("export default () => {}", { source: true }), /does not export start/],
      [script("for (;;);", { timeoutMs: 1 }), /past its timeout of 2s.*while loading/],
      [{ bundle: "//wlsp2p-bundle 2\n" }, /upgrade this peer/],
    ];
    await Promise.all(failures.map(([c, message]) => assert.rejects(run(c), message)));
  });
});

test("results and logs are bounded", async () => {
  const code = `const big = "x".repeat(7 << 20);
    export default (n, ctx) => { while (n > 0 && n--) ctx.emit(big); while (n++ < 0) console.log("é".repeat(3000)) }`;
  const got = await page.evaluate(async (c) => {
    const pool = await subject.engine().startPool(subject.config(c));
    const { done, failure, outputs } = await pool.run(subject.job([..."2210"]));
    const tooMuch = await pool.run(subject.job(["5"]));
    const { logs } = await pool.run(subject.job(["-5050"]));
    pool.close();
    return [
      `${done} ${outputs.length} ${failure}`,
      tooMuch.failure,
      `${logs.length} ${logs[0].text.length}`,
      logs[5000].text,
    ];
  }, script(code));
  expect(got, ["2 4 ", "…op.ts:2:…limit of 32 MB…(on record 5)", "5001 2049", "50 more log lines were dropped…"]);
});

test("an endless loop leaves the page and other scripts running, until its pool is closed", async () => {
  const got = await page.evaluate(
    async ([endless, echo]) => {
      const engine = subject.engine({ cores: 2 });
      const [stuck, fine] = await Promise.all([endless, echo].map((c) => engine.startPool(subject.config(c))));
      let settled = false;
      stuck.run(subject.job(["1"])).finally(() => (settled = true));
      const during = await subject.runJobs(fine, [..."123"], 1);
      engine.cores = 1;
      const waiting = subject.runJobs(fine, ["4"]);
      stuck.close();
      const out = [...during.out, ...(await waiting).out];
      fine.close();
      return { out, settled, frames: document.querySelectorAll("iframe").length };
    },
    [script("export default () => { for (;;); }"), script("export default (r) => r")],
  );
  assert.deepEqual(got, { out: [..."1234"], settled: false, frames: 0 });
});

/** The ids of this browser's processes that run pages and frames. */
async function renderers() {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  return processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
}

test("a frozen tab does not blame the script", async () => {
  // The freeze most likely falls within the first nap. The second gives ticks that were held back their chance.
  const code = `const nap = (ms) => new Promise((wake) => setTimeout(wake, ms));
    export default async function () {
      await nap(400);
      await nap(250);
      return "thawed";
    }`;
  await page.evaluate(
    async (c) => {
      window.pool = await subject.engine().startPool(subject.config(c));
    },
    script(code, { timeoutMs: 2000 }),
  );
  const ids = await renderers();
  await page.evaluate(async () => {
    window.outcome = subject.runJobs(pool, ["1"]).finally(() => pool.close());
    await subject.sleep(100);
  });
  const signal = (name) => {
    for (const id of ids) {
      try {
        process.kill(id, name);
      } catch {} // one that ran an earlier test's frame may have ended
    }
  };
  signal("SIGSTOP");
  await sleep(2500); // the pause is what is being tested
  signal("SIGCONT");
  const { out, failure } = await page.evaluate(() => outcome);
  assert.deepEqual([out, failure], [['"thawed"'], ""]);
});

/** Runs f in the page, whose timers of leastMs or more then take a tenth of their time. */
async function hurried(leastMs, f, argument) {
  await page.evaluate((leastMs) => {
    window.timers = { setTimeout, setInterval };
    for (const [name, set] of Object.entries(timers)) window[name] = (f, ms) => set(f, ms >= leastMs ? ms / 10 : ms);
  }, leastMs);
  try {
    return await page.evaluate(f, argument);
  } finally {
    await page.evaluate(() => void Object.assign(window, timers));
  }
}

test("a sandbox that does not start, or is lost, is replaced without a failure", async () => {
  const got = await hurried(
    1000,
    async (c) => {
      const starting = subject.engine().startPool(subject.config(c));
      document.querySelector("iframe").remove();
      const pool = await starting;
      document.querySelector("iframe").remove();
      const { out, failure } = await subject.runJobs(pool, [..."12"]);
      const { workers } = pool;
      pool.close();
      return { out, failure, workers };
    },
    script("export default (r) => r"),
  );
  assert.deepEqual(got, { out: [..."12"], failure: "", workers: 1 });
});

test("workers come and go, unless fixed", async () => {
  const got = await hurried(
    10_000, // an idle worker's time, and not the lookout's, which would take a starved one for lost
    async (c) => {
      const engine = subject.engine();
      const config = subject.config({ ...c, fixed: true });
      const fixed = await engine.startPool(config);
      const pool = await engine.startPool(subject.config(c));
      const counts = [pool.workers];
      // Kept at work, the first cannot expire before the second has started.
      while (pool.workers < 2) await Promise.all([..."123"].map((r) => pool.run(subject.job([r]))));
      counts.push(pool.workers);
      await subject.until(() => pool.workers === 0);
      counts.push(fixed.workers);
      config.workers = 1;
      await fixed.run(subject.job(["1"]));
      counts.push(fixed.workers);
      const { out } = await subject.runJobs(pool, ["4"]);
      pool.close();
      fixed.close();
      return { counts, out };
    },
    script("export default (r) => r", { workers: 2 }),
  );
  assert.deepEqual(got, { counts: [1, 2, 2, 1], out: ["4"] });
});

test("a job takes the first free worker, and does not wait for a new one", async () => {
  const out = await page.evaluate(
    async (c) => {
      const engine = subject.engine({ cores: 2 });
      const pool = await engine.startPool(subject.config(c));
      document.documentElement.append = () => {}; // no other sandbox ever starts
      const results = await Promise.all([..."123"].map((r) => subject.runJobs(pool, [r])));
      delete document.documentElement.append;
      pool.close();
      return results.flatMap(({ out }) => out);
    },
    script("export default (r) => r", { workers: 3 }),
  );
  assert.deepEqual(out, [..."123"]);
});

test("pools take turns at the cores, and a wait for one is not timed", async () => {
  const order = await page.evaluate(
    async (c) => {
      const engine = subject.engine({ cores: 0 });
      const pools = await Promise.all([c, c].map((c) => engine.startPool(subject.config(c))));
      const order = [];
      const jobs = ["1", "1", "1", "2", "2"].map(async (r) =>
        order.push(...(await subject.runJobs(pools[r - 1], [r])).out),
      );
      await subject.sleep(1500); // beyond the timeout
      order.push("cores");
      engine.cores = 1;
      await Promise.all(jobs);
      for (const pool of pools) pool.close();
      return order;
    },
    script("export default (r) => r", { timeoutMs: 1000 }),
  );
  assert.deepEqual(order, ["cores", ..."12121"]);
});

test("spreading a keyed job changes nothing", async () => {
  const code = `export default function (r, ctx) {
    for (const end = Date.now() + 2; Date.now() < end; );
    if (r < 0) throw new Error("bad");
    ctx.emit([ctx.key, (ctx.state = (ctx.state ?? 0) + r)]);
    return r % 3 ? r : null;
  }`;
  const { alone, spread, workers } = await page.evaluate(async (c) => {
    const calls = (bad) =>
      Array.from({ length: 40 }, (_, i) => ({
        key: `${(i * i) % 7}`,
        record: `${i === bad || i === bad + 1 ? -1 : i}`,
      }));
    const got = {};
    for (const [name, workers] of Object.entries({ alone: 1, spread: 3 })) {
      const pool = await subject.engine().startPool(subject.config({ ...c, workers }));
      while (pool.workers < workers) await subject.runJobs(pool, calls(-5)); // only a spread job asks for more
      got[name] = [];
      for (const bad of [-5, -5, 21]) got[name].push(await subject.runJobs(pool, calls(bad)));
      got.workers = pool.workers;
      pool.close();
    }
    return got;
  }, script(code));
  assert.equal(workers, 3);
  assert.deepEqual(spread, alone);
});

test("a slowed engine holds its core for longer, and scores lower", async () => {
  const { busyMs, score } = await page.evaluate(async (c) => {
    const engine = subject.engine({ slowdown: 10 });
    const pool = await engine.startPool(subject.config(c));
    await pool.run(subject.job(["1"]));
    pool.close();
    const slowest = subject.engine({ slowdown: 1e6 });
    const score = await slowest.speed();
    (await slowest.startPool(subject.config(c))).close(); // takes the sandbox that is left over
    return { busyMs: engine.busyMs, score };
  }, script("export default () => { for (const end = performance.now() + 10; performance.now() < end; ); }"));
  assert.ok(busyMs >= 99, `${busyMs}`);
  assert.ok(score > 0 && score < 0.01, `${score}`);
});

describe("sources, on a page that is not a secure context", async () => {
  const plain = await browser.newPage();
  await plain.goto("data:text/html,<body>");
  await plain.addScriptTag({ content: await (await fetch(`${page.url()}subject.js`)).text() });
  assert.equal(await plain.evaluate(() => isSecureContext), false);

  test("a source resumes exactly, and stays ended", async () => {
    const code = `export function start(ctx) {
      ctx.state ??= { n: 0, pad: "x".repeat(ctx.params) };
      for (;;) {
        ctx.emit(ctx.state.n++);
        if (ctx.state.n === 6000) ctx.end();
      }
    }`;
    for (const params of ["0", "5000"]) {
      const got = await plain.evaluate(
        async (c) => {
          const numbers = [];
          let [checkpoint, opened] = [new Uint8Array(), 0];
          for (let chunk = true; chunk; opened++) {
            const source = await subject.engine().startSource(subject.config(c));
            await source.open(checkpoint);
            chunk = await source.read(opened < 2 ? 1 : Infinity);
            numbers.push(...(chunk?.records.map((record) => Number(subject.line(record))) ?? []));
            checkpoint = chunk?.checkpoint ?? checkpoint;
            source.close();
          }
          return { numbers, checkpoint: subject.text(checkpoint) };
        },
        script(code, { params }),
      );
      assert.deepEqual(got.numbers, [...Array(6000).keys()]);
      expect([got.checkpoint], ['\x01\x01{"n":…,"pad":"…"}']);
    }
  });

  const drivers = { "plain loop": "for (;;) next()", interval: "setInterval(next)" };
  for (const [name, driver] of Object.entries(drivers)) {
    test(`a slow reader holds up a ${name}, which does not time out`, async () => {
      const code = `export function start(ctx) {
        let n = 0;
        const next = () => ctx.emit([n++, "x".repeat(1e5)]);
        ${driver};
      }`;
      const { early, numbers } = await plain.evaluate(
        async (c) => {
          const source = await subject.engine().startSource(subject.config(c));
          await source.open(new Uint8Array());
          const records = [...(await source.read(1)).records];
          await subject.sleep(1000); // the pause is what is being tested
          const resumed = Date.now();
          while (records.length < 150) records.push(...(await source.read(1)).records);
          source.close();
          const numbers = records.slice(0, 150).map((record) => JSON.parse(subject.line(record))[0]);
          return { early: records.filter((record) => record.time < resumed).length, numbers };
        },
        script(code, { timeoutMs: 500 }),
      );
      assert.ok(early <= 90, `${early} records were emitted ahead`);
      assert.deepEqual(numbers, [...Array(150).keys()]);
    });
  }
});
