# yaml-language-server: $schema=../../docs/topology.schema.json
# Bids with the three folders of their URL.
name: nexmark-q22
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q22:
    query: |
      SELECT auction, bidder, price, channel, SPLIT_PART(url, '/', 4) AS dir1, SPLIT_PART(url, '/', 5) AS dir2, SPLIT_PART(url, '/', 6) AS dir3 FROM bids
  out:
    from: q22
    sink: {type: stdout}
