# yaml-language-server: $schema=../../docs/topology.schema.json
# Each bid with a label from a table.
name: nexmark-q13
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  labels:
    source: {type: file, path: labels.jsonl, table: true}
  q13:
    query: |
      SELECT b.auction, b.bidder, b.price, b.time, l.label FROM bids b JOIN labels l ON b.auction % 1000 = l.key
  out:
    from: q13
    sink: {type: stdout}
