# The most used packages for dates, validation and parsing, in the versions that package.json has.

- name: Luxon
  tz: Europe/Zurich
  code: |
    import { DateTime } from "luxon";
    export default function (text) {
      const time = DateTime.fromISO(text);
      const there = time.setZone("America/New_York");
      return [time.zoneName, time.plus({ days: 1 }).toISO(), there.toFormat("ff ZZZZ"), there.setLocale("fr").toLocaleString(DateTime.DATE_HUGE), time.setLocale("de").monthLong];
    }
  calls: ['"2026-03-28T12:00"']
  out: ['["Europe/Zurich","2026-03-29T12:00:00.000+02:00","Mar 28, 2026, 7:00 AM EDT","samedi 28 mars 2026","März"]']

- name: Day.js, with its zones
  tz: Europe/Zurich
  code: |
    import dayjs from "dayjs";
    import timezone from "dayjs/plugin/timezone";
    import utc from "dayjs/plugin/utc";
    dayjs.extend(utc);
    dayjs.extend(timezone);
    export default (text) => [dayjs.tz.guess(), dayjs(text).format(), dayjs(text).tz("Asia/Tokyo").format(), dayjs.tz(text, "America/New_York")];
  calls: ['"2026-07-15 00:30"']
  out: ['["Europe/Zurich","2026-07-15T00:30:00+02:00","2026-07-15T07:30:00+09:00","2026-07-15T04:30:00.000Z"]']

- name: date-fns
  tz: Europe/Zurich
  code: |
    import { addDays } from "date-fns/addDays";
    import { format } from "date-fns/format";
    import { intlFormat } from "date-fns/intlFormat";
    import { parseISO } from "date-fns/parseISO";
    export default (text) => [format(addDays(parseISO(text), 1), "EEE d MMM HH:mm xxx"), intlFormat(parseISO(text), { locale: "de-DE" })];
  calls: ['"2026-10-24T12:00"']
  out: ['["Sun 25 Oct 12:00 +01:00","24.10.2026"]']

- name: Moment
  tz: America/New_York
  code: |
    import moment from "moment";
    export default (text) => [moment(text, "DD.MM.YYYY HH:mm").format(), moment(text, "DD.MM.YYYY").add(1, "day").diff(moment("2026-03-08"), "hours")];
  calls: ['"08.03.2026 12:00"']
  out: ['["2026-03-08T12:00:00-04:00",23]']

- name: zod
  code: |
    import { z } from "zod";
    const shape = z.object({ site: z.url(), mail: z.email(), at: z.iso.datetime(), n: z.coerce.number().int() });
    export default function (r) {
      const { data, error } = shape.safeParse(r);
      return data ?? error.issues.map((issue) => issue.path[0]);
    }
  calls:
    - '{"site":"https://example.com/a?b","mail":"a@example.com","at":"2026-03-15T08:00:00Z","n":"7"}'
    - '{"site":"example com","mail":"a@","at":"2026-02-30T08:00:00Z","n":7.5}'
  out:
    - '{"site":"https://example.com/a?b","mail":"a@example.com","at":"2026-03-15T08:00:00Z","n":7}'
    - '["site","mail","at","n"]'

- name: Ajv
  code: |
    import Ajv from "ajv";
    const valid = new Ajv({ allErrors: true }).compile({
      type: "object",
      required: ["id"],
      properties: { name: { type: "string", pattern: "^\\p{Lu}" }, n: { type: "integer", minimum: 1 } },
    });
    export default (r) => valid(r) || valid.errors.map((error) => error.keyword);
  calls: ['{"id":1,"name":"Émile"}', '{"name":"émile","n":0}']
  out: ["true", '["required","pattern","minimum"]']

- name: validator
  code: |
    import validator from "validator";
    export default (r) => ["isEmail", "isURL", "isIBAN", "isDate"].filter((check) => validator[check](r));
  calls: ['"a@example.com"', '"https://example.com/a"', '"CH9300762011623852957"', '"2026/02/28"', '"2026/02/30"']
  out: ['["isEmail"…]', '["isURL"]', '["isIBAN"]', '["isDate"]', "[]"]

- name: js-yaml
  code: |
    import { dump, load } from "js-yaml";
    export default (text) => [load(text), dump(load(text))];
  calls: ['"a: &x [1, 0x10, é]\nb: {c: ~}"']
  out: ['[{"a":[1,16,"é"],"b":{"c":null}},"a:\n  - 1\n  - 16\n  - é\nb:\n  c: null\n"]']

- name: qs
  code: |
    import qs from "qs";
    export default (text) => [qs.parse(text), qs.stringify(qs.parse(text))];
  calls: ['"a[b]=%C3%A9&c=1&c=x+y"']
  out: ['[{"a":{"b":"é"},"c":["1","x y"]},"a%5Bb%5D=%C3%A9&c%5B0%5D=1&c%5B1%5D=x%20y"]']

- name: fast-xml-parser
  code: |
    import { XMLParser } from "fast-xml-parser";
    export default (text) => new XMLParser({ ignoreAttributes: false }).parse(text);
  calls: ['"<r id=\"7\"><t>21.5</t><t>a &amp; b</t></r>"']
  out: ['{"r":{"t":[21.5,"a & b"],"@_id":"7"}}']
