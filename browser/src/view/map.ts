// A marker where each key is, with a trail of where it has been. It frames them by itself.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { type Display, rem, roundUp, svg } from "./display.ts";
import { formatNumber } from "./format.ts";
import { Frame, near, type Place } from "./frame.ts";
import type { Group, Row } from "./rows.ts";
import { field, numeric } from "./values.ts";

const longitudes = ["longitude", "lon", "lng"];
const latitudes = ["latitude", "lat"];
/** The atlas is right to a few kilometres. Any closer, it would put a marker on the wrong side of a coast. */
const closestAtlasMetres = 100_000;

export class Markers implements Display {
  readonly #land = svg("path", { class: "land" });
  readonly #grid = svg("g", { class: "grid" });
  readonly #trails = svg("path", { class: "trail" });
  readonly #markers = h("ul", { class: "markers" });
  readonly #scale = h("p", { class: "scale" });
  readonly element = h(
    "div",
    { class: "map" },
    svg("svg", { class: "base", "aria-hidden": "true" }, this.#land, this.#grid),
    svg("svg", { "aria-hidden": "true" }, this.#trails),
    this.#markers,
    this.#scale,
  );

  #frame: Frame | undefined;

  constructor(private readonly view: View) {}

  draw(groups: readonly Group[]): string {
    const tracks = groups
      .map(({ label, rows }) => ({ label, places: rows.flatMap((row) => this.#place(row) ?? []) }))
      .filter(({ places }) => places.length > 0);
    const all = tracks.flatMap(({ places }) => places);
    if (all.length > 0) {
      const closest = Frame.around(all, this.element.clientWidth, this.element.clientHeight);
      if (!this.#frame?.serves(closest, all)) this.#drawBase(closest);
    }
    const frame = this.#frame as Frame; // there is one if there are tracks
    const trail = (places: Place[]) =>
      `M${places.map((place) => frame.locate(place).map((n) => n.toFixed(1))).join("L")}`;
    this.#trails.setAttribute("d", tracks.map(({ places }) => (places.length > 1 ? trail(places) : "")).join(""));
    this.#drawMarkers(tracks.map(({ label, places }) => ({ label, place: places[places.length - 1] })));
    if (tracks.length === groups.length) return "";
    const { x, y } = this.view;
    return `Some records have no position: “${y[0] ?? latitudes[0]}” and “${x || longitudes[0]}” must be numbers of degrees.`;
  }

  #place({ fields }: Row): Place | undefined {
    const { x, y } = this.view;
    const first = (names: string[]) => names.map((name) => numeric(field(fields, name))).find((n) => n !== undefined);
    const [longitude, latitude] = [first(x ? [x] : longitudes), first(y.length > 0 ? y : latitudes)];
    if (longitude === undefined || latitude === undefined) return undefined;
    return Math.abs(longitude) <= 360 && Math.abs(latitude) <= 90 ? { longitude, latitude } : undefined;
  }

  /** A name that would cover another is left to its marker's tooltip. */
  #drawMarkers(markers: { label: string; place: Place }[]): void {
    const [frame, em] = [this.#frame as Frame, 0.85 * rem()];
    const points = markers.map(({ place }) => frame.locate(place));
    const taken = points.map(([x, y]) => ({ from: x - em / 2, to: x + em / 2, y }));
    const items = resize(this.#markers, markers.length, () => h("li", {}, h("span"))) as HTMLElement[];
    for (const [i, { label, place }] of markers.entries()) {
      const [x, y] = points[i];
      const width = em * (1 + 0.65 * label.length);
      const sides = [
        { name: "", from: x + em / 2, to: x + width, y },
        { name: "left", from: x - width, to: x - em / 2, y },
      ];
      const side = sides.find(
        ({ from, to }) =>
          from >= 0 &&
          to <= frame.width &&
          !taken.some((box) => Math.abs(box.y - y) < em && box.from < to && from < box.to),
      );
      if (side) taken.push(side);
      setText(items[i].children[0], label);
      items[i].className = side?.name ?? "crowded";
      items[i].title = `${label} ${formatNumber(place.latitude, 5)}, ${formatNumber(place.longitude, 5)}`.trim();
      items[i].style.translate = `${x}px ${y}px`;
    }
  }

  #drawBase(frame: Frame): void {
    this.#frame = frame;
    this.#drawGrid(frame);
    const metres = roundUp(4 * rem() * frame.metresPerPixel);
    this.#scale.style.width = `${metres / frame.metresPerPixel}px`;
    setText(this.#scale, metres < 1000 ? `${formatNumber(metres)} m` : `${formatNumber(metres / 1000)} km`);

    const close = Math.max(frame.width, frame.height) * frame.metresPerPixel < closestAtlasMetres;
    this.element.classList.toggle("close", close);
    this.#land.removeAttribute("d");
    if (close) return;
    import("./atlas.ts").then(
      ({ countries }) => frame === this.#frame && this.#land.setAttribute("d", countries(frame)),
      () => this.element.classList.add("close"), // the daemon is away, and the grid will do
    );
  }

  #drawGrid(frame: Frame): void {
    const round = roundUp((6 * rem()) / frame.zoom);
    const step = round > 10 ? 30 * Math.ceil(round / 60) : round;
    const [from, to] = [frame.place(0, frame.height), frame.place(frame.width, 0)];
    const multiples = (least: number, most: number) =>
      Array.from({ length: Math.floor(most / step) - Math.floor(least / step) }, (_, i) => {
        return step * (Math.floor(least / step) + i + 1);
      });
    const degrees = (n: number, sides: string) =>
      `${formatNumber(Number(Math.abs(n).toFixed(6)))}°${n % 180 === 0 ? "" : sides[n < 0 ? 0 : 1]}`;
    const margin = 0.4 * rem();
    this.#grid.replaceChildren();
    for (const longitude of multiples(from.longitude, to.longitude)) {
      const x = frame.x(longitude);
      this.#grid.append(svg("path", { d: `M${x} 0V${frame.height}` }));
      if (x > frame.width - 4 * rem()) continue;
      this.#grid.append(svg("text", { x: x + margin, y: 2.5 * margin }, degrees(near(longitude, 0), "WE")));
    }
    for (const latitude of multiples(from.latitude, to.latitude)) {
      const [, y] = frame.locate({ longitude: 0, latitude });
      this.#grid.append(svg("path", { d: `M0 ${y}H${frame.width}` }));
      if (y > 2.5 * rem()) this.#grid.append(svg("text", { x: margin, y: y - margin }, degrees(latitude, "SN")));
    }
  }
}
