// Reads the options of Intl's constructors.

export type Options = Readonly<Record<string, unknown>> | undefined;

export interface Part {
  type: string;
  value: string;
}

export const textOf = (parts: Part[]) => parts.map((part) => part.value).join("");

export function unsupported(what: string): never {
  throw new RangeError(`scripts do not support ${what}; docs/operators.md lists what they do`);
}

/** Returns an option that must be one of some values. */
export function choice<T extends string>(options: Options, name: string, values: readonly T[]): T | undefined {
  const given = options?.[name];
  if (given === undefined) return undefined;
  const value = `${given}` as T;
  if (values.includes(value)) return value;
  return unsupported(values.length > 0 ? `${name}: "${value}", only "${values.join('", "')}"` : `the option ${name}`);
}

export function integer(options: Options, name: string, min: number, max: number): number | undefined {
  if (options?.[name] === undefined) return undefined;
  const value = Number(options[name]);
  if (!(value >= min && value <= max)) throw new RangeError(`${name} must be from ${min} to ${max}`);
  return Math.floor(value);
}

/** Drops the properties that are undefined. */
export const compact = (object: object) =>
  Object.fromEntries(Object.entries(object).filter(([, v]) => v !== undefined));

const maxRemembered = 200;

/** Whether JSON tells all there is to know of some options. */
const isPlain = (options: Options) =>
  options === undefined ||
  (Object.getPrototypeOf(options) === Object.prototype &&
    Object.values(options).every(
      (v) => v !== null && typeof v !== "function" && (typeof v !== "number" || Number.isFinite(v)),
    ));

/** Keeps what make returns, since scripts and packages ask for the same formatter for each record. */
export function remembering<Locales, T>(make: (locales: Locales, options: Options) => T) {
  const made = new Map<string, T>();
  return (locales: Locales, options: Options): T => {
    if (!isPlain(options)) return make(locales, options);
    const key = JSON.stringify({ locales, options });
    let value = made.get(key);
    if (value === undefined) {
      value = make(locales, options);
      if (made.size === maxRemembered) made.clear();
      made.set(key, value);
    }
    return value;
  };
}
