# yaml-language-server: $schema=../../docs/topology.schema.json
name: web-logs
operators:
  lines:
    source: {type: file, path: access.log, follow: true} # in each server's --files folder
    place: {each: role=web}
  requests:
    from: lines
    script: parse.js
    time: {field: time, lateness: 10s}
  minutes:
    query: |
      STREAM window_start AS start, host, COUNT(*) AS requests, SUM(bytes) AS bytes
      FROM requests GROUP BY host WINDOW TUMBLING 1m
  traffic:
    from: minutes
    sink: {type: file, path: traffic.csv}
  failed:
    query: STREAM * FROM requests WHEN status >= 500
  failures:
    from: failed
    sink: {type: file, path: failures.jsonl}
  unparsed:
    from: requests.unparsed
    sink: {type: file, path: unparsed.jsonl}
