operators:
  flights: {source: {type: file, path: flights.jsonl}}
  means: {from: flights, script: keyed.js, key: id}
  out: {from: means, sink: {type: file, path: out.jsonl}}
