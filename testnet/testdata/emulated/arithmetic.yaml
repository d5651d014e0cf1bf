operators:
  numbers: {script: numbers.js}
  script: {from: numbers, script: arithmetic.js}
  functions:
    query: |
      STREAM n, x * y + x AS fused, EXP(x) AS e, LN(x) AS ln, LOG(3, x) AS log, POWER(x, 1.7) AS power, SQRT(x) AS root,
        SIN(y) AS sin, TAN(y) AS tan, ASIN(x) AS asin, ATAN2(y, x) AS angle, ROUND(y, 3) AS rounded, FLOOR(y) AS whole,
        big * 4096 AS product, big % 1000003 AS rest, DATE_TRUNC('month', ms) AS month,
        GEO_DISTANCE(x, 8, 47, x * 90) AS metres
      FROM numbers
  totals:
    query: |
      STREAM key, SUM(y) AS sum, AVG(x) AS mean, SUM(big) AS big, COUNT(DISTINCT big) AS different,
        STDDEV(y) AS spread, MEDIAN(x) AS middle
      FROM numbers GROUP BY key EMIT FINAL
  out: {from: [script, functions, totals], sink: {type: stdout}}
