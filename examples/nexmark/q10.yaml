# yaml-language-server: $schema=../../docs/topology.schema.json
# Each bid with the day and the minute that an archive would file it under.
name: nexmark-q10
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q10:
    query: |
      SELECT auction, bidder, price, time, note, DATE(time) AS day, STRFTIME('%H:%M', time) AS minute FROM bids
  out:
    from: q10
    sink: {type: stdout}
