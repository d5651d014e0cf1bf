name: warm-rooms
operators:
  readings:
    source: {type: file, path: readings.jsonl}
  warm:
    from: readings
    code: |
      export default (r) => (r.celsius > 25 ? r : undefined);
  print:
    from: warm
    sink: {type: stdout}
