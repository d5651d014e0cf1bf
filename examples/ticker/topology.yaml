# yaml-language-server: $schema=../../docs/topology.schema.json
name: ticker
operators:
  feed:
    source:
      type: websocket
      url: ${FEED_URL}
      send: {type: subscribe, channels: [ticker], product_ids: [BTC-USD, ETH-USD]}
  trades:
    query: STREAM product_id, CAST(price AS REAL) AS price, time FROM feed WHERE type = 'ticker'
    time: {field: time, lateness: 2s, idle: 10s}
  candles:
    query: |
      STREAM product_id, window_start, FIRST(price) AS open, MAX(price) AS high, MIN(price) AS low, LAST(price) AS close
      FROM trades GROUP BY product_id WINDOW TUMBLING 1m
  out:
    from: candles
    sink: {type: stdout}
