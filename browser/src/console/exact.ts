// JSON whose numbers keep their digits, in the browsers that can do that.

const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** JSON.parse, except that a number which it would change becomes an object that JSON.stringify writes as it was. */
export const parseExactly = <T>(text: string): T =>
  JSON.parse(text, (_, value, { source }: { source?: string } = {}) =>
    rawJSON && source && typeof value === "number" && String(value) !== source ? rawJSON(source) : value,
  );
