# yaml-language-server: $schema=../../docs/topology.schema.json
# The mean winning price in each category.
name: nexmark-q4
operators:
  auctions:
    source: {type: file, path: auctions.jsonl, time: {field: time}}
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q4:
    query: |
      SELECT category, AVG(final) AS mean FROM (
        SELECT a.id, a.category, MAX(b.price) AS final
        FROM bids b ASOF JOIN auctions a ON b.auction = a.id
        WHERE b.time <= a.expires
        GROUP BY a.id, a.category
      ) GROUP BY category EMIT FINAL
  out:
    from: q4
    sink: {type: stdout}
