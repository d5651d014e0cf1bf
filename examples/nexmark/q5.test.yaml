cases:
  - name: gives the auction with the most bids in each window
    given:
      bids:
        - {record: {auction: 1, time: "2026-01-01T10:00:00Z"}}
        - {record: {auction: 2, time: "2026-01-01T10:00:02Z"}}
        - {record: {auction: 2, time: "2026-01-01T10:00:03Z"}}
    expect:
      out:
        - {auction: 1, bids: 1, window_start: "2026-01-01T09:59:52.000Z"}
        - {auction: 2, bids: 2, window_start: "2026-01-01T09:59:54.000Z"}
        - {auction: 2, bids: 2, window_start: "2026-01-01T09:59:56.000Z"}
        - {auction: 2, bids: 2, window_start: "2026-01-01T09:59:58.000Z"}
        - {auction: 2, bids: 2, window_start: "2026-01-01T10:00:00.000Z"}
        - {auction: 2, bids: 2, window_start: "2026-01-01T10:00:02.000Z"}
