-- Two partitions and a NULL one, with peers and NULLs.
CREATE VIEW w AS SELECT * FROM (VALUES (1, 'a', 1, 10), (2, 'a', 1, NULL), (3, 'a', 2, 30), (4, 'a', 5, 40), (5, 'a', NULL, 50), (6, 'b', 3, NULL), (7, 'b', 3, 70), (8, NULL, 1, 80)) v(id, p, k, x)

-- Ranking.
SELECT id, row_number() OVER (PARTITION BY p ORDER BY k, id), rank() OVER o, dense_rank() OVER o, percent_rank() OVER o, cume_dist() OVER o FROM w WINDOW o AS (PARTITION BY p ORDER BY k)
----
1 | 1 | 1 | 1 | 0.0 | 0.4
2 | 2 | 1 | 1 | 0.0 | 0.4
3 | 3 | 3 | 2 | 0.5 | 0.6
4 | 4 | 4 | 3 | 0.75 | 0.8
5 | 5 | 5 | 4 | 1.0 | 1.0
6 | 1 | 1 | 1 | 0.0 | 1.0
7 | 2 | 1 | 1 | 0.0 | 1.0
8 | 1 | 1 | 1 | 0.0 | 1.0

SELECT id, ntile(3) OVER (ORDER BY id), ntile(100) OVER (ORDER BY id), ntile(k) OVER (ORDER BY id) FROM w
----
1 | 1 | 1 | 1
2 | 1 | 2 | 1
3 | 1 | 3 | 1
4 | 2 | 4 | 2
5 | 2 | 5 | NULL
6 | 2 | 6 | 2
7 | 3 | 7 | 3
8 | 3 | 8 | 1

SELECT ntile(id - 1) OVER (ORDER BY id) FROM w
---- error: at least one bucket

SELECT count(*) OVER () FROM w WHERE id > 100
----

-- Without an order, rows keep that of the input.
SELECT i, row_number() OVER () FROM range(7) r(i)
---- ordered
0 | 1
1 | 2
2 | 3
3 | 4
4 | 5
5 | 6
6 | 7

-- lag and lead, with offsets and defaults that vary.
SELECT id, lag(x) OVER o, lead(x, 2, -id) OVER o, lag(x, -1, 0) OVER o, lead(x, k, 0) OVER o, lag(x, 0) OVER o, lead(x, 1000000000000) OVER o FROM w WINDOW o AS (PARTITION BY p ORDER BY id)
----
1 | NULL | 30 | NULL | NULL | 10 | NULL
2 | 10 | 40 | 30 | 30 | NULL | NULL
3 | NULL | 50 | 40 | 50 | 30 | NULL
4 | 30 | -4 | 50 | 0 | 40 | NULL
5 | 40 | -5 | 0 | NULL | 50 | NULL
6 | NULL | -6 | 70 | 0 | NULL | NULL
7 | NULL | -7 | 0 | 0 | 70 | NULL
8 | NULL | -8 | 0 | 0 | 80 | NULL

SELECT id, lag(x IGNORE NULLS) OVER o, lead(x, 2, 0 IGNORE NULLS) OVER o, lag(p, 3, 'a default that is not short') OVER o FROM w WINDOW o AS (ORDER BY id)
----
1 | NULL | 40 | a default that is not short
2 | 10 | 40 | a default that is not short
3 | 10 | 50 | a default that is not short
4 | 30 | 70 | a
5 | 40 | 80 | a
6 | 50 | 80 | a
7 | 50 | 0 | a
8 | 70 | 0 | a

-- Values of a frame.
SELECT id, first_value(x) OVER o, last_value(x) OVER o, nth_value(x, 2) OVER o, nth_value(x, k) OVER o, first_value(x IGNORE NULLS) OVER o, last_value(x IGNORE NULLS) OVER o, nth_value(x, 2 IGNORE NULLS) OVER o FROM w WINDOW o AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW)
----
1 | NULL | 30 | 30 | NULL | 30 | 30 | NULL
2 | 10 | 40 | 30 | 10 | 10 | 40 | 30
3 | NULL | 50 | 40 | 40 | 40 | 50 | 50
4 | 30 | NULL | 50 | NULL | 30 | 50 | 50
5 | 40 | 70 | NULL | NULL | 40 | 70 | 70
6 | 50 | 80 | 70 | 80 | 50 | 80 | 70
7 | NULL | 80 | 80 | NULL | 80 | 80 | NULL
8 | 70 | 70 | NULL | 70 | 70 | 70 | NULL

