operators:
  visits: {source: {type: file, path: none.jsonl}}
  located: {from: visits, lookup: {url: "http://nowhere/{ip}", into: geo}}
  sorted:
    from: located
    code: "export default (r, ctx) => (r.geo ? r : ctx.emitTo('unknown', r))"
  top: {query: "SELECT geo, COUNT(*) AS n FROM sorted GROUP BY geo ORDER BY n DESC"}
  strangers: {from: sorted.unknown, sink: {type: file, path: strangers.parquet}}

  names: {code: "export function start() { throw new Error('it is not run'); }", table: true}
  named: {query: "STREAM o.id, n.name FROM shop.orders o JOIN names n ON n.id = o.id"}
