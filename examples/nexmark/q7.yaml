# yaml-language-server: $schema=../../docs/topology.schema.json
# The highest bids of each 10 s window. If several tie, all are given.
name: nexmark-q7
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q7:
    query: |
      SELECT auction, bidder, price, time FROM bids
      QUALIFY RANK() OVER (PARTITION BY DATE_TRUNC('10s', time) ORDER BY price DESC) = 1
  out:
    from: q7
    sink: {type: stdout}
