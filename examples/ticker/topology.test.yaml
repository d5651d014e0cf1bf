cases:
  - name: makes a candle of a minute's trades
    given:
      feed:
        - {record: {type: subscriptions}}
        - {record: {type: ticker, product_id: BTC-USD, price: "100.5", time: "2026-05-01T10:00:05Z"}}
        - {record: {type: ticker, product_id: BTC-USD, price: "103", time: "2026-05-01T10:00:09Z"}}
        - {record: {type: ticker, product_id: BTC-USD, price: "99", time: "2026-05-01T10:00:14Z"}}
        - {wait: 1m}
    expect:
      out: [{product_id: BTC-USD, window_start: "2026-05-01T10:00:00.000Z", open: 100.5, high: 103, low: 99, close: 99}]
