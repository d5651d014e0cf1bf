# yaml-language-server: $schema=../../docs/topology.schema.json
# Each auction's bids and prices on each day.
name: nexmark-q17
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q17:
    query: |
      SELECT auction, DATE(window_start) AS day,
        COUNT(*) AS bids,
        COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
        COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
        COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
        MIN(price) AS lowest, MAX(price) AS highest, AVG(price) AS mean, SUM(price) AS total
      FROM bids GROUP BY auction WINDOW TUMBLING 1d
  out:
    from: q17
    sink: {type: stdout}
