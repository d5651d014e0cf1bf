// The common and combined log formats, which nginx and Apache write by default.
const entry = /^(\S+) \S+ \S+ \[(\d+)\/(\w+)\/(\d+):(\S+) ([-+]\d\d)(\d\d)\] "(\S+) (\S+)[^"]*" (\d+) (\d+|-)/;
const months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

export default function (line, ctx) {
  const host = ctx.meta.host ?? "local"; // `place.each` sets it, and `run --from` does not
  const match = entry.exec(line);
  if (!match) return ctx.emitTo("unparsed", { host, line });

  const [, client, day, monthName, year, clock, zoneHours, zoneMinutes, method, path, status, bytes] = match;
  const month = String(months.indexOf(monthName) + 1).padStart(2, "0");
  const time = `${year}-${month}-${day}T${clock}${zoneHours}:${zoneMinutes}`;
  return { time, host, client, method, path, status: Number(status), bytes: Number(bytes) || 0 };
}
