# yaml-language-server: $schema=../../docs/topology.schema.json
name: alarms
operators:
  troubles:
    source: {type: events, kinds: [failed, pending, rejects, down, away, disk, buffer]}

  # The first of each trouble, and no repeat of it for ten minutes. Its own would only feed on themselves.
  about:
    from: troubles
    code: |
      export default (e) => (e.topology === "alarms" ? undefined : { ...e, about: [e.kind, e.topology, e.peer].join(" ") })
  news:
    from: about
    key: about
    code: |
      export default function (e, ctx) {
        if (ctx.state) return
        ctx.state = true
        ctx.setTimer(10 * 60 * 1000)
        return { text: e.topology ? `${e.topology}: ${e.text}` : e.text }
      }
      export function timer(ctx) {
        ctx.state = undefined
      }

  chat:
    from: news
    sink: {type: http, url: "${CHAT_URL}", body: {text: "{text}"}}
