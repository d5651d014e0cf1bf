# yaml-language-server: $schema=../../docs/topology.schema.json
# Each auction with its winning bid: the highest, and of those the first.
name: nexmark-q9
operators:
  auctions:
    source: {type: file, path: auctions.jsonl, time: {field: time}}
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q9:
    query: |
      SELECT a.*, b.bidder, b.price, b.time AS bid_time
      FROM bids b ASOF JOIN auctions a ON b.auction = a.id
      WHERE b.time <= a.expires
      QUALIFY ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.time) = 1
  out:
    from: q9
    sink: {type: stdout}
