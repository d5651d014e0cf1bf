// The page's side of lanes-host.test.mjs. It plays the mail service, the engine,
// a sensor and a daemon, for the topology in -> map -> out.

import { Host } from "../src/host/host.ts";
import { pack } from "../src/lane/records.ts";
import { encode } from "../src/lane/text.ts";
import { fromDaemons, fromTabs } from "../src/mail.ts";
import { Stage_Kind as Kind } from "../src/wire/tab.ts";

export { unpack } from "../src/lane/records.ts";

const isA = (name) => (message) => message.$type === `wlsp2p.v1.${name}`;
const item = (json, offset) => ({ data: encode(json), offset, time: 0, port: "", meta: "" });
const listing = (fields) => ({ name: "t", incarnation: "x", life: 1, term: 1, revision: 1, ...fields });

const hops = [
  { stage: "map", input: "in", parent: -1, end: 2 },
  { stage: "out", input: "map", parent: 0, end: 2 },
];
const stages = [
  { name: "in", kind: Kind.SOURCE, partitions: 1, hops, sensor: { kind: "motion" } },
  { name: "map", kind: Kind.STATELESS, script: {} },
  { name: "out", kind: Kind.SINK, partitions: 1 },
];

export class Rig {
  id = "tab";
  startedMs = 7;
  daemon = "daemon";
  /** Pools and sensors. */
  open = 0;
  jobs = 0;
  broken = false;
  #sent = [];
  #awaited;

  constructor({ answers = true } = {}) {
    this.answers = answers;
    this.host = new Host(this, this, () => this.#sensor());
  }

  onLetter(receive) {
    this.receive = receive;
    return () => {};
  }

  onRunEnd(ended) {
    this.ended = ended;
    return () => {};
  }

  endRun() {
    this.startedMs++;
    this.ended();
  }

  send(sender, to, body) {
    this.#sent.push({ to, body });
    this.#awaited?.({ to, body });
    const answer = (name, fields) => this.answers && queueMicrotask(() => this.deliver(sender, name, fields));
    if (isA("Load")(body)) answer("Page", { ticket: body.ticket });
    if (isA("Claim")(body)) answer("Grant", { units: [{ name: "in/0", eager: true }] });
  }

  async startPool(config) {
    this.config = config;
    this.open++;
    const run = async ({ calls }) => {
      this.jobs++;
      if (this.broken) throw new Error("operator map broke");
      const outputs = calls.map(({ data }, call) => ({ call, port: "", data }));
      return { done: calls.length, failure: "", outputs, keys: [], logs: [] };
    };
    return { workers: 2, run, close: () => this.open-- };
  }

  #sensor() {
    this.open++;
    const chunks = [{ records: [item("1", 0)], checkpoint: encode(""), logs: [] }];
    const read = async () => chunks.pop() ?? new Promise(() => {});
    return { open: async (checkpoint) => checkpoint, read, close: () => this.open-- };
  }

  deliver(to, name, fields, peer = "daemon") {
    const body = [...fromDaemons, ...fromTabs].find(isA(name)).create(fields);
    this.receive({ from: { peer, actor: "" }, to, body });
  }

  /** The fields are a TabAssign's and its listing's. */
  assign({ startedMs = this.startedMs, workers = 2, ...fields } = {}) {
    const instances = [
      { id: 1, stage: "in", peer: "tab", peerStartedMs: startedMs, partitions: [0], workers: 1 },
      { id: 2, stage: "map", peer: "tab", peerStartedMs: startedMs, workers },
      { id: 3, stage: "out", peer: "daemon", partitions: [0] },
    ];
    this.deliver("peer", "TabAssign", { listing: listing(fields), round: 1, stages, instances, ...fields });
  }

  dismiss(fields) {
    this.deliver("peer", "Dismiss", { listing: listing(fields) });
  }

  records(json, offset) {
    return pack([item(json, offset)]);
  }

  all(name) {
    return this.#sent.filter(({ body }) => isA(name)(body));
  }

  /** Waits for the next such message that the tab sends. */
  next(name, match = () => true) {
    return new Promise((resolve) => {
      this.#awaited = (mail) => isA(name)(mail.body) && match(mail.body) && resolve(mail);
    });
  }
}
