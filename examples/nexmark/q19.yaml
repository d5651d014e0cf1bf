# yaml-language-server: $schema=../../docs/topology.schema.json
# Each auction's ten highest bids.
name: nexmark-q19
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q19:
    query: |
      SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, time) AS place FROM bids QUALIFY place <= 10
  out:
    from: q19
    sink: {type: stdout}
