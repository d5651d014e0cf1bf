// How the page makes elements. Strings only ever become text nodes and
// attribute values, so nothing that a record or a peer says can be markup.

type Child = Node | string | false | undefined;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

export function button(attributes: Record<string, string>, label: string, pressed: () => void): HTMLButtonElement {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", pressed);
  return element;
}

/** A section that its heading names. */
export const card = (id: string, title: string, ...children: Child[]): HTMLElement =>
  h(
    "section",
    { id, class: "card", "aria-labelledby": `${id}-title` },
    h("h2", { id: `${id}-title` }, title),
    ...children,
  );

/** Leaves unchanged text alone, so that a selection lasts and a live region does not repeat itself. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Gives a parent exactly so many children, keeping those that it has. */
export function resize(parent: Element, count: number, make: () => Element): Element[] {
  while (parent.childElementCount > count) parent.lastElementChild?.remove();
  while (parent.childElementCount < count) parent.append(make());
  return [...parent.children];
}

export function setTitle(title: string): void {
  document.title = `${title} · wlsp2p`;
}

/** Replaces all that the page shows. The kind chooses its layout. */
export function showPage(kind: "lend" | "view" | "notice", ...children: Node[]): void {
  document.documentElement.dataset.page = kind;
  document.querySelector("main")?.replaceChildren(...children);
}
