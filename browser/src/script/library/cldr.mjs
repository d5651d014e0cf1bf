// Takes what the libraries use from the Unicode CLDR and the IANA zone database. zones.ts and intl/locale.ts describe the results.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const supplemental = (name) => require(`cldr-core/supplemental/${name}.json`).supplemental[name];
const main = (kind, tag, name) => require(`cldr-${kind}-full/main/${tag}/${name}.json`).main[tag][kind];

/** A language comes before its regions, and stands for its most populous one too: de is also de-DE. */
const tags =
  `en en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA cs da de de-AT de-CH el es es-AR es-MX es-US fi fr fr-BE
  fr-CA hi hu id it it-CH ja ko nb nl nl-BE pl pt pt-PT ro ru sk sv tr uk vi zh`.split(/\s+/);

const regionOf = (tag) => tag.split("-")[1] ?? supplemental("likelySubtags")[tag].split("-")[2];

/** Makes an object of the entries that change returns. */
const collect = (object, change) =>
  Object.fromEntries(
    Object.entries(object ?? {})
      .map(([key, value]) => change(key, value))
      .filter(Boolean),
  );

/** Turns { Europe: { Zurich: leaf } } into { "Europe/Zurich": leaf }. */
const flatten = (tree, prefix = "") =>
  Object.entries(tree ?? {}).reduce((flat, [key, node]) => {
    const isLeaf = Array.isArray(node) || node._type;
    return Object.assign(flat, isLeaf ? { [prefix + key]: node } : flatten(node, `${prefix}${key}/`));
  }, {});

function zoneNames(tag, width) {
  const { zone, metazone } = main("dates", tag, "timeZoneNames").timeZoneNames;
  return collect({ ...metazone, ...flatten(zone) }, (id, { [width]: names }) => {
    const pair = [names?.standard, names?.daylight].map((name) => (name === "∅∅∅" ? undefined : name));
    return pair.some(Boolean) && [id === "Etc/UTC" ? "UTC" : id, pair];
  });
}

function erasOf(english, uses = []) {
  const minuteOf = (text) => (text ? Date.parse(`${text.replace(" ", "T")}Z`) / 60_000 : 0);
  return uses.flatMap(({ usesMetazone: { _mzone, _from, _to, _dstOffset } }, i) => {
    // Hosts tell summer time by its English name, so a metazone that has none is as good as none.
    const era = [minuteOf(_from), english[_mzone] ? _mzone : "", ...(_dstOffset ? [Number(_dstOffset)] : [])];
    return _to && _to !== uses[i + 1]?.usesMetazone._from ? [era, [minuteOf(_to), ""]] : [era];
  });
}

export function zones() {
  const english = zoneNames("en", "long");
  const uses = flatten(supplemental("metaZones").metazoneInfo.timezone);
  const { utc, gmt, unk, ...others } = require("cldr-bcp47/bcp47/timezone.json").keyword.u.tz;
  const all = [{ _alias: `UTC ${utc._alias} ${gmt._alias}` }, ...Object.values(others)]
    .flatMap(({ _alias }) => (_alias ? [_alias.split(" ")] : []))
    .map((aliases) => [aliases, erasOf(english, uses[aliases[0]])]);
  const links = collect(require("tzdata").zones, (name, to) => typeof to === "string" && name !== "UTC" && [name, to]);
  return {
    zones: JSON.stringify(all),
    links: JSON.stringify(links),
    englishNames: JSON.stringify(english),
  };
}

/** A locale's own patterns come before those that it inherits, since ties go to the first. */
function available(tag) {
  const patternsOf = (tag) => main("dates", tag, "ca-gregorian").calendars.gregorian.dateTimeFormats.availableFormats;
  const parent = supplemental("parentLocales").parentLocale[tag] ?? (tag.includes("-") ? tag.split("-")[0] : "und");
  const inherited = tag === "und" ? [] : available(parent);
  const keys = Object.keys(patternsOf(tag)).filter((key) => /^[GyMEcdhHmsv]+$/.test(key));
  const own = keys.filter((key) => tag === "und" || patternsOf(tag)[key] !== patternsOf(parent)[key]).sort();
  return [...new Set([...own, ...inherited.map(([key]) => key)])].map((key) => [key, patternsOf(tag)[key]]);
}

