# yaml-language-server: $schema=../../docs/topology.schema.json
# For each auction, the mean winning price of its seller's last ten.
name: nexmark-q6
operators:
  auctions:
    source: {type: file, path: auctions.jsonl, time: {field: time}}
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q6:
    query: |
      SELECT seller, id, AVG(final) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING) AS mean FROM (
        SELECT a.id, a.seller, a.expires, MAX(b.price) AS final
        FROM bids b ASOF JOIN auctions a ON b.auction = a.id
        WHERE b.time <= a.expires
        GROUP BY a.id, a.seller, a.expires
      ) EMIT FINAL
  out:
    from: q6
    sink: {type: stdout}
