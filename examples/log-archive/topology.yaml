# yaml-language-server: $schema=../../docs/topology.schema.json
name: log-archive
operators:
  routers:
    source: {type: socket, listen: "udp://127.0.0.1:5514", format: syslog} # 0.0.0.0 for other machines
  java:
    source:
      type: file
      path: "logs/*.log"
      follow: true
      start: end
      multiline: {start: '^\d{4}-\d\d-\d\d '} # a stack trace stays with its line
  services:
    from: java
    code: |
      export default (text, ctx) => {
        const [, time, level, message] = /^(\S+ \S+) +([A-Z]+) +(.*)$/s.exec(text);
        const app = /([^/]+)\.log$/.exec(ctx.meta.path)[1];
        return { time: time.replace(",", "."), host: ctx.meta.host ?? "localhost", app, level: level.toLowerCase(), message };
      };
    time: {field: time}
  archive:
    from: [routers, services]
    sink:
      type: file
      path: "archive/%Y-%m-%d/{host}.parquet"
      types: {time: timestamp}
      roll: {every: 1h}
      keep: 30d
