// The latest picture, or the latest one for each key.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { type Display, Latest, type Shown } from "./display.ts";
import { field, text } from "./values.ts";

const maxPictures = 12;

/** Any other URL would tell a stranger who is watching, and SVG is a document. */
const raster = /^data:image\/(?:jpeg|png|gif|webp|avif|bmp);base64,/;

export class Pictures implements Display {
  readonly element = h("div", { class: "pictures" });
  readonly #pictures = new Latest<string>(maxPictures);
  readonly #field: string;
  #refused = false;

  constructor(private readonly view: View) {
    this.#field = view.y[0] ?? "image";
  }

  add({ fields }: Shown): void {
    const url = field(fields, this.#field);
    this.#refused = typeof url !== "string" || !raster.test(url);
    if (!this.#refused)
      this.#pictures.set(this.view.key ? text(field(fields, this.view.key) ?? null) : "", url as string);
  }

  draw(): string {
    const pictures = this.#pictures.byKey();
    const figures = resize(this.element, pictures.length, () => h("figure", {}, h("img"), h("figcaption")));
    for (const [i, [key, url]] of pictures.entries()) {
      const image = figures[i].children[0] as HTMLImageElement;
      if (image.getAttribute("src") !== url) image.src = url;
      image.alt = key ? `The latest picture of ${key}` : "The latest picture";
      setText(figures[i].children[1], key);
    }
    if (this.#refused)
      return `The latest record has no picture: “${this.#field}” must be a data: URL of a JPEG, PNG, GIF, WebP, AVIF or BMP image.`;
    return this.#pictures.overflowed ? `Only the ${maxPictures} pictures that changed last are shown.` : "";
  }
}
