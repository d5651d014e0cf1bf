// The page of a link that only watches. It lends nothing.

import { type Invite, Mesh } from "../net/mesh.ts";
import { loadChoices, saveChoices } from "../page/choices.ts";
import { h, setTitle, showPage } from "../page/dom.ts";
import { type Link, version } from "../page/link.ts";
import { showEnded } from "../page/notice.ts";
import { followStanding, unreachable } from "../page/standing.ts";
import { Viewer } from "./viewer.ts";

export function watch(invite: Invite, link: Link): void {
  const choices = loadChoices(link);
  saveChoices(choices); // so that the name lasts
  const card = { name: choices.name, version: version(), cores: 0, speed: 0, capabilities: [], paused: false };
  const mesh = new Mesh({ invite, card, transports: link.transports });
  const viewer = new Viewer(mesh, invite.view);
  document.head.append(h("link", { rel: "stylesheet", href: "view.css" }));
  setTitle(invite.view);
  showPage("view", viewer.element);

  followStanding(mesh, (standing) => {
    if (standing.kind === "ended") {
      viewer.close();
      showEnded(standing.reason);
    } else {
      viewer.setOffline({ connecting: "Joining the mesh…", reconnecting: unreachable, linked: "" }[standing.kind]);
    }
  });
}
