// This folder holds the globals whose answers would otherwise depend on the peer: on its zone, its locale, or
// its engine's version. Every engine runs this same code in place of its own. generate.mjs makes a library of each of
// date.ts, intl.ts and url.ts, and a worker evaluates those that its bundle needs.

/** What a library needs of its engine. jsruntime/internal/sandbox has goja's, and ../runtime/host.ts the others'. */
export interface Host {
  /** The topology's time zone, as an IANA name. */
  readonly zone: string;
  /** How many milliseconds a zone's clocks are ahead of UTC at a time. */
  offset(zone: string, time: number): number;
  /** Whether a zone is on summer time. It is asked only of a zone that has a name at that time. */
  daylight(zone: string, time: number): boolean;
  /** Returns a function that orders two texts as -1, 0 or 1. */
  collator(locale: string, sensitivity: "base" | "accent" | "variant"): (a: string, b: string) => number;
}
