# yaml-language-server: $schema=../../docs/topology.schema.json
# The bids on auctions whose id is divisible by 123.
name: nexmark-q2
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q2:
    query: STREAM auction, price FROM bids WHEN auction % 123 = 0
  out:
    from: q2
    sink: {type: stdout}
