- name: local time is UTC by default
  code: |
    export default (t) => [new Date(t).getHours(), `${new Date(t)}`, new Date(t).toLocaleString(), Intl.DateTimeFormat().resolvedOptions().timeZone];
  calls: ["1784118600000"]
  out: ['[12,"Wed Jul 15 2026 12:30:00 GMT+0000 (Coordinated Universal Time)","7/15/2026, 12:30:00 PM","UTC"]']

- name: local time is that of the topology
  tz: Europe/Zurich
  code: |
    export default function (t) {
      const date = new Date(t);
      return [date.getHours(), date.getTimezoneOffset(), date.toTimeString(), date.toLocaleTimeString(), new Date(date.setHours(0))];
    }
  calls: ["1784118600000", "1767268800000"]
  out:
    - '[14,-120,"14:30:00 GMT+0200 (Central European Summer Time)","2:30:00 PM","2026-07-14T22:30:00.000Z"]'
    - '[13,-60,"13:00:00 GMT+0100 (Central European Standard Time)","1:00:00 PM","2025-12-31T23:00:00.000Z"]'

- name: a source has the zone too, from its top level on
  tz: Asia/Kathmandu
  source: true
  code: |
    const minutes = new Date(1e12).getTimezoneOffset();
    export const start = (ctx) => ctx.emit(minutes);
  out: ["-345"]

- name: a local time that occurs twice or never has the offset from before
  tz: America/New_York
  code: |
    export default (r) => new Date(...r);
  calls: ["[2026,2,8,2,30]", '["2026-11-01T01:30"]', '["Nov 1, 2026 2:30 AM"]', '["2026-11-01"]', '["1 Nov 2026 01:30 PST"]']
  out:
    - '"2026-03-08T07:30:00.000Z"'
    - '"2026-11-01T05:30:00.000Z"'
    - '"2026-11-01T07:30:00.000Z"'
    - '"2026-11-01T00:00:00.000Z"'
    - '"2026-11-01T09:30:00.000Z"'

- name: dates are still dates
  code: |
    class Day extends Date { hour() { return this.getHours(); } }
    export default function () {
      const day = new Day(1970, 0, 1, 5);
      return [day.hour(), day instanceof Date, structuredClone(day).constructor === Date, +new Date(day), typeof Date(), `${new Date("x")}`];
    }
  calls: ["1"]
  out: ['[5,true,true,18000000,"string","Invalid Date"]']

- name: dates in a locale and a zone
  code: |
    export default ([locale, options]) => new Date(1784118600000).toLocaleString(locale, options);
  calls:
    - '["en-GB",{"timeZone":"Asia/Tokyo"}]'
    - '["de-DE",{"timeZone":"Europe/Berlin","dateStyle":"full","timeStyle":"long"}]'
    - '["en-GB",{"timeZone":"Europe/Dublin","timeStyle":"full"}]'
    - '["en-US",{"timeZone":"Pacific/Auckland","hour12":false}]'
    - '["ko",{"timeStyle":"short"}]'
  out:
    - '"15/07/2026, 21:30:00"'
    - '"Mittwoch, 15. Juli 2026 um 14:30:00 MESZ"'
    - '"13:30:00 Irish Standard Time"'
    - '"7/16/2026, 00:30:00"'
    - '"오후 12:30"'

- name: Ireland kept summer time all through 1970, under no name
  code: |
    export default (t) => new Date(t).toLocaleTimeString("en-GB", { timeZone: "Europe/Dublin", timeStyle: "full" });
  calls: ["0"]
  out: ['"01:00:00 GMT+01:00"']

- name: numbers in a locale
  code: |
    export default ([n, ...how]) => n.toLocaleString(...how);
  calls: ["[1234.5]", '[1234.5,"de-DE"]', '[-1234567.891,"en-IN",{"style":"currency","currency":"INR"}]', '[9007199254740993,"de-CH"]', '[999999,"en",{"notation":"compact"}]']
  out: ['"1,234.5"', '"1.234,5"', '"-₹12,34,567.89"', "\"9'007'199'254'740'993\"", '"1M"']

- name: texts in order
  code: |
    export default (r) => ["z", "Ä", "a10", "a9", "B"].sort((a, b) => a.localeCompare(b, ...r)).join(" ");
  calls: ["[]", '["sv",{"numeric":true}]']
  out: ['"Ä a10 a9 B z"', '"a9 a10 B z Ä"']

- name: what Intl lacks throws on every engine
  skip: true
  code: |
    const tries = [
      () => (1).toLocaleString("ar-EG"),
      () => (1).toLocaleString("en", { style: "unit", unit: "meter" }),
      () => new Date(0).toLocaleString("en", { calendar: "hebrew" }),
      () => new Date(0).toLocaleString("en", { timeZone: "Mars/Olympus" }),
      () => new Intl.RelativeTimeFormat("de"),
      () => "東".localeCompare("西"),
    ];
    export default (i) => tries[i]();
  calls: ["0", "1", "2", "3", "4", "5"]
  out:
    - 'errors: {"error":"…op.ts:2:…RangeError: scripts do not support the locale \"ar-EG\"; docs/operators.md lists what they do…'
    - 'errors: …scripts do not support style: \"unit\", only \"decimal\", \"percent\", \"currency\"…'
    - 'errors: …scripts do not support calendar: \"hebrew\"…'
    - 'errors: …scripts do not support the time zone \"Mars/Olympus\"…'
    - "errors: …scripts do not support Intl.RelativeTimeFormat…"
    - 'errors: …scripts do not support comparing \"東\"…'

- name: URL and URLSearchParams
  code: |
    export default (r) => URL.canParse(r) && [new URL(r), Object.fromEntries(new URLSearchParams(new URL(r).search))];
  calls: ['"HTTPS://Bücher.example:443/a/../b c?q=x+%C3%A9"', '"http://a b/"']
  out: ['["https://xn--bcher-kva.example/b%20c?q=x+%C3%A9",{"q":"x é"}]', "false"]
