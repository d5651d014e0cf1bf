# yaml-language-server: $schema=../../docs/topology.schema.json
# The highest bids of each 10 s window. If several tie, all are given.
name: nexmark-q7
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  highest:
    query: STREAM MAX(price) AS price, window_start FROM bids WINDOW TUMBLING 10s
  q7:
    query: |
      STREAM b.auction, b.bidder, b.price, b.time
      FROM bids b JOIN highest h ON b.price = h.price WITHIN 10s
      WHEN DATE_TRUNC('10s', b.time) = h.window_start
  out:
    from: q7
    sink: {type: stdout}