-- Frames of each unit, and empty ones.
SELECT id, sum(x) OVER (ORDER BY k), sum(x) OVER (ORDER BY k RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING), sum(x) OVER (ORDER BY k DESC NULLS FIRST RANGE BETWEEN 1 FOLLOWING AND 3 FOLLOWING), count(*) OVER (PARTITION BY p ORDER BY k GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING), count(*) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 3 PRECEDING) FROM w
----
1 | 90 | 190 | NULL | 0 | 0
2 | 90 | 190 | NULL | 0 | 0
3 | 120 | 190 | 90 | 2 | 0
4 | 230 | 40 | 100 | 3 | 0
5 | 280 | 50 | 50 | 2 | 0
6 | 190 | 140 | 120 | 0 | 0
7 | 190 | 140 | 120 | 0 | 0
8 | 90 | 190 | NULL | 0 | 0

SELECT min(n) FROM (SELECT count(*) OVER (ORDER BY id ROWS BETWEEN 9223372036854775807 PRECEDING AND 9223372036854775807 FOLLOWING) n FROM w)
---- ordered
8

SELECT id, sum(id) OVER (ORDER BY k GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP), sum(id) OVER (ORDER BY k GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES), sum(id) OVER (ORDER BY k RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) FROM w
----
1 | 3 | 4 | 10
2 | 3 | 5 | 9
3 | 24 | 27 | 11
4 | 18 | 22 | 27
5 | 4 | 9 | 31
6 | 7 | 13 | 21
7 | 7 | 14 | 20
8 | 3 | 11 | 3

-- NaN is the peer of NaN, and the two zeros of each other.
SELECT i, rank() OVER (ORDER BY d), count(*) OVER (ORDER BY d RANGE 1 PRECEDING), count(*) OVER (PARTITION BY d) FROM (SELECT i, CAST(s AS DOUBLE) d FROM (VALUES (1, 'nan'), (2, 'nan'), (3, '0'), (4, '-0.0'), (5, 'inf'), (6, NULL), (7, '0.5')) v(i, s))
----
1 | 5 | 2 | 2
2 | 5 | 2 | 2
3 | 1 | 2 | 2
4 | 1 | 2 | 2
5 | 4 | 1 | 1
6 | 7 | 1 | 1
7 | 3 | 3 | 1

-- A month before the 31st can be earlier than a month before the 30th.
SELECT i, count(*) OVER (ORDER BY CAST(s AS TIMESTAMP) RANGE INTERVAL 1 MONTH PRECEDING) FROM (VALUES (1, '2021-02-28 12:00:00'), (2, '2021-03-01 00:00:00'), (3, '2021-03-30 23:00:00'), (4, '2021-03-31 01:00:00')) v(i, s) ORDER BY i
---- ordered
1 | 1
2 | 2
3 | 2
4 | 4

-- A large value leaves no trace once it has left the frame.
SELECT sum(d) OVER (ORDER BY i ROWS 1 PRECEDING) FROM (VALUES (1, 1e300), (2, 1e0), (3, 1e0)) v(i, d) ORDER BY i DESC LIMIT 1
---- ordered
2.0

-- Keys that compare by their key form.
SELECT id, rank() OVER (ORDER BY [k, x]), count(*) OVER (PARTITION BY {'p': p}), count(DISTINCT [k]) OVER (ORDER BY id ROWS 2 PRECEDING) FROM w
----
1 | 1 | 5 | 1
2 | 3 | 5 | 1
3 | 4 | 5 | 2
4 | 7 | 5 | 3
5 | 8 | 5 | 3
6 | 6 | 2 | 3
7 | 5 | 2 | 2
8 | 2 | 1 | 2

-- FILTER, DISTINCT and ORDER BY.
SELECT id, sum(x) FILTER (WHERE k < 3) OVER o, count(DISTINCT k) OVER o, sum(DISTINCT k) OVER o, median(x) OVER o, array_agg(x) OVER o, string_agg(p, '' ORDER BY id DESC) OVER o FROM w WINDOW o AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING)
----
1 | 10 | 1 | 1 | 10.0 | [10, NULL] | aa
2 | 40 | 2 | 3 | 20.0 | [10, NULL, 30] | aaa
3 | 40 | 3 | 8 | 30.0 | [10, NULL, 30, 40] | aaaa
4 | 30 | 3 | 8 | 40.0 | [NULL, 30, 40, 50] | aaaa
5 | 30 | 3 | 10 | 40.0 | [30, 40, 50, NULL] | baaa
6 | NULL | 2 | 8 | 50.0 | [40, 50, NULL, 70] | bbaa
7 | 80 | 2 | 4 | 70.0 | [50, NULL, 70, 80] | bba
8 | 80 | 2 | 4 | 75.0 | [NULL, 70, 80] | bb

