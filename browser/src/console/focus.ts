// Keeps a keyboard's place. When the element that has the focus leaves the page, as a button does once
// it has done its work, browsers start again from the top.

/** From now on, the nearest part of the page that remains takes the focus of an element that goes. */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });
  new MutationObserver(() => {
    if (document.activeElement !== document.body || path[0]?.isConnected !== false) return;
    const heir = path.find((element) => element.isConnected && element !== document.body);
    if (heir && !heir.hasAttribute("tabindex")) heir.tabIndex = -1;
    heir?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
