# yaml-language-server: $schema=../../docs/topology.schema.json
name: late-flights
operators:
  flights:
    source: {type: file, path: flights.csv}
  late:
    from: flights
    script: late.js
    params: {minutes: 15}
  totals:
    from: late
    script: totals.js
    key: origin
  out:
    from: totals
    sink: {type: file, path: totals.jsonl}
