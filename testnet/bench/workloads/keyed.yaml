operators:
  flights: {source: {type: file, path: flights.jsonl}}
  means: {from: flights, script: keyed.js, key: origin}
  out: {from: means, sink: {type: file, path: out.jsonl}}
