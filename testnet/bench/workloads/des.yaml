operators:
  flights: {source: {type: file, path: flights.jsonl}}
  encrypted: {from: flights, script: des.mjs}
  out: {from: encrypted, sink: {type: file, path: out.jsonl}}
