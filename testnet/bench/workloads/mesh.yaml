operators:
  flights: {source: {type: file, path: flights.jsonl}}
  delayed: {from: flights, script: light.js, workers: 1, place: {allow: [d2]}}
  out: {from: delayed, sink: {type: file, path: out.jsonl}}
