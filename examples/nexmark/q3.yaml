# yaml-language-server: $schema=../../docs/topology.schema.json
# Auctions in category 10 whose sellers live in Oregon, Idaho or California.
name: nexmark-q3
operators:
  # With a primary key on each side, a pair is found whichever of the two comes first.
  people:
    source: {type: file, path: people.jsonl, primary_key: id}
  auctions:
    source: {type: file, path: auctions.jsonl, primary_key: id}
  q3:
    query: |
      STREAM p.name, p.city, p.state, a.id
      FROM auctions a JOIN people p ON a.seller = p.id
      WHEN a.category = 10 AND p.state IN ('OR', 'ID', 'CA')
  out:
    from: q3
    sink: {type: stdout}
