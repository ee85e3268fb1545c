-- The rows and names are DuckDB's.
CREATE TABLE t AS FROM (VALUES ('a', 1, 'x', 10), ('a', 2, 'y', 20), ('b', 1, 'x', 5), ('b', NULL, NULL, 7), ('a', 10, 'X', 1), (NULL, 2, 'it''s "q"; --', 3)) v(k, y, c, v)

PIVOT t ON y USING sum(v)
---- names
k | c | 1 | 10 | 2
b | x | 5 | NULL | NULL
a | X | NULL | 1 | NULL
NULL | it's "q"; -- | NULL | NULL | 3
a | x | 10 | NULL | NULL
a | y | NULL | NULL | 20
b | NULL | NULL | NULL | NULL

PIVOT t ON y, c GROUP BY k
---- names
k | 1_X | 1_it's "q"; -- | 1_x_1 | 1_y | 10_X | 10_it's "q"; -- | 10_x_1 | 10_y | 2_X | 2_it's "q"; -- | 2_x_1 | 2_y
NULL | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 1 | 0 | 0
a | 0 | 0 | 1 | 0 | 1 | 0 | 0 | 0 | 0 | 0 | 0 | 1
b | 0 | 0 | 1 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0

PIVOT t ON c USING sum(v) AS s GROUP BY k
---- names
k | X_s | it's "q"; --_s | x_s_1 | y_s
NULL | NULL | 3 | NULL | NULL
a | 1 | NULL | 10 | 20
b | NULL | NULL | 5 | NULL

PIVOT t ON y IN (1, NULL, 2 AS two, 99) USING sum(v), max(v) AS m, count(*) n GROUP BY k
---- names
k | 1_sum(v) | 1_m | 1_n | NULL_sum(v) | NULL_m | NULL_n | two_sum(v) | two_m | two_n | 99_sum(v) | 99_m | 99_n
NULL | NULL | NULL | 0 | NULL | NULL | 0 | 3 | 3 | 1 | NULL | NULL | 0
a | 10 | 10 | 1 | NULL | NULL | 0 | 20 | 20 | 1 | NULL | NULL | 0
b | 5 | 5 | 1 | 7 | 7 | 1 | NULL | NULL | 0 | NULL | NULL | 0

PIVOT t ON y USING sum(v) GROUP BY k ORDER BY "1" DESC NULLS LAST LIMIT 1
---- names
k | 1 | 10 | 2
a | 10 | 1 | 20

PIVOT t ON y > 1 USING sum(v) + 1 GROUP BY k
---- names
k | false | true
NULL | NULL | 4
a | 11 | 22
b | 6 | NULL

PIVOT t ON DATE '2024-01-01' + y USING min(c) GROUP BY k
---- names
k | 2024-01-02 | 2024-01-03 | 2024-01-11
NULL | NULL | it's "q"; -- | NULL
a | x | y | X
b | x | NULL | NULL

PIVOT t ON y / 4 USING min(c) GROUP BY k
---- names
k | 0.25 | 0.5 | 2.5
NULL | NULL | it's "q"; -- | NULL
a | x | y | X
b | x | NULL | NULL

PIVOT t USING sum(v) GROUP BY k
---- names
k | sum(v)
NULL | 3
a | 31
b | 12

PIVOT (FROM t WHERE false) ON y USING sum(v)
---- names
k | c

PIVOT t ON y IN (SELECT DISTINCT y FROM t WHERE y > 1 ORDER BY y DESC) USING sum(v) GROUP BY k
---- names
k | 10 | 2
NULL | NULL | 3
a | 1 | 20
b | NULL | NULL

PIVOT t JOIN (VALUES (1, 'one'), (2, 'two')) n(i, word) ON y = i ON word USING sum(v) GROUP BY k
---- names
k | one | two
NULL | NULL | 3
a | 10 | 20
b | 5 | NULL

FROM t PIVOT (sum(v) AS s, count(v) AS n FOR y IN (1, 2) c IN (x, 'y') GROUP BY k)
---- names
k | 1_x_s | 1_x_n | 1_y_s | 1_y_n | 2_x_s | 2_x_n | 2_y_s | 2_y_n
NULL | NULL | 0 | NULL | 0 | NULL | 0 | NULL | 0
a | 10 | 1 | NULL | 0 | NULL | 0 | 20 | 1
b | 5 | 1 | NULL | 0 | NULL | 0 | NULL | 0

