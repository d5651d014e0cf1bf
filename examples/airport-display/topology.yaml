# yaml-language-server: $schema=../../docs/topology.schema.json
name: airport-display
operators:
  flights:
    source: {type: file, path: ../late-flights/flights.csv, rate: 100}
  weather:
    script: weather.js
    params: &places {airports: [BOS, DFW, EWR, LGA, MCO, MIA, ORD, PHL]}
  news:
    script: news.js
    params: *places
  conditions:
    query: |
      STREAM w.airport, w.sky, PRECISION((w.fahrenheit - 32) / 1.8, 1) AS celsius, n.headline
      FROM weather w, news n
      WHEN w.airport = n.airport
  display:
    query: |
      STREAM f.destination, f.date AS departs,
        CASE WHEN f.delay > 15 THEN 'delayed' ELSE 'on time' END AS status,
        c.sky, c.celsius, c.headline
      FROM flights f, conditions c
      WHEN f.origin = 'ATL' AND f.destination = c.airport
    view: {type: table, key: destination}
