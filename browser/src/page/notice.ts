// The pages of a tab that is not in a mesh, each of which says why.

import { button, h, setTitle, showPage } from "./dom.ts";
import { sentence } from "./format.ts";

function showNotice(kind: string, title: string, ...rest: Node[]): void {
  const heading = h("h1", { tabindex: "-1" }, title);
  showPage("notice", h("section", { id: "notice", class: "card", "data-kind": kind }, heading, ...rest));
  setTitle(title);
  heading.focus(); // whatever had the focus is gone, and a screen reader starts here
}

const reason = (text: string) => h("p", { id: "reason", role: "alert" }, sentence(text));

const howToInvite = () =>
  h("p", { class: "hint" }, "Whoever runs the mesh can make a link with ", h("code", {}, "wlsp2p invite --url"), ".");

export function showNoLink(): void {
  const text =
    "A wlsp2p mesh is here, but this address has no invite in it. Open the whole link, with the part after the #, or scan its QR code.";
  showNotice("missing", "You need an invite", reason(text), howToInvite());
}

export function showBadLink(why: string): void {
  showNotice("bad", "Check the link", reason(why), howToInvite());
}

export function showEnded(why: string): void {
  showNotice("ended", "You need a new link", reason(why), howToInvite());
}

export function showFailure(why: string): void {
  const retry = button({ class: "primary" }, "Try again", () => location.reload());
  showNotice("failed", "This page could not start", reason(why), retry);
}

export function showLeft(rejoin: () => void): void {
  const text = "Nothing runs on this device any more, and its sensors are off. Thank you for lending it.";
  showNotice(
    "left",
    "You have left the mesh",
    reason(text),
    button({ id: "rejoin", class: "primary" }, "Join again", rejoin),
  );
}
