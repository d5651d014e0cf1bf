export default function (record) {
  record.late = record.delay > 0;
  return record;
}
