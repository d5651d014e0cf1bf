// URL and URLSearchParams. Node and browsers have their own, but disagree on which addresses are valid.

import { URL, URLSearchParams } from "whatwg-url";
import { define } from "./define.ts";

define(globalThis, { URL, URLSearchParams });
