# yaml-language-server: $schema=../../docs/topology.schema.json
# People who joined and opened an auction in the same 10 s window.
name: nexmark-q8
operators:
  people:
    source: {type: file, path: people.jsonl, time: {field: time}}
  auctions:
    source: {type: file, path: auctions.jsonl, time: {field: time}}
  q8:
    query: |
      STREAM p.id, p.name, window_start
      FROM people p JOIN auctions a ON p.id = a.seller WITHIN 10s
      WHEN DATE_TRUNC('10s', p.time) = DATE_TRUNC('10s', a.time)
      GROUP BY p.id, p.name WINDOW TUMBLING 10s
  out:
    from: q8
    sink: {type: stdout}
