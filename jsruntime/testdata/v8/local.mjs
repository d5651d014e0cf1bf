import { quiz } from "./quiz.mjs";

const fields = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"];

export default quiz(
  // Early hours of the months in which clocks change.
  ({ pick, below }) => [
    [1972 + below(52), pick([2, 3, 9, 10, below(12)]), below(33), below(4), below(60)],
    pick(fields.slice(1)),
    pick([below(40), -below(40), Number.NaN]),
  ],
  (parts, field, value) => {
    const date = new Date(...parts);
    const read = [+date, ...[...fields, "Day", "TimezoneOffset"].map((field) => date[`get${field}`]()), `${date}`];
    read.push(`${new Date(parts[0] - 80, ...parts.slice(1))}`, new Date(-date).getHours());
    return [read, date.toLocaleString(), date[`set${field}`](value), date.toDateString(), date.setFullYear(1999)];
  },
);
