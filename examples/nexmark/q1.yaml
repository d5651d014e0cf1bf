# yaml-language-server: $schema=../../docs/topology.schema.json
# Each bid, with its price converted from dollars to euros.
name: nexmark-q1
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q1:
    query: STREAM auction, bidder, price * 0.908 AS price, time FROM bids
  out:
    from: q1
    sink: {type: stdout}
