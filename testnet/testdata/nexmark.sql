-- The queries of examples/nexmark, for DuckDB.

-- q0
SELECT * FROM bids;

-- q1
SELECT auction, bidder, price * 0.908 AS price, time FROM bids;

-- q2
SELECT auction, price FROM bids WHERE auction % 123 = 0;

-- q3
SELECT name, city, state, a.id FROM auctions a JOIN people p ON seller = p.id WHERE category = 10 AND state IN ('OR', 'ID', 'CA');

-- q4
SELECT category, AVG(final) AS mean
FROM (SELECT category, MAX(price) AS final FROM auctions a JOIN bids b ON a.id = b.auction AND b.time BETWEEN a.time AND a.expires GROUP BY id, category) GROUP BY category;

-- q5
WITH counts AS (SELECT auction, (time // 2000 - back) * 2000 AS start, COUNT(*) AS bids FROM bids, RANGE(5) w(back) GROUP BY ALL)
SELECT auction, bids, STRFTIME(EPOCH_MS(start), '%Y-%m-%dT%H:%M:%S.%gZ') AS window_start
FROM counts c WHERE bids = (SELECT MAX(bids) FROM counts WHERE start = c.start);

-- q6
SELECT seller, id, AVG(final) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING) AS mean
FROM (SELECT id, seller, expires, MAX(price) AS final FROM auctions a JOIN bids b ON a.id = b.auction AND b.time BETWEEN a.time AND a.expires GROUP BY ALL);

-- q7
SELECT auction, bidder, price, time FROM bids QUALIFY price = MAX(price) OVER (PARTITION BY time // 10000);

-- q8
SELECT id, name, STRFTIME(EPOCH_MS(time // 10000 * 10000), '%Y-%m-%dT%H:%M:%S.%gZ') AS window_start FROM people p
WHERE EXISTS (SELECT 1 FROM auctions a WHERE seller = p.id AND a.time // 10000 = p.time // 10000);

-- q9
SELECT a.*, bidder, price, b.time AS bid_time FROM auctions a JOIN bids b ON a.id = b.auction AND b.time BETWEEN a.time AND a.expires
QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY price DESC, b.time) = 1;

-- q10
SELECT auction, bidder, price, time, note, STRFTIME(EPOCH_MS(time), '%Y-%m-%d') AS day, STRFTIME(EPOCH_MS(time), '%H:%M') AS minute FROM bids;

-- q11
SELECT bidder, COUNT(*) AS bids,
  STRFTIME(EPOCH_MS(MIN(time)), '%Y-%m-%dT%H:%M:%S.%gZ') AS window_start, STRFTIME(EPOCH_MS(MAX(time) + 10000), '%Y-%m-%dT%H:%M:%S.%gZ') AS window_end
FROM (SELECT *, SUM(opens) OVER (PARTITION BY bidder ORDER BY time) AS session
  FROM (SELECT *, COALESCE(time - LAG(time) OVER (PARTITION BY bidder ORDER BY time) >= 10000, TRUE)::INT AS opens FROM bids))
GROUP BY bidder, session;

-- q12
SELECT bidder, COUNT(*) AS bids FROM bids GROUP BY bidder;

-- q13
SELECT auction, bidder, price, time, label FROM bids JOIN labels ON auction % 1000 = key;

-- q14
SELECT auction, bidder, price * 0.908 AS price, time, LEN(REGEXP_EXTRACT_ALL(note, 'c')) AS cs,
  CASE WHEN HOUR(EPOCH_MS(time)) IN (7, 19) THEN 'other' WHEN HOUR(EPOCH_MS(time)) BETWEEN 8 AND 18 THEN 'day' ELSE 'night' END AS part
FROM bids WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;

-- q15
SELECT STRFTIME(EPOCH_MS(time), '%Y-%m-%d') AS day,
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
FROM bids GROUP BY day;

-- q16
SELECT channel, STRFTIME(EPOCH_MS(time), '%Y-%m-%d') AS day, MAX(STRFTIME(EPOCH_MS(time), '%H:%M')) AS minute,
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
FROM bids GROUP BY channel, day;

-- q17
SELECT auction, STRFTIME(EPOCH_MS(time), '%Y-%m-%d') AS day,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  MIN(price) AS lowest, MAX(price) AS highest, AVG(price) AS mean, SUM(price) AS total
FROM bids GROUP BY auction, day;

-- q18
SELECT DISTINCT ON (bidder, auction) * FROM bids ORDER BY time DESC;

-- q19
SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, time) AS place FROM bids QUALIFY place <= 10;

-- q20
SELECT b.*, item, seller, reserve, expires FROM bids b JOIN auctions a ON auction = id WHERE category = 10;

-- q21
SELECT auction, bidder, price, channel,
  COALESCE((LIST_POSITION(['apple', 'google', 'facebook', 'baidu'], LOWER(channel)) - 1)::TEXT, NULLIF(SPLIT_PART(url, 'channel_id=', 2), '')) AS channel_id
FROM bids WHERE channel_id IS NOT NULL;

-- q22
SELECT auction, bidder, price, channel, SPLIT(url, '/')[4] AS dir1, SPLIT(url, '/')[5] AS dir2, SPLIT(url, '/')[6] AS dir3 FROM bids;
