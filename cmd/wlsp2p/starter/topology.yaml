# yaml-language-server: $schema=topology.schema.json
name: starter
operators:
  readings:
    script: readings.ts
    params: {count: 60} # without it, the readings never end
  warm:
    from: readings
    script: warm.ts
    params: {above: 22}
    browser: allow
  counts:
    from: warm
    script: counts.ts
    key: room
  out:
    from: counts
    sink: {type: file, path: warm.jsonl}
