tz: Europe/Zurich
vars: {window: 1m}
operators:
  arrivals: {source: {type: mqtt, url: "${NOWHERE}", topic: "#"}}
  minutes: {query: "STREAM META('topic') AS topic, COUNT(*) AS n FROM arrivals GROUP BY META('topic') WINDOW TUMBLING ${window}"}
  busiest: {query: "STREAM MAX(n) AS most FROM minutes WINDOW TUMBLING 1h"}

  events: {source: {type: kafka, brokers: "${NOWHERE}", topic: t, time: {field: at, lateness: 10s, idle: 1m}}, partitions: 4}
  sessions: {query: "STREAM id, COUNT(*) AS n FROM events GROUP BY id WINDOW SESSION 5m"}
  stuck: {source: {type: nats, url: "nats://nowhere", subject: s, time: {field: at, lateness: 0}}}
  waiting: {query: "STREAM COUNT(*) AS n FROM stuck WINDOW TUMBLING 1m"}

  calls: {source: {type: http, listen: ":1"}}
  clock:
    from: calls
    key: id
    code: |
      const loaded = Date.now();
      export default async (r, ctx) => {
        if (r.sleep) await new Promise((wake) => setTimeout(wake, r.sleep));
        if (r.timer) return ctx.setTimer(r.timer);
        return { hour: new Date().getHours(), since: Date.now() - loaded, arrived: ctx.meta.time - loaded };
      };
      export const timer = (ctx) => ({ fired: Date.now() - loaded });

  counter:
    code: |
      export function start(ctx) {
        let n = 0;
        setInterval(() => ++n % 60 || ctx.emit({ n, minute: new Date().getMinutes() }), 1000);
        setTimeout(() => { throw new Error("after the end of the case"); }, 121_000);
      }
  ticks: {source: {type: timer, cron: "0 7 * * *"}}
