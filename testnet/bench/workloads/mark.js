export default function (record, ctx) {
  record.stamp = ctx.meta.time;
  return record;
}
