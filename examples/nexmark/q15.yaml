# yaml-language-server: $schema=../../docs/topology.schema.json
# Each day's bids, bidders and auctions, in all and in three bands of price.
name: nexmark-q15
operators:
  bids:
    source: {type: file, path: bids.jsonl, time: {field: time}}
  q15:
    query: |
      SELECT DATE(window_start) AS day,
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
      FROM bids WINDOW TUMBLING 1d
  out:
    from: q15
    sink: {type: stdout}
