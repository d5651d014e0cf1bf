// The volunteer's page.

import type { Invite } from "../net/mesh.ts";
import { Activity } from "./activity.ts";
import { type Choices, loadChoices, saveChoices } from "./choices.ts";
import { button, h, setText, setTitle, showPage } from "./dom.ts";
import { list, sentence } from "./format.ts";
import { insecureCard } from "./insecure.ts";
import type { Link } from "./link.ts";
import { showEnded, showLeft } from "./notice.ts";
import { describeBattery } from "./power.ts";
import { sensorsCard } from "./sensors.ts";
import { settingsCard } from "./settings.ts";
import { describeLinks, followStanding, unreachable } from "./standing.ts";
import { Volunteer } from "./volunteer.ts";

const refreshMs = 500;
/** How long a first connection may take before the page says that something is wrong. */
const patienceMs = 8000;

const meaning =
  "Lending lets the mesh run its scripts here, in a sandbox that cannot reach your files or the network. Closing this page ends it.";

export function lend(invite: Invite, link: Link): void {
  const choices = loadChoices(link);
  if (choices.left) {
    showLeft(() => rejoin(choices));
    return;
  }
  const volunteer = new Volunteer(invite, link, choices);
  const choose = (change: Partial<Choices>) => {
    volunteer.choose(change);
    show();
  };

  const heading = h("h1", { id: "state" });
  const detail = h("p", { id: "detail" });
  const activity = new Activity();
  const settings = settingsCard(choices, choose);
  const pause = button({ id: "pause", class: "primary" }, "", () => choose({ paused: !choices.paused }));
  const leave = button({ id: "leave" }, "Leave", () => {
    clearInterval(timer);
    const gone = volunteer.leave();
    showLeft(() => gone.finally(() => rejoin(choices)));
  });
  const work = h(
    "section",
    { id: "work", class: "card", "aria-labelledby": "state" },
    h("div", { "aria-live": "polite" }, heading, detail),
    activity.element,
    h("div", { class: "actions" }, pause, leave),
    h("p", { id: "meaning", class: "hint" }, meaning),
  );
  showPage(
    "lend",
    work,
    settings.element,
    isSecureContext ? sensorsCard(volunteer.sensors.all) : insecureCard(choices),
  );

  function show(): void {
    const { mesh, battery, wakefulness } = volunteer;
    const [state, title, text] = describe(volunteer);
    work.dataset.state = state;
    setTitle(title);
    setText(heading, title);
    setText(detail, text);
    setText(pause, choices.paused ? "Resume" : "Pause");
    settings.show({
      name: mesh.standing.kind === "linked" ? mesh.name : "",
      battery: describeBattery(battery),
      screen: wakefulness.describe(),
      links: describeLinks(mesh.standing),
    });
  }

  activity.show([]);
  const timer = setInterval(() => {
    volunteer.report();
    activity.show(volunteer.host.running());
    show();
  }, refreshMs);

  followStanding(volunteer.mesh, (standing) => {
    if (choices.left) return;
    if (standing.kind !== "ended") return show();
    clearInterval(timer);
    volunteer.stop();
    showEnded(standing.reason);
  });
}

function rejoin(choices: Choices): void {
  saveChoices(choices, { left: false });
  location.reload();
}

function describe({ mesh, host, choices, sensors, unfit }: Volunteer): [state: string, title: string, detail: string] {
  const busy = host.running().length > 0;
  if (choices.paused) {
    return [
      "paused",
      "Paused",
      busy ? "Its work is moving to other devices." : "This device lends nothing until you resume.",
    ];
  }
  if (mesh.standing.kind === "connecting") {
    return ["connecting", "Joining the mesh", performance.now() < patienceMs ? "This takes a moment." : unreachable];
  }
  if (mesh.standing.kind !== "linked") return ["connecting", "Out of touch", unreachable];
  const read = sensors.all.filter(({ state }) => state === "reading").map(({ device }) => device.title.toLowerCase());
  if (read.length > 0) return ["working", "Working", `The mesh is reading this device's ${list(read)}.`];
  const wanted = sensors.all.filter(({ wanted }) => wanted).map(({ device }) => device.title.toLowerCase());
  if (wanted.length > 0) {
    const how = isSecureContext
      ? "Allow it under Sensors, if you are willing."
      : "That needs this page over HTTPS: see below.";
    return ["wanted", "A sensor is needed", `The mesh is waiting for a device's ${list(wanted)}. ${how}`];
  }
  if (busy) return ["working", "Working", "Thank you. Keep this page open to go on lending."];
  if (unfit) return ["unfit", "This browser cannot run scripts", sentence(unfit)];
  return ["idle", "Ready for work", "The mesh has nothing for this device yet. Work starts by itself."];
}
