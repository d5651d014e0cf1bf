// The parts of the page that its tests drive, with a mesh of the tests' own making.

import { pack } from "../src/lane/records.ts";
import { sensorsCard } from "../src/page/sensors.ts";
import { Sensors } from "../src/sensor/sensors.ts";
import { showDashboard } from "../src/view/page.ts";
import { Sample } from "../src/wire/lane.ts";
import { Showing } from "../src/wire/tab.ts";

export { loadChoices, saveChoices } from "../src/page/choices.ts";
export { insecureCard } from "../src/page/insecure.ts";
export { readLink } from "../src/page/link.ts";
export { tidyName } from "../src/page/names.ts";
export { Feed } from "../src/sensor/feed.ts";
export { formatNumber } from "../src/view/format.ts";
export { align, chartOf } from "../src/view/series.ts";
export { parse, stringify } from "../src/view/values.ts";

const main = () => document.querySelector("main");

const frames = () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));

/** Puts a dashboard on the page, and returns the other end of its mail. */
export function startDashboard(name = "demo/out") {
  const sent = [];
  let receive;
  const mail = {
    daemon: "daemon",
    send: (sender, to, body) => sent.push({ sender, to, body }),
    onLetter(f) {
      receive = f;
      return () => {};
    },
  };
  showDashboard(mail, name);
  const deliver = (peer, to, body) => receive({ from: { peer, actor: "any" }, to, body });
  return {
    sent,
    show(views, { from = "daemon", incarnation = "first", trouble = "", source = "source" } = {}) {
      const usual = { operator: "out", keys: 1000, depth: 1, kept: true, sources: [{ peer: source }] };
      views = views.map((view) => ({ ...usual, ...view }));
      deliver(from, "views", Showing.create({ views, incarnation, trouble }));
    },
    /** Takes records as JSON texts, and waits until they are drawn. */
    sample(texts, { from = "source", to = "first/out", time = 1.7e12, step = 1, ...rest } = {}) {
      const data = (text) => new TextEncoder().encode(text);
      const items = texts.map((text, i) => ({
        data: data(text),
        offset: 0,
        time: time + i * step,
        port: "",
        meta: "",
      }));
      deliver(from, `views/${to}`, { ...Sample.create(rest), records: pack(items) });
      return frames();
    },
  };
}

export function startSensors() {
  const sensors = new Sensors(() => "phone");
  main().append(sensorsCard(sensors.all));
  return sensors;
}

export const decode = (chunk) => chunk.records.map(({ data }) => JSON.parse(new TextDecoder().decode(data)));
