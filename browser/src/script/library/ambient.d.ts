/** A library is the body of a function with this one parameter. */
declare const host: import("./host.ts").Host;

// cldr.mjs makes these two. They are JSON, so that only what a script uses is parsed.
declare module "cldr:zones" {
  export const zones: string;
  export const links: string;
  export const englishNames: string;
}
declare module "cldr:locales" {
  export const locales: Record<string, { parent?: string; changes?: string }>;
  export const currencyDigits: Record<string, number>;
}

declare module "whatwg-url" {
  export const URL: unknown;
  export const URLSearchParams: unknown;
}
