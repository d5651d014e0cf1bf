# yaml-language-server: $schema=../../docs/topology.schema.json
# Bids with the id of their channel, which for the smaller ones is in the URL.
name: nexmark-q21
operators:
  bids:
    source: {type: file, path: bids.jsonl}
  q21:
    query: |
      SELECT * FROM (
        SELECT auction, bidder, price, channel,
          CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
            ELSE REGEXP_EXTRACT(url, '[?&]channel_id=([^&]*)') END AS channel_id
        FROM bids
      ) WHERE channel_id IS NOT NULL
  out:
    from: q21
    sink: {type: stdout}
