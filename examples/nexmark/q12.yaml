# yaml-language-server: $schema=../../docs/topology.schema.json
# How many bids each person made in each 10 s of the clock.
# Without `time:`, a record's time is that of its arrival. `rate` replays a file as if it were live.
name: nexmark-q12
operators:
  bids:
    source: {type: file, path: bids.jsonl, rate: 10000000}
  q12:
    query: |
      SELECT bidder, COUNT(*) AS bids, window_start, window_end FROM bids GROUP BY bidder WINDOW TUMBLING 10s
  out:
    from: q12
    sink: {type: stdout}
