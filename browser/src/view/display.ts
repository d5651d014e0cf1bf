// What the types of view have in common.

import type { Pager } from "./pager.ts";
import type { Group } from "./rows.ts";

export interface Display {
  /** It is given a size, and fills it. */
  readonly element: HTMLElement;
  /** Shows the rows of some keys, in order, and returns a remark on what could not be shown, if any. */
  draw(groups: readonly Group[], pager: Pager): string;
  close?(): void;
}

/** The size of the page's text in pixels, which grows with the screen. */
export const rem = (): number => Number.parseFloat(getComputedStyle(document.documentElement).fontSize);

export const clamp = (least: number, n: number, most: number): number => Math.max(least, Math.min(n, most));

/** The least of 1, 2 or 5 times a power of ten that is not below n. */
export function roundUp(n: number): number {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * ([1, 2, 5].find((step) => step * power >= n) ?? 10);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | number> = {},
  ...children: (Node | string)[]
): SVGElementTagNameMap[Tag] {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}