SELECT id, count(DISTINCT k) OVER (ORDER BY p), sum(DISTINCT k) FILTER (WHERE id > 1) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING), count(DISTINCT k) OVER (PARTITION BY p), median(x) OVER (PARTITION BY p) FROM w
----
1 | 3 | NULL | 3 | 35.0
2 | 3 | 1 | 3 | 35.0
3 | 3 | 3 | 3 | 35.0
4 | 3 | 8 | 3 | 35.0
5 | 3 | 8 | 3 | 35.0
6 | 4 | 11 | 1 | 70.0
7 | 4 | 11 | 1 | 70.0
8 | 4 | 11 | 1 | 80.0

-- The top N of each partition keeps ties.
SELECT id FROM w QUALIFY rank() OVER (PARTITION BY p ORDER BY k) <= 1
----
1
2
6
7
8

SELECT id FROM w QUALIFY row_number() OVER (ORDER BY x DESC NULLS FIRST, id) <= 3
----
2
6
8

SELECT count(*) FROM (SELECT p FROM w QUALIFY row_number() OVER (PARTITION BY p) <= 2)
----
5

-- Enough rows for several pages, and for frames that are read from a tree.
CREATE VIEW big AS SELECT i, CASE WHEN i % 11 > 0 THEN i * 31 % 1009 END AS v, i * 13 % 3001 AS k, 'a string too long to be inline ' || CAST(i * 37 % 5003 AS VARCHAR) AS s FROM range(9000) r(i)

SELECT sum(a * i), sum(b * i), sum(c * i), count(DISTINCT d), sum(e * i) FROM (SELECT i, sum(v) OVER (ORDER BY i ROWS BETWEEN 8200 PRECEDING AND 5 FOLLOWING) a, sum(v) OVER (ORDER BY i) b, count(v) OVER (ORDER BY i ROWS BETWEEN 100 PRECEDING AND 700 FOLLOWING EXCLUDE CURRENT ROW) c, min(s) OVER (ORDER BY i ROWS 600 PRECEDING) d, lag(v, 5000 IGNORE NULLS) OVER (ORDER BY i) e FROM big)
----
110115196979152 | 111298007319297 | 27493696721 | 15 | 12767300950

SELECT sum(a * i), sum(b * i), sum(c * i) FROM (SELECT i, sum(v) OVER (ORDER BY k RANGE BETWEEN 300 PRECEDING AND 40 FOLLOWING) a, quantile_disc(v, 0.25) OVER (ORDER BY k GROUPS 900 PRECEDING EXCLUDE TIES) b, count(DISTINCT v) OVER (ORDER BY k RANGE 7 PRECEDING) c FROM big)
----
18151805420620 | 10218520619 | 882178788

SELECT count(*), sum(i) FROM (SELECT i FROM big QUALIFY rank() OVER (PARTITION BY left(s, 33) ORDER BY v DESC NULLS LAST) <= 3)
----
289 | 1280285

-- A sliding median whose frames share no rows, and one whose sorted blocks split and join.
SELECT sum(a * i), sum(b * i) FROM (SELECT i, median(v) OVER (ORDER BY i ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) a, median(i + v) OVER (ORDER BY i ROWS 2500 PRECEDING) b FROM big)
----
18552117502.0 | 214048723691.5

-- A zero of either sign leaves a sliding frame with its row.
SELECT i, CAST(quantile_disc(CAST(x AS DOUBLE), 1) OVER (ORDER BY i ROWS 1 PRECEDING) AS VARCHAR)
FROM (VALUES (0, '-0.0'), (1, '0.0'), (2, '0.0'), (3, '-0.0'), (4, '-0.0')) t(i, x) QUALIFY i IN (2, 4)
----
2 | 0.0
4 | -0.0

-- maxRowsInWindow.
SET maxRowsInWindow = 5

SELECT sum(x) OVER () FROM w
---- error: maxRowsInWindow

SET windowOverflowMode = 'BREAK'

SELECT count(*), max(n) FROM (SELECT count(*) OVER () n FROM w)
---- ordered
5 | 5
