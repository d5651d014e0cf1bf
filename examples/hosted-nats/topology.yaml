# yaml-language-server: $schema=../../docs/topology.schema.json
name: hosted-nats
operators:
  orders:
    source: {type: nats, url: "${NATS_URL}", creds: "${NATS_CREDS}", subject: orders.>}
  large:
    query: STREAM * FROM orders WHERE total >= 1000
  review:
    from: large
    sink: {type: nats, url: "${NATS_URL}", creds: "${NATS_CREDS}", subject: "review.{country}"}
