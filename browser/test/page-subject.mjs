// The parts of the page that its tests drive, with a mesh of the tests' own making.

import { pack } from "../src/lane/records.ts";
import { sensorsCard } from "../src/page/sensors.ts";
import { Sensors } from "../src/sensor/sensors.ts";
import { Viewer } from "../src/view/viewer.ts";

export { loadChoices, saveChoices } from "../src/page/choices.ts";
export { insecureCard } from "../src/page/insecure.ts";
export { readLink } from "../src/page/link.ts";
export { tidyName } from "../src/page/names.ts";
export { Feed } from "../src/sensor/feed.ts";
export { Points } from "../src/view/series.ts";
export { parse, stringify } from "../src/view/values.ts";

const main = () => document.querySelector("main");

/** Puts a viewer on the page, and returns the other end of its mail. */
export function startViewer() {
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
  main().append(new Viewer(mail, "demo/out").element);
  const deliver = (peer, body) => receive({ from: { peer, actor: "any" }, to: "views", body });
  return {
    sent,
    show(view, { from = "daemon", trouble = "", sources = ["source"] } = {}) {
      view &&= { x: "", y: [], key: "", ...view };
      deliver(from, { $type: "wlsp2p.v1.Showing", name: "demo/out", view, trouble, sources });
    },
    /** Takes records as JSON texts, and waits until they are drawn. */
    sample(texts, { from = "source", skipped = 0 } = {}) {
      const item = (text, i) => ({
        data: new TextEncoder().encode(text),
        offset: 0,
        time: 1.7e12 + i,
        port: "",
        meta: "",
      });
      deliver(from, { $type: "wlsp2p.v1.Sample", records: pack(texts.map(item)), skipped });
      return new Promise(requestAnimationFrame);
    },
  };
}

export function startSensors() {
  const sensors = new Sensors(() => "phone");
  main().append(sensorsCard(sensors.all));
  return sensors;
}

export const decode = (chunk) => chunk.records.map(({ data }) => JSON.parse(new TextDecoder().decode(data)));
