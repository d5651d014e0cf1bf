-- The queries of examples/nexmark, for Flink.

-- q0
SELECT auction, bidder, price, channel, url, `time`, note FROM bids;

-- q1
SELECT auction, bidder, price * 0.908e0 AS price, `time` FROM bids;

-- q2
SELECT auction, price FROM bids WHERE MOD(auction, 123) = 0;

-- q3
SELECT name, city, state, a.id FROM auctions a JOIN people p ON seller = p.id WHERE category = 10 AND state IN ('OR', 'ID', 'CA');

-- q4
SELECT category, AVG(CAST(won AS DOUBLE)) AS mean
FROM (SELECT category, MAX(price) AS won FROM auctions a JOIN bids b ON a.id = b.auction AND b.`time` BETWEEN a.`time` AND a.expires GROUP BY id, category) GROUP BY category;

-- q5
SELECT auction, bids, window_start FROM (
  SELECT *, RANK() OVER (PARTITION BY window_start ORDER BY bids DESC) AS place FROM (
    SELECT auction, COUNT(*) AS bids, HOP_START(ts, INTERVAL '2' SECOND, INTERVAL '10' SECOND) AS window_start FROM bids
    GROUP BY auction, HOP(ts, INTERVAL '2' SECOND, INTERVAL '10' SECOND))
) WHERE place = 1;

-- q6
SELECT seller, id, AVG(CAST(won AS DOUBLE)) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING) AS mean
FROM (SELECT id, seller, expires, MAX(price) AS won FROM auctions a JOIN bids b ON a.id = b.auction AND b.`time` BETWEEN a.`time` AND a.expires GROUP BY id, seller, expires);

-- q7
SELECT auction, bidder, price, `time`
FROM bids JOIN (SELECT `time` / 10000 AS w, MAX(price) AS top FROM bids GROUP BY `time` / 10000) ON price = top AND `time` / 10000 = w;

-- q8
SELECT id, name, TO_TIMESTAMP_LTZ(w * 10000, 3) AS window_start
FROM people JOIN (SELECT DISTINCT seller, `time` / 10000 AS w FROM auctions) ON id = seller AND `time` / 10000 = w;

-- q9
SELECT id, item, seller, category, reserve, `time`, expires, bidder, price, bid_time FROM (
  SELECT a.*, bidder, price, b.`time` AS bid_time, ROW_NUMBER() OVER (PARTITION BY id ORDER BY price DESC, b.`time`) AS place
  FROM auctions a JOIN bids b ON a.id = b.auction AND b.`time` BETWEEN a.`time` AND a.expires
) WHERE place = 1;

-- q10
SELECT auction, bidder, price, `time`, note, DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`, DATE_FORMAT(ts, 'HH:mm') AS `minute` FROM bids;

-- q11. Flink also joins sessions that only touch
SELECT bidder, COUNT(*) AS bids, SESSION_START(ts, INTERVAL '9.999' SECOND) AS window_start, SESSION_END(ts, INTERVAL '9.999' SECOND) AS window_end
FROM bids GROUP BY bidder, SESSION(ts, INTERVAL '9.999' SECOND);

-- q12
SELECT bidder, COUNT(*) AS bids, TUMBLE_START(arrival, INTERVAL '10' SECOND) AS window_start, TUMBLE_END(arrival, INTERVAL '10' SECOND) AS window_end
FROM bids GROUP BY bidder, TUMBLE(arrival, INTERVAL '10' SECOND);

-- q13
SELECT auction, bidder, price, `time`, label FROM bids JOIN labels ON MOD(auction, 1000) = `key`;

-- q14
SELECT auction, bidder, price * 0.908e0 AS price, `time`,
  CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'day' WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'night' ELSE 'other' END AS part,
  CHAR_LENGTH(note) - CHAR_LENGTH(REPLACE(note, 'c', '')) AS cs
FROM bids WHERE price * 0.908e0 > 1000000 AND price * 0.908e0 < 50000000;

-- q15
SELECT CAST(ts AS DATE) AS `day`,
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
FROM bids GROUP BY CAST(ts AS DATE);

-- q16
SELECT channel, CAST(ts AS DATE) AS `day`, DATE_FORMAT(MAX(ts), 'HH:mm') AS `minute`,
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
FROM bids GROUP BY channel, CAST(ts AS DATE);

-- q17
SELECT auction, CAST(ts AS DATE) AS `day`,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  MIN(price) AS lowest, MAX(price) AS highest, AVG(CAST(price AS DOUBLE)) AS mean, SUM(price) AS total
FROM bids GROUP BY auction, CAST(ts AS DATE);

-- q18
SELECT auction, bidder, price, channel, url, `time`, note
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY `time` DESC) AS place FROM bids) WHERE place = 1;

-- q19
SELECT auction, bidder, price, channel, url, `time`, note, place
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, `time`) AS place FROM bids) WHERE place <= 10;

-- q20
SELECT auction, bidder, price, channel, url, b.`time`, note, item, seller, reserve, expires FROM bids b JOIN auctions a ON auction = id WHERE category = 10;

-- q21
SELECT * FROM (
  SELECT auction, bidder, price, channel,
    CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
      ELSE REGEXP_EXTRACT(url, '[?&]channel_id=([^&]*)', 1) END AS channel_id
  FROM bids
) WHERE channel_id IS NOT NULL;

-- q22
SELECT auction, bidder, price, channel, SPLIT_INDEX(url, '/', 3) AS dir1, SPLIT_INDEX(url, '/', 4) AS dir2, SPLIT_INDEX(url, '/', 5) AS dir3 FROM bids;
