import assert from "node:assert/strict";
import { test } from "node:test";
import { origin, visit } from "./page-site.mjs";

test("a link without a good invite says so, and a changed one is followed", async (t) => {
  const page = await visit(t, "/", { viewport: { width: 360, height: 640 } });
  await page.getByRole("heading", { name: "You need an invite" }).waitFor();
  await page.evaluate(() => {
    location.hash = `wls1${"A".repeat(300)}<img src=x>`;
  });
  await page.getByRole("heading", { name: "Check the link" }).waitFor();
  assert.match(await page.getByRole("alert").textContent(), /link|invite/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("choices last through a reload, and sensors stay with their link", async (t) => {
  const page = await visit(t, "/subject.html?name=given&cores=3#one");
  const load = () => page.evaluate(() => subject.loadChoices(subject.readLink(location)));
  const given = await load();
  assert.deepEqual(given, { name: "given", cores: 3, paused: false, left: false, sensors: [] });

  const change = { name: "mine", cores: 2, paused: true, sensors: ["camera"] };
  await page.evaluate(([given, change]) => subject.saveChoices(given, change), [given, change]);
  await page.reload();
  assert.deepEqual(await load(), { ...given, ...change });
  await page.goto(`${origin}/subject.html?cores=lots#two`);
  assert.deepEqual(await load(), { ...given, name: "mine", cores: 2 });

  await page.evaluate(() => localStorage.setItem("wlsp2p.choices", "{"));
  assert.match((await load()).name, /^[a-z]+-[a-z]+$/);
  const tidied = await page.evaluate(() => [" a\u00a0\tb\u202e\0 ", "€".repeat(30)].map(subject.tidyName));
  assert.deepEqual(tidied, ["a b", "€".repeat(21)]);
});

test("an insecure page offers the same link over HTTPS, or says how to get that", async (t) => {
  const page = await visit(t, "/subject.html?cores=1#invite");
  const show = (site) =>
    page.evaluate((site) => {
      for (const [name, content] of Object.entries(site)) {
        document.head.prepend(Object.assign(document.createElement("meta"), { name: `wlsp2p-${name}`, content }));
      }
      const card = subject.insecureCard({ name: "mine", cores: 2 });
      card.addEventListener("click", (event) => event.preventDefault());
      const href = card.querySelector("a")?.href;
      card.querySelector("a")?.click();
      return { href, followed: card.querySelector("a")?.href, text: card.textContent };
    }, site);
  assert.match((await show({})).text, /--https/);
  const own = await show({ https: ":8443", "self-signed": "true" });
  assert.equal(own.href, "https://127.0.0.1:8443/?cores=1#invite");
  assert.equal(own.followed, "https://127.0.0.1:8443/?cores=2&name=mine#invite");
  assert.match(own.text, /certificate/);
  const signed = await show({ https: "https://mesh.test", "self-signed": "false" });
  assert.equal(signed.href, "https://mesh.test/?cores=1#invite");
  assert.doesNotMatch(signed.text, /certificate/);
});
