// The latest picture, or the latest one for each key.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import type { Display } from "./display.ts";
import { type Group, latest } from "./rows.ts";
import { arrange } from "./tiles.ts";
import { field } from "./values.ts";

/** Any other URL would tell a stranger who is watching, and SVG is a document. */
const raster = /^data:image\/(?:jpeg|png|gif|webp|avif|bmp);base64,/;

export class Pictures implements Display {
  readonly element = h("div", { class: "tiles pictures" });
  readonly #field: string;

  constructor(view: View) {
    this.#field = view.y[0] ?? "image";
  }

  draw(groups: readonly Group[]): string {
    const pictures = groups.flatMap((group) => {
      const url = field(latest(group).fields, this.#field);
      return typeof url === "string" && raster.test(url) ? [{ url, key: group.label }] : [];
    });
    arrange(this.element, pictures.length, 4 / 3);
    const figures = resize(this.element, pictures.length, () => h("figure", {}, h("img"), h("figcaption")));
    for (const [i, { key, url }] of pictures.entries()) {
      const image = figures[i].children[0] as HTMLImageElement;
      if (image.getAttribute("src") !== url) image.src = url;
      image.alt = key ? `The latest picture of ${key}` : "The latest picture";
      setText(figures[i].children[1], key);
    }
    if (pictures.length === groups.length) return "";
    return `The latest record has no picture: “${this.#field}” must be a data: URL of a JPEG, PNG, GIF, WebP, AVIF or BMP image.`;
  }
}
