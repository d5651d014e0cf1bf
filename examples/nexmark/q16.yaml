# yaml-language-server: $schema=../../docs/topology.schema.json
# The figures of q15 for each channel, with the minute of its last bid.
name: nexmark-q16
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q16:
    query: |
      SELECT channel, DATE(window_start) AS day, STRFTIME('%H:%M', MAX(time)) AS minute,
        COUNT(*) AS bids,
        COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
        COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
        COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
        COUNT(DISTINCT bidder) AS bidders,
        COUNT(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
        COUNT(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
        COUNT(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
        COUNT(DISTINCT auction) AS auctions,
        COUNT(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
        COUNT(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_auctions,
        COUNT(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_auctions
      FROM bids GROUP BY channel WINDOW TUMBLING 1d
  out:
    from: q16
    sink: {type: stdout}
