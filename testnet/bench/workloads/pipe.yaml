operators:
  flights: {source: {type: file, path: flights.jsonl}}
  delayed: {from: flights, script: light.js}
  out: {from: delayed, sink: {type: stdout}}