function dates(tag) {
  const calendar = main("dates", tag, "ca-gregorian").calendars.gregorian;
  const { months, days, dayPeriods, eras, dateTimeFormats } = calendar;
  const { gmtFormat, hourFormat } = main("dates", tag, "timeZoneNames").timeZoneNames;
  const widths = (letter, { abbreviated, wide, narrow }, list = Object.values) =>
    Object.fromEntries([abbreviated, wide, narrow].map((names, i) => [letter.repeat(3 + i), list(names)]));
  const styles = ({ full, long, medium, short }) => ({ full, long, medium, short });
  const { Era: G, Year: y, "Day-Of-Week": E, Timezone: z } = dateTimeFormats.appendItems;
  const clocks = supplemental("timeData");
  const clock = clocks[`${tag.split("-")[0]}-${regionOf(tag)}`] ?? clocks[regionOf(tag)];
  const data = {
    names: {
      ...widths("M", months.format),
      ...widths("L", months["stand-alone"]),
      ...widths("E", days.format),
      ...widths("c", days["stand-alone"]),
      ...widths("G", { abbreviated: eras.eraAbbr, wide: eras.eraNames, narrow: eras.eraNarrow }, (e) => [e[0], e[1]]),
      aaa: [dayPeriods.format.abbreviated.am, dayPeriods.format.abbreviated.pm],
    },
    date: styles(calendar.dateFormats),
    time: styles(calendar.timeFormats),
    both: styles(calendar["dateTimeFormats-atTime"].standard),
    available: available(tag),
    append: { G, y, E, z },
    hourCycle: clock._preferred === "h" ? "h12" : "h23",
    offset: [gmtFormat, hourFormat],
    shortZones: zoneNames(tag, "short"),
    longZones: tag.startsWith("en") ? zoneNames(tag, "long") : undefined,
  };
  // V8 puts a plain space before AM and PM, since too many programs expected one.
  return JSON.parse(JSON.stringify(data).replaceAll("\u202f", " "));
}

function numbers(tag) {
  const all = main("numbers", tag, "numbers");
  const latin = (name) => all[`${name}-numberSystem-latn`];
  const { decimal, group, currencyDecimal, currencyGroup, percentSign, plusSign, minusSign, infinity, nan } =
    latin("symbols");
  const short = Object.entries(latin("decimalFormats").short.decimalFormat);
  const steps = [];
  for (const [key, pattern] of short) {
    const step = key.indexOf("-") - "1000".length; // of a key such as 10000-count-one
    steps[step] = (steps[step] ?? new Set()).add(pattern);
  }
  return {
    symbols: { decimal, group, currencyDecimal, currencyGroup, percentSign, plusSign, minusSign, infinity, nan },
    patterns: {
      decimal: latin("decimalFormats").standard,
      percent: latin("percentFormats").standard,
      currency: latin("currencyFormats").standard,
      accounting: latin("currencyFormats").accounting,
    },
    compact: steps.map((patterns) => (patterns.size === 1 ? [...patterns][0] : null)),
    minimumGrouping: Number(all.minimumGroupingDigits),
    currencies: collect(main("numbers", tag, "currencies").currencies, (code, currency) => {
      const { symbol, "symbol-alt-narrow": narrowSymbol, pattern, decimal, group } = currency;
      const own = { symbol: symbol === code ? undefined : symbol, narrowSymbol, pattern, decimal, group };
      return Object.values(own).some(Boolean) && [code, own];
    }),
  };
}

const isTree = (value) => value?.constructor === Object;

/** What `patch` in intl/locale.ts needs to make wanted of base. */
function changes(base, wanted) {
  if (!isTree(base) || !isTree(wanted)) return wanted ?? null;
  return collect({ ...base, ...wanted }, (key) => {
    const differs = JSON.stringify(base[key]) !== JSON.stringify(wanted[key]);
    return differs && [key, changes(base[key], wanted[key])];
  });
}

/** Each locale is stored as its changes to the earlier one that it is most like. */
export function locales() {
  const [data, stored] = [new Map(), {}];
  for (const tag of tags) {
    const own = { dates: dates(tag), numbers: numbers(tag) };
    const ways = [[], ...data].map(([parent, base]) => ({ parent, changes: JSON.stringify(changes(base, own)) }));
    stored[tag] = ways.reduce((best, way) => (way.changes.length < best.changes.length ? way : best));
    stored[`${tag.split("-")[0]}-${regionOf(tag)}`] ??= { parent: tag };
    data.set(tag, own);
  }
  const { fractions } = supplemental("currencyData");
  const currencyDigits = collect(fractions, (code, { _digits }) => _digits !== "2" && [code, Number(_digits)]);
  return { locales: stored, currencyDigits };
}
