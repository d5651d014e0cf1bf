// What pages.test.mjs runs in the page, which fetches each of its questions and posts the answer.

import { startDashboard } from "../page-subject.mjs";
import { runCase, until } from "../script-page.mjs";

const thrown = [];
addEventListener("error", ({ message }) => thrown.push(message));

const verbs = {
  runCase: (c) => runCase(c, [c.calls?.length, 1, 2]),

  /** Draws a view of each type from the same records, and returns what the selector of each finds. */
  async draw({ selectors, records }) {
    const mesh = startDashboard();
    const views = Object.keys(selectors).map((type) => ({ type, operator: type, key: "k", y: ["lat"] }));
    await until(() => getComputedStyle(document.querySelector("#board")).display === "flex");
    for (const { type } of views) {
      mesh.show(views);
      await mesh.sample(records, { to: `first/${type}`, number: 1 });
    }
    const found = (type) => [...document.querySelectorAll(`[data-type=${type}] ${selectors[type]}`)];
    const visible = (element) => element.getBoundingClientRect().height > 0;
    const texts = views.map(({ type }) => [
      type,
      found(type)
        .filter(visible)
        .map((element) => element.textContent),
    ]);
    return { ...Object.fromEntries(texts), thrown };
  },
};

async function serve() {
  for (let answer = null; ; ) {
    const [verb, argument] = await (await fetch("/next", { method: "POST", body: JSON.stringify(answer) })).json();
    answer = await verbs[verb](argument).then(
      (result) => ({ result }),
      (error) => ({ error: `${error}` }),
    );
  }
}

serve();
