// The card on which a visitor names the device and says how much of it to lend.

import { type Choices, deviceCores } from "./choices.ts";
import { card, h, setText } from "./dom.ts";
import { tidyName } from "./names.ts";

interface Facts {
  /** The name as the mesh knows it. */
  name: string;
  battery: string;
  screen: string;
  links: string;
}

export function settingsCard(choices: Readonly<Choices>, choose: (change: Partial<Choices>) => void) {
  const name = h("input", {
    id: "name",
    value: choices.name,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    "aria-describedby": "known-as",
  });
  const knownAs = h("p", { id: "known-as", class: "hint", role: "status" });
  name.addEventListener("change", () => {
    name.value = tidyName(name.value) || choices.name;
    choose({ name: name.value });
  });

  const most = Math.max(deviceCores(), choices.cores);
  const cores = h("input", { id: "cores", type: "range", min: "1", max: `${most}`, value: `${choices.cores}` });
  const share = h("span", { id: "cores-lent", "aria-hidden": "true" });
  const showShare = () => {
    share.textContent = `${cores.value} of ${most}`;
    cores.setAttribute("aria-valuetext", share.textContent);
  };
  showShare();
  cores.disabled = most === 1;
  cores.addEventListener("input", showShare);
  cores.addEventListener("change", () => choose({ cores: cores.valueAsNumber }));

  const [battery, screen, links] = ["battery", "screen", "links"].map((id) => h("dd", { id }));
  const element = card(
    "device",
    "This device",
    h("div", { class: "field" }, h("label", { for: "name" }, "Name"), name, knownAs),
    h("div", { class: "field" }, h("label", { for: "cores" }, "Cores to lend"), share, cores),
    h("dl", {}, h("dt", {}, "Battery"), battery, h("dt", {}, "Screen"), screen, h("dt", {}, "Links"), links),
  );
  const show = (facts: Facts) => {
    setText(knownAs, facts.name === "" || facts.name === choices.name ? "" : `The mesh knows it as ${facts.name}.`);
    setText(battery, facts.battery);
    setText(screen, facts.screen);
    setText(links, facts.links);
  };
  return { element, show };
}
