// Numbers and times, as the console words them.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const time = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const dated = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const compact = (n: number): string => (n < 10 ? tenths.format(n) : short.format(Math.round(n)));

export const rate = (n: number): string => `${compact(n)}/s`;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const delay = (ms: number): string => (ms < 1000 ? `${compact(ms)} ms` : `${compact(ms / 1000)} s`);

export const clock = (at: number | string): string => time.format(new Date(at));

export const moment = (at: number | string): string => dated.format(new Date(at));

export const bytes = (n: number): string =>
  n < 1 << 20 ? `${compact(Math.ceil(n / 1024))} KB` : `${compact(n / (1 << 20))} MB`;

export const span = (seconds: number): string =>
  seconds < 90
    ? `${Math.ceil(seconds)} s`
    : seconds < 5400
      ? `${Math.round(seconds / 60)} min`
      : `${compact(seconds / 3600)} h`;
