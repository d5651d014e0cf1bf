// Numbers and errors, as the page words them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (n: number): string => (n < 10 ? tenths : whole).format(n);

export const count = (n: number, noun: string): string => `${number(n)} ${noun}${number(n) === "1" ? "" : "s"}`;

export const list = (parts: string[]): string => new Intl.ListFormat("en").format(parts);

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Makes a sentence of a message that may be written as Go writes errors. */
export const sentence = (text: string): string =>
  text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.!?]$/, "$&.");
