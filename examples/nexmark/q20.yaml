# yaml-language-server: $schema=../../docs/topology.schema.json
# The bids on auctions in category 10, each with its auction.
name: nexmark-q20
operators:
  auctions:
    source: {type: file, path: auctions.jsonl, time: {field: time}}
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q20:
    query: |
      SELECT b.*, a.item, a.seller, a.reserve, a.expires
      FROM bids b ASOF JOIN auctions a ON b.auction = a.id AND a.category = 10
  out:
    from: q20
    sink: {type: stdout}
