export default function (flight) {
  if (flight.delay <= 0) return;
  flight.perMile = flight.delay / flight.distance;
  return flight;
}