FROM t PIVOT (sum(v) FOR (y, c) IN ((1, 'x'), (2, 'y') AS b))
---- names
k | 1_x | b
NULL | NULL | NULL
a | 10 | 20
b | 5 | NULL

SELECT p.key, p.one + u.v AS total FROM t PIVOT (sum(v) FOR y IN (1) GROUP BY k) AS p(key, one) JOIN t u ON u.k = p.key
---- names
key | total
a | 20
a | 30
b | 10
b | 12
a | 11

FROM (SELECT y::VARCHAR AS y, v FROM t) PIVOT (sum(v) FOR y IN (1, 2))
---- names
1 | 2
15 | 23

WITH a AS (SELECT k, y FROM t) PIVOT a ON k
---- names
y | a | b
NULL | 0 | 1
1 | 1 | 1
2 | 1 | 0
10 | 1 | 0

SELECT k, "2" FROM (PIVOT t ON y USING sum(v) GROUP BY k) WHERE "2" > 5
---- names
k | 2
a | 20

PIVOT (PIVOT t ON y USING sum(v) GROUP BY k) ON k USING max("1") GROUP BY "10"
---- names
10 | a | b
NULL | NULL | 5
1 | 10 | NULL

CREATE TABLE wide AS PIVOT t ON k USING sum(v) GROUP BY y

FROM wide
---- names
y | a | b
NULL | NULL | 7
1 | 10 | 5
2 | 20 | NULL
10 | 1 | NULL

CREATE VIEW listed AS PIVOT t ON k IN ('a') USING sum(v) GROUP BY y

FROM listed
---- names
y | a
NULL | NULL
1 | 10
2 | 20
10 | 1

-- The rest is Spillway's own. DuckDB drops this FILTER, and cannot see b in the next case.
PIVOT t ON k || y USING count(DISTINCT c) FILTER (WHERE v > 1)
---- names
a1 | a10 | a2 | b1
1 | 0 | 1 | 1

WITH a AS (SELECT k, y, v FROM t), b AS (FROM a WHERE v > 1), p AS (PIVOT b ON y USING sum(v))
SELECT p.*, (SELECT count(*) FROM a) AS n FROM p
---- names
k | 1 | 2 | n
a | 10 | 20 | 6
b | 5 | NULL | 6
NULL | NULL | 3 | 6

FROM t JOIN (VALUES (1, 'one'), (2, 'two')) n(i, word) ON y = i PIVOT (sum(v) FOR word IN ('one') GROUP BY i)
----
1 | 15
2 | NULL

SELECT n, (FROM (SELECT y, v FROM t WHERE v > n) PIVOT (sum(v) FOR y IN (1))) FROM (VALUES (0), (6)) o(n)
----
0 | 15
6 | 10

PIVOT (VALUES (''), ('a'), ('')) v(s) ON s
---- names
'' | a
2 | 1

PIVOT (VALUES ([1, NULL]), ([2]), ([1, NULL])) v(s) ON s
----
2 | 1

SELECT "0", "299" FROM (PIVOT (SELECT i % 300 AS m FROM range(601) r(i)) ON m)
----
3 | 2

CREATE VIEW found AS PIVOT t ON y
---- error: in a view, PIVOT

PIVOT range(10001) r(i) ON i
---- error: more than 10000 columns

PIVOT range(50000) r(i) ON i
---- error: more than 10000 columns

PIVOT range(101) r(i) ON i, -i
---- error: more than 10000 columns

PIVOT range(50) r(i) ON repeat('x', 100000) || i
---- error: more than 4 MiB

PIVOT t ON y USING v
---- error: needs an aggregate

PIVOT t ON y USING sum(v) + length(c) GROUP BY k
---- error: must be in GROUP BY

PIVOT t ON sum(y)
---- error: an aggregate is not allowed

PIVOT t ON missing
---- error: unknown column

PIVOT t ON c::INT
---- error: INT

PIVOT t ON (y, c) IN (1)
---- error: on 2 columns, but this has 1 value

PIVOT t ON y IN (SELECT 1, 2)
---- error: one column

PIVOT range(0) r(i) ON i
---- error: has no columns

FROM t PIVOT (sum(v) FOR y)
---- error: expected IN

SELECT (PIVOT (SELECT o.k AS s) ON s) FROM t o
---- error: depend on an outer query

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL (PIVOT range(1) g(i) ON i IN (FROM r))) FROM r
---- error: depend on its own result

UNPIVOT t ON y
---- error: UNPIVOT is not supported
