// The card on which a visitor switches sensors on and off.

import type { Sensor } from "../sensor/sensor.ts";
import { button, card, h, setText } from "./dom.ts";

export function sensorsCard(sensors: readonly Sensor[]): HTMLElement {
  const intro = h(
    "p",
    { class: "hint" },
    "Off until you allow them. The mesh can then read them while this page is open.",
  );
  return card("sensors", "Sensors", intro, h("ul", {}, ...sensors.map(row)));
}

function row(sensor: Sensor): HTMLElement {
  const { kind, title, shares } = sensor.device;
  const id = `sensor-${kind}`;
  const status = h("span", { id: `${id}-status`, class: "hint", role: "status" });
  const toggle = button({ id, "aria-describedby": status.id }, "", () =>
    sensor.state === "off" ? sensor.allow() : sensor.switchOff(),
  );
  const element = h("li", {}, h("div", {}, h("b", {}, title), status), toggle);
  const show = () => {
    const [action, text] = {
      off: ["Allow", sensor.trouble || (sensor.wanted ? `The mesh is waiting for this. ${shares}` : shares)],
      asking: ["Cancel", "Waiting for your browser…"],
      ready: ["Turn off", "Allowed, and not being read"],
      reading: ["Turn off", "On: the mesh is reading it now"],
    }[sensor.state];
    element.dataset.state = toggle.dataset.state = sensor.trouble ? "trouble" : sensor.state;
    element.classList.toggle("wanted", sensor.wanted);
    toggle.classList.toggle("primary", sensor.wanted && sensor.state === "off");
    setText(status, text);
    setText(toggle, action);
    toggle.setAttribute("aria-label", `${action} ${title.toLowerCase()}`);
  };
  sensor.onChange(show);
  show();
  return element;
}
