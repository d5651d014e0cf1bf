# yaml-language-server: $schema=../../docs/topology.schema.json
# All bids.
name: nexmark-q0
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q0:
    query: STREAM * FROM bids
  out:
    from: q0
    sink: {type: stdout}
