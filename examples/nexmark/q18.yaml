# yaml-language-server: $schema=../../docs/topology.schema.json
# Each person's last bid on each auction.
name: nexmark-q18
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q18:
    query: |
      SELECT * FROM bids QUALIFY ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY time DESC) = 1
  out:
    from: q18
    sink: {type: stdout}
