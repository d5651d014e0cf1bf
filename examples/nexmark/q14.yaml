# yaml-language-server: $schema=../../docs/topology.schema.json
# The larger bids, in euros, with their time of day and a count of letters.
name: nexmark-q14
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q14:
    query: |
      SELECT auction, bidder, price * 0.908 AS price, time,
        CASE WHEN HOUR(time) BETWEEN 8 AND 18 THEN 'day' WHEN HOUR(time) <= 6 OR HOUR(time) >= 20 THEN 'night' ELSE 'other' END AS part,
        LENGTH(note) - LENGTH(REPLACE(note, 'c', '')) AS cs
      FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000
  out:
    from: q14
    sink: {type: stdout}
