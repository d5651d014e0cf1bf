# yaml-language-server: $schema=../../docs/topology.schema.json
name: enrich
operators:
  orders:
    source: { type: kafka, brokers: "${KAFKA_BROKERS}", topic: orders }
  customers:
    source:
      type: sql
      url: ${MYSQL_URL}
      query: SELECT id, name, tier FROM customers
      table: true
      every: 10s

  enriched:
    query: |
      STREAM o.id, o.amount, c.name, c.tier
      FROM orders o LEFT JOIN customers c ON c.id = o.customer

  to-kafka:
    from: enriched
    sink: { type: kafka, brokers: "${KAFKA_BROKERS}", topic: orders.enriched, key: id }
  to-mysql:
    from: enriched
    sink: { type: sql, url: "${MYSQL_URL}", table: enriched_orders }
