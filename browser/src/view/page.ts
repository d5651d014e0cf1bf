// The page of a link that only watches. It lends nothing.

import type { MailService } from "../mail.ts";
import { type Invite, Mesh } from "../net/mesh.ts";
import { loadChoices, saveChoices } from "../page/choices.ts";
import { button, h, setText, setTitle, showPage } from "../page/dom.ts";
import { type Link, secureLink, version } from "../page/link.ts";
import { showEnded } from "../page/notice.ts";
import { Wakefulness } from "../page/power.ts";
import { followStanding, unreachable } from "../page/standing.ts";
import { Dashboard } from "./dashboard.ts";

const stayAwakeEveryMs = 2000;

export function watch(invite: Invite, link: Link): void {
  const choices = loadChoices(link);
  saveChoices(choices); // so that the name lasts
  const card = { name: choices.name, version: version(), cores: 0, speed: 0, capabilities: [], paused: false };
  const mesh = new Mesh({ invite, card, transports: link.transports });
  const { dashboard, close } = showDashboard(mesh, invite.view);
  followStanding(mesh, (standing) => {
    if (standing.kind === "ended") {
      close();
      showEnded(standing.reason);
    } else {
      dashboard.setOffline({ connecting: "Joining the mesh…", reconnecting: unreachable, linked: "" }[standing.kind]);
    }
  });
}

/** Gives a dashboard the whole screen, and keeps that on. */
export function showDashboard(mail: MailService, name: string) {
  const dashboard = new Dashboard(mail);
  let held = false;
  const hold = button({ id: "hold" }, "Pause", () => {
    held = !held;
    dashboard.hold(held);
    setText(hold, held ? "Resume" : "Pause");
  });
  const fill = button({ id: "fill" }, "Full screen", () => document.documentElement.requestFullscreen());
  const bar = h("div", { id: "view-bar" }, h("h1", {}, name), document.fullscreenEnabled && fill, hold);
  document.head.append(h("link", { rel: "stylesheet", href: "view.css" }));
  document.querySelector(".brand")?.after(bar);
  setTitle(name);
  showPage("view", dashboard.element);

  const wakefulness = new Wakefulness();
  const timer = setInterval(() => wakefulness.want(true), stayAwakeEveryMs);
  wakefulness.want(true);
  if (!isSecureContext) {
    const secure = secureLink();
    const way = secure ? h("a", { href: secure.href }, "Open it over HTTPS") : "Start the daemon with --https";
    document
      .querySelector("footer")
      ?.prepend(h("span", { id: "sleeps" }, "This screen may sleep. ", way, " to keep it on."));
  }
  const close = () => {
    clearInterval(timer);
    wakefulness.want(false);
    dashboard.close();
    bar.remove();
  };
  return { dashboard, close };
}
