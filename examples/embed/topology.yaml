name: warm-rooms
operators:
  readings:
    source: {type: file, path: readings.csv}
  warm:
    from: readings
    code: |
      export default (r) => (r.celsius > 25 ? r : undefined);
  print:
    from: warm
    sink: {type: announce, prefix: "Too warm:"}
