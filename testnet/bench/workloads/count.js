export default function (record, ctx) {
  ctx.state = (ctx.state ?? 0) + 1;
  record.seen = ctx.state;
  record.stamp = ctx.meta.time;
  return record;
}
