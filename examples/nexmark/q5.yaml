# yaml-language-server: $schema=../../docs/topology.schema.json
# The auctions with the most bids in the last 10 s, every 2 s.
name: nexmark-q5
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q5:
    query: |
      SELECT auction, COUNT(*) AS bids, window_start FROM bids
      GROUP BY auction WINDOW SLIDING 10s EVERY 2s
      QUALIFY RANK() OVER (ORDER BY bids DESC) = 1
  out:
    from: q5
    sink: {type: stdout}
