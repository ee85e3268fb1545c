CREATE VIEW t AS SELECT * FROM (VALUES (1, 1), (1, 2), (2, NULL), (NULL, 0), (1, 2)) v(a, b);
CREATE VIEW u AS SELECT * FROM (VALUES (0, 1), (2, 2), (NULL, NULL), (2, 1)) v(a, b);
CREATE VIEW texts AS SELECT * FROM (VALUES (1, '2'), (7, 'x'), (1, '0')) v(kind, s)

SELECT a, (SELECT count(*) FROM u WHERE u.a = t.a), (SELECT sum(b) FROM u WHERE u.a = t.a) FROM t
----
1 | 0 | NULL
1 | 0 | NULL
2 | 2 | 3
NULL | 0 | NULL
1 | 0 | NULL

SELECT a, (SELECT count(DISTINCT b) + 1 FROM u WHERE u.a < t.a OR t.a IS NULL) FROM t
----
1 | 2
1 | 2
2 | 2
NULL | 3
1 | 2

SELECT a, (SELECT count(*) FROM u WHERE u.a = t.a HAVING count(*) = 0) FROM t
----
1 | 0
1 | 0
2 | NULL
NULL | 0
1 | 0

SELECT a, (SELECT string_agg(CAST(b AS VARCHAR), '' ORDER BY b) FROM u WHERE u.a = t.a) FROM t
----
1 | NULL
1 | NULL
2 | 12
NULL | NULL
1 | NULL

SELECT a, b, b IN (SELECT b FROM u WHERE u.a IS NOT DISTINCT FROM t.a) FROM t
----
1 | 1 | false
1 | 2 | false
2 | NULL | NULL
NULL | 0 | NULL
1 | 2 | false

SELECT * FROM t WHERE b NOT IN (SELECT b FROM u WHERE u.a <= t.a)
----
1 | 2
NULL | 0
1 | 2

SELECT * FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.b = t.a AND NOT EXISTS (SELECT 1 FROM u w WHERE w.a = t.b AND w.b = u.b))
----
1 | 1
2 | NULL

SELECT t.a, x.* FROM t, LATERAL (SELECT b, count(*) FROM u WHERE u.a = t.a GROUP BY ROLLUP (b)) x
----
2 | 1 | 1
2 | 2 | 1
2 | NULL | 2
1 | NULL | 0
1 | NULL | 0
1 | NULL | 0
NULL | NULL | 0

SELECT t.a, x.* FROM t, LATERAL (SELECT a FROM u WHERE u.b >= t.a EXCEPT ALL SELECT t.b) x
----
1 | 2
1 | 2
2 | 2
1 | 2
1 | 2
1 | 0
1 | 0
1 | 0

SELECT t.a, x.* FROM t, LATERAL (WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < t.a) SELECT n FROM r) x
----
2 | 1
NULL | 1
1 | 1
1 | 1
1 | 1
2 | 2

WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + (SELECT CAST(count(*) AS INT) FROM u WHERE u.a <= r.n) FROM r WHERE n < 6) SELECT n FROM r
----
0
1
2
5
8

SELECT a FROM t INTERSECT ALL SELECT b FROM u
----
1
1
2
NULL

SELECT a FROM t EXCEPT SELECT a FROM u
----
1

SELECT k, count(*) FROM (SELECT i % 2 AS k FROM range(40000) v(i) EXCEPT ALL SELECT 1 FROM range(3615)) GROUP BY k
----
0 | 20000
1 | 16385

SELECT a, (SELECT max(CAST(s AS INT)) FROM texts WHERE kind = a) FROM t
----
1 | 2
1 | 2
1 | 2
2 | NULL
NULL | NULL

SELECT a, s FROM texts JOIN t ON kind = a WHERE CAST(s AS INT) > 0
----
1 | 2
1 | 2
1 | 2

SELECT count(*) FROM (SELECT d, count(*) AS n FROM (VALUES (CAST('0.0' AS DOUBLE)), (CAST('-0.0' AS DOUBLE))) v(d) GROUP BY d) WHERE CAST(d AS VARCHAR) = '0.0' AND n < 2
----
0

SELECT a, (SELECT b FROM u WHERE u.a >= t.a ORDER BY b LIMIT 1 OFFSET 1) FROM t
----
1 | 2
1 | 2
2 | 2
NULL | NULL
1 | 2

SELECT t.a, x.* FROM t LEFT JOIN LATERAL (SELECT b, rank() OVER (ORDER BY b) FROM u WHERE u.a = t.a) x ON true
----
2 | 2 | 2
2 | 1 | 1
1 | NULL | NULL
1 | NULL | NULL
NULL | NULL | NULL
1 | NULL | NULL

SELECT (SELECT b FROM u WHERE u.a = t.a) FROM t
---- error: more than one row

SELECT a, b, count(*), sum(b) FILTER (WHERE b > 1), avg(b), min(a), GROUPING(a, b) FROM t WHERE a > 0 GROUP BY ROLLUP (a, b)
----
1 | 1 | 1 | NULL | 1.0 | 1 | 0
1 | 2 | 2 | 4 | 2.0 | 1 | 0
2 | NULL | 1 | NULL | NULL | 2 | 0
1 | NULL | 3 | 4 | 1.6666666666666667 | 1 | 1
2 | NULL | 1 | NULL | NULL | 2 | 1
NULL | NULL | 4 | 4 | 1.6666666666666667 | 1 | 3

SELECT a, b, count(*), avg(b) FROM t WHERE a > 5 GROUP BY CUBE (a, b)
----
NULL | NULL | 0 | NULL

-- A NULL correlation key matches nothing, and NOT IN of nothing is true, even for NULL. DuckDB 2.0 can give NULL here.
WITH t(id, p, y) AS (VALUES (0, NULL, 'a'), (1, true, 'b'), (2, NULL, NULL), (3, true, NULL))
SELECT id, y NOT IN (SELECT u.y FROM t u WHERE u.p = t.p GROUP BY u.y) FROM t
----
0 | true
1 | false
2 | true
3 | NULL
