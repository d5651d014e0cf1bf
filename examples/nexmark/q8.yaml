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
      WITH joined AS (SELECT id, name, window_start FROM people GROUP BY id, name WINDOW TUMBLING 10s),
           selling AS (SELECT seller, window_start FROM auctions GROUP BY seller WINDOW TUMBLING 10s)
      SELECT p.id, p.name, p.window_start FROM joined p JOIN selling a ON p.id = a.seller AND p.window_start = a.window_start
  out:
    from: q8
    sink: {type: stdout}
