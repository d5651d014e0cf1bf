// Where a tab starts: it reads its link, and then lends the device, shows a
// view, or says what is wrong with the link.

import { BadInvite, parseInvite } from "./net/mesh.ts";
import { reasonOf } from "./page/format.ts";
import { lend } from "./page/lend.ts";
import { readLink } from "./page/link.ts";
import { showBadLink, showFailure, showNoLink } from "./page/notice.ts";

async function start(): Promise<void> {
  const link = readLink(location);
  if (link.invite === "") return showNoLink();
  const invite = parseInvite(link.invite);
  if (invite.view === "") return lend(invite, link);
  const { watch } = await import("./view/page.ts"); // which volunteers need not download
  watch(invite, link);
}

// Another invite is another membership, and a reload is the surest end of the old one.
addEventListener("hashchange", () => location.reload());

start().catch((error) => (error instanceof BadInvite ? showBadLink(error.message) : showFailure(reasonOf(error))));
