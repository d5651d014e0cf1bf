# yaml-language-server: $schema=../../docs/topology.schema.json
# How many bids each person made in each of their sessions, which end after 10 s without one.
name: nexmark-q11
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q11:
    query: |
      SELECT bidder, COUNT(*) AS bids, window_start, window_end FROM bids GROUP BY bidder WINDOW SESSION 10s
  out:
    from: q11
    sink: {type: stdout}
