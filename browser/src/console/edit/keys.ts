// Turns what is typed into a connector's form into its settings.

import { parse } from "yaml";
import { reasonOf } from "../../page/format.ts";
import type { Connector, Key } from "../types.ts";

function settingOf({ name, type }: Key, text: string): unknown {
  const integer = (text: string) => (/^-?\d+$/.test(text) ? Number(text) : text); // the daemon judges anything else
  const oneOrList = (items: unknown[]) => (items.length === 1 ? items[0] : items);
  const items = text.split(/,(?![^{(]*[})])/).flatMap((item) => item.trim() || []);
  switch (type) {
    case "boolean":
      return text === "true";
    case "integer":
      return integer(text);
    case "texts":
      return oneOrList(items);
    case "integers":
      return oneOrList(items.map(integer));
    case "yaml":
      try {
        return parse(text, { prettyErrors: false });
      } catch (error) {
        throw new Error(`\`${name}\` is not YAML: ${reasonOf(error)}`);
      }
  }
  return text;
}

/** Leaves out the keys that were left empty, so that their defaults hold. */
export function settingsOf(connector: Connector, typed: Record<string, string>): object {
  const given = connector.keys.filter(({ name }) => typed[name]?.trim());
  // A space may be part of a password.
  const textOf = ({ name, type }: Key) => (type === "secret" ? typed[name] : typed[name].trim());
  return { type: connector.type, ...Object.fromEntries(given.map((key) => [key.name, settingOf(key, textOf(key))])) };
}
