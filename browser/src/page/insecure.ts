// What a page on plain HTTP cannot do, and the way to one that can.

import type { Choices } from "./choices.ts";
import { card, h } from "./dom.ts";
import { secureLink } from "./link.ts";

export function insecureCard(choices: Readonly<Choices>): HTMLElement {
  const secure = secureLink();
  const why = h(
    "p",
    {},
    "Lending works as it is. But this page came over plain HTTP, so your browser will not let it read the battery, use sensors or keep the screen awake.",
  );
  const title = "Battery, sensors and staying awake";
  if (!secure) {
    const how = [
      "Whoever runs the mesh can turn HTTPS on by starting its daemon with ",
      h("code", {}, "--https 0.0.0.0:8443"),
      ".",
    ];
    return card("insecure", title, why, h("p", { class: "hint" }, ...how));
  }
  const warning =
    "Your browser will warn you about the certificate, because the mesh made its own. If you trust this network, choose Advanced or Show Details, and go on.";
  const link = h("a", { id: "secure-link", class: "button", href: secure.href }, "Open over HTTPS");
  // That address has storage of its own, so the choices made by then go along in the link.
  link.addEventListener("click", () => {
    const query = new URLSearchParams(link.search);
    query.set("name", choices.name);
    query.set("cores", `${choices.cores}`);
    link.search = `${query}`;
  });
  return card("insecure", title, why, link, secure.selfSigned && h("p", { class: "hint" }, warning));
}
