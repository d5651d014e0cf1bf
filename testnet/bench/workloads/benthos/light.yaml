# In batches, with one write for each, which takes less CPU time than a message at a time.
http: {enabled: false}
logger: {level: warn}
metrics: {none: {}}
input:
  batched:
    child: {file: {paths: [flights.jsonl], scanner: {lines: {}}}}
    policy: {count: 1000, period: 100ms}
pipeline:
  processors:
    - mutation: |
        if this.delay > 0 { root.perMile = this.delay / this.distance } else { root = deleted() }
    - archive: {format: lines}
output:
  file: {path: out.jsonl, codec: lines}
