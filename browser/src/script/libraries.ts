// Chooses the libraries that a bundle needs, as jsruntime/internal/library does.

import date from "inline:../../../jsruntime/internal/library/date.js";
import intl from "inline:../../../jsruntime/internal/library/intl.js";
import url from "inline:../../../jsruntime/internal/library/url.js";
import needs from "../../../jsruntime/internal/library/needs.json";
import { decode } from "./text.ts";

export function librariesFor(bundle: Uint8Array): string[] {
  const text = decode(bundle);
  const code = text.slice(0, text.lastIndexOf("//# sourceMappingURL="));
  return Object.entries({ date, intl, url })
    .filter(([name]) => new RegExp(needs[name as keyof typeof needs]).test(code))
    .map(([, library]) => library);
}
