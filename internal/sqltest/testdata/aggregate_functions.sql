CREATE VIEW t AS SELECT i, i % 3 AS g, i % 200 AS few, 'a prefix past twelve bytes ' || CAST(i AS VARCHAR) AS s, [i % 5, 7, NULL] AS a
FROM generate_series(1, 6000) AS v(i)

SELECT g, approx_count_distinct(few), distinctCountSmartHLL(s), distinctCountThetaSketch(i),
  abs(distinctCountHLL(s) - 2000) < 100, abs(approx_quantile(i, 0.5) - 3000) < 30
FROM t GROUP BY g
----
0 | 200 | 2000 | 2000 | true | true
1 | 200 | 2000 | 2000 | true | true
2 | 200 | 2000 | 2000 | true | true

SELECT sum(n), sum(p), count(DISTINCT m) FROM (
  SELECT distinctCountHLL(i) AS n, percentileTDigest(i, 100) AS p, max(s) AS m FROM t GROUP BY i % 2000)
----
6000 | 10001000.0 | 2000

SELECT distinctCountThetaSketch(few, '', 'few < 50', 'few >= 40', 'SET_INTERSECT($1, $2)'),
  getThetaSketchEstimate(thetaSketchDiff(distinctCountRawThetaSketch(few), distinctCountRawThetaSketch(g)))
FROM t
----
10 | 197

SELECT distinctCountThetaSketch(raw) FROM (SELECT distinctCountRawThetaSketch(few) AS raw FROM t GROUP BY i % 7)
----
200

SELECT getThetaSketchEstimate(CAST('abc' AS BLOB))
---- error: not a theta sketch

SELECT countMV(a), sumMV(a), avgMV(a), maxMV(a), distinctCountMV(a), percentileMV(a, 25), percentileEst90MV(a) FROM t
----
12000 | 54000 | 4.5 | 7 | 6 | 2.0 | 7

SELECT g, first(i ORDER BY i DESC), last(s ORDER BY i), arg_max(i, few ORDER BY i), max(i, 2), quantile_disc(i, [0, 1]), sumPrecision(i)
FROM t GROUP BY g
----
0 | 6000 | a prefix past twelve bytes 6000 | 399 | [6000, 5997] | [3, 6000] | 6003000
1 | 5998 | a prefix past twelve bytes 5998 | 199 | [5998, 5995] | [1, 5998] | 5999000
2 | 5999 | a prefix past twelve bytes 5999 | 599 | [5999, 5996] | [2, 5999] | 6001000

SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY i DESC), mode(i % 7), histogram(g) FROM t
----
4500.25 | 1 | {0=2000, 1=2000, 2=2000}

SELECT approx_count_distinct(i), distinctCountMV(a), median(i), string_agg(s), first(i ORDER BY s), percentileKLL(i, 50), sum(NULL), min(NULL)
FROM t WHERE i < 0
----
0 | 0 | NULL | NULL | NULL | NULL | NULL | NULL

SELECT k, distinctCountMV(a), distinctSumMV(a) FILTER (WHERE n > 1), percentileMV(a, 50), percentileMV(b, 100), distinctCountMV(b)
FROM (VALUES (1, 1, [5, 1, NULL], [7]), (1, 2, [1, 3], [8, 7]), (2, 3, [], NULL)) v(k, n, a, b) GROUP BY ROLLUP (k)
----
1 | 3 | 4 | 3.0 | 8.0 | 2
2 | 0 | NULL | NULL | NULL | 0
NULL | 3 | 4 | 3.0 | 8.0 | 2

SELECT k, distinctCountMV(a) FROM (VALUES (1, ['x', 'y', 'x']), (2, [])) v(k, a) GROUP BY k
----
1 | 2
2 | 0
