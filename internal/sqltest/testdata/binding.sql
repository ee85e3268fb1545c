-- What names mean, and where subqueries, windows and UNNEST are evaluated. The rows are DuckDB's.

CREATE VIEW t AS SELECT * FROM (VALUES
  (1, 1, 10, 'x'), (2, 1, 20, 'y'), (3, 2, NULL, 'x'), (4, NULL, 40, NULL), (5, 3, 5, 'y')) AS v(id, k, a, s)

CREATE VIEW u AS SELECT * FROM (VALUES (1, 5), (1, 15), (2, 7), (NULL, 30), (9, 50)) AS v(k, b)

-- Aliases
SELECT a + 1 AS x, x * 2 AS y FROM t WHERE y > 30
----
21 | 42
41 | 82

SELECT -a AS a FROM t WHERE a > 15
----
-20
-40

SELECT k, sum(a) AS a FROM t GROUP BY k HAVING a > 20
----
1 | 30
NULL | 40

SELECT a % 20 AS a, count(*) FROM t GROUP BY a % 20 HAVING a > 0
----
10 | 1
5 | 1

SELECT -id AS id FROM t ORDER BY id + 0
---- ordered
-1
-2
-3
-4
-5

SELECT id, (SELECT b AS a FROM u WHERE a = 10 AND b = 5) FROM t
----
1 | NULL
2 | NULL
3 | NULL
4 | NULL
5 | NULL

SELECT id + 1 AS x, (SELECT x + 1) FROM t
----
2 | 3
3 | 4
4 | 5
5 | 6
6 | 7

-- Grouping
SELECT k, s, grouping(k, s), grouping_id(s), sum(a) FROM t GROUP BY CUBE (k, s)
----
1 | NULL | 1 | 1 | 30
1 | x | 0 | 0 | 10
1 | y | 0 | 0 | 20
2 | NULL | 1 | 1 | NULL
2 | x | 0 | 0 | NULL
3 | NULL | 1 | 1 | 5
3 | y | 0 | 0 | 5
NULL | NULL | 0 | 0 | 40
NULL | NULL | 1 | 1 | 40
NULL | NULL | 2 | 0 | 40
NULL | NULL | 3 | 1 | 75
NULL | x | 2 | 0 | 10
NULL | y | 2 | 0 | 25

SELECT k, count(*) FROM t GROUP BY GROUPING SETS ((k), (k), ())
----
1 | 2
1 | 2
2 | 1
2 | 1
3 | 1
3 | 1
NULL | 1
NULL | 1
NULL | 5

SELECT count(*) FROM t WHERE false GROUP BY ROLLUP (k)
----
0

SELECT k, sum(k), (SELECT count(*) FROM u WHERE u.k = t.k) FROM t GROUP BY ROLLUP (k)
----
1 | 2 | 2
2 | 2 | 1
3 | 3 | 0
NULL | 7 | 0
NULL | NULL | 0

SELECT k % 2, 'x', max(a) FROM t GROUP BY ALL
----
0 | x | NULL
1 | x | 20
NULL | x | 40

SELECT 1 FROM t HAVING true
----
1

SELECT (SELECT max(b) FROM u WHERE u.k = t.k) AS m, count(*) FROM t GROUP BY m
----
15 | 2
7 | 1
NULL | 2

SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY a DESC), percentile_disc(0) WITHIN GROUP (ORDER BY a DESC), mode() WITHIN GROUP (ORDER BY k) FROM t
----
25.0 | 40 | 1

SELECT string_agg(DISTINCT a, '/' ORDER BY a DESC), string_agg(s, '' ORDER BY id DESC) FROM t
----
40/20/10/5 | yxyx

SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, id DESC
---- ordered
1 | 2
2 | 3
3 | 5
NULL | 4

SELECT k IN (SELECT k FROM u), count(*) FROM t GROUP BY k in (select k from u) ORDER BY k IN (SELECT k FROM u)
---- ordered
true | 3
NULL | 2

SELECT (SELECT max(b) FROM u WHERE u.k = t.k) + 1, count(*) FROM t GROUP BY (SELECT max(b) FROM u WHERE u.k = t.k) + 1
----
16 | 2
8 | 1
NULL | 2

-- Windows
SELECT k, sum(sum(a)) OVER (ORDER BY k) FROM t GROUP BY k
----
1 | 30
2 | 30
3 | 35
NULL | 75

SELECT id, count(*) OVER (ORDER BY a DESC RANGE BETWEEN 15 PRECEDING AND 5 FOLLOWING) FROM t
----
1 | 3
2 | 1
3 | 1
4 | 1
5 | 3

SELECT id, lag(a, 1, -1) OVER w, last_value(a IGNORE NULLS) OVER (w ROWS 1 PRECEDING) FROM t WINDOW w AS (ORDER BY id)
----
1 | -1 | 10
2 | 10 | 20
3 | 20 | 20
4 | NULL | 40
5 | 40 | 5

SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n FROM t QUALIFY n = 1
----
2 | 1
3 | 1
4 | 1
5 | 1

SELECT id, sum((SELECT count(*) FROM u WHERE u.k = t.k)) OVER (ORDER BY id) FROM t
----
1 | 2
2 | 4
3 | 5
4 | 5
5 | 5

-- Subqueries
SELECT id, k IN (SELECT k FROM u), a > ALL (SELECT b FROM u WHERE u.k = t.k), a < ANY (SELECT b FROM u) FROM t
----
1 | true | false | true
2 | true | true | true
3 | true | NULL | NULL
4 | NULL | true | true
5 | NULL | true | true

SELECT id FROM t WHERE (k, a) IN (SELECT k, b * 2 FROM u)
----
1

SELECT k FROM t GROUP BY k HAVING EXISTS (SELECT 1 FROM u WHERE b > sum(a))
----
1
3
NULL

SELECT (SELECT sum(a)) FROM t
----
75

SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND b < (SELECT max(x.a) FROM t x WHERE x.id > t.id))
----
1
2
3

SELECT id FROM t ORDER BY (SELECT min(b) FROM u WHERE u.k = t.k), id DESC
---- ordered
2
1
3
5
4

SELECT id, ARRAY(SELECT b FROM u WHERE u.k = t.k ORDER BY b DESC) FROM t
----
1 | [15, 5]
2 | [15, 5]
3 | [7]
4 | []
5 | []

SELECT id, k = ANY (list) FROM t, (VALUES ([2, 3])) v(list)
----
1 | false
2 | false
3 | true
4 | NULL
5 | true

SELECT id, x FROM t, LATERAL (VALUES (a), (id)) v(x) WHERE id < 3
----
1 | 1
1 | 10
2 | 2
2 | 20

-- Joins
SELECT k, t.k, u.k, id, b FROM t FULL JOIN u USING (k)
----
1 | 1 | 1 | 1 | 15
1 | 1 | 1 | 1 | 5
1 | 1 | 1 | 2 | 15
1 | 1 | 1 | 2 | 5
2 | 2 | 2 | 3 | 7
3 | 3 | NULL | 5 | NULL
9 | NULL | 9 | NULL | 50
NULL | NULL | NULL | 4 | NULL
NULL | NULL | NULL | NULL | 30

SELECT * FROM t NATURAL RIGHT JOIN u
----
1 | 1 | 10 | x | 15
1 | 1 | 10 | x | 5
2 | 1 | 20 | y | 15
2 | 1 | 20 | y | 5
3 | 2 | NULL | x | 7
NULL | 9 | NULL | NULL | 50
NULL | NULL | NULL | NULL | 30

SELECT id, b FROM t LEFT JOIN u ON t.k = u.k AND b = (SELECT max(b) FROM u x WHERE x.k = t.k)
----
1 | 15
2 | 15
3 | 7
4 | NULL
5 | NULL

SELECT id, b FROM t LEFT JOIN u ON t.k = u.k AND EXISTS (SELECT 1 FROM u x WHERE x.b > u.b AND x.k = t.k)
----
1 | 5
2 | 5
3 | NULL
4 | NULL
5 | NULL

SELECT id, b FROM t FULL JOIN u ON t.k = u.k AND b IN (SELECT a / 2 FROM t)
----
1 | 5
2 | 5
3 | NULL
4 | NULL
5 | NULL
NULL | 15
NULL | 30
NULL | 50
NULL | 7

SELECT id, b FROM t ASOF LEFT JOIN u ON t.k = u.k AND b <= a
----
1 | 5
2 | 15
3 | NULL
4 | NULL
5 | NULL

SELECT id FROM t ANTI JOIN u USING (k)
----
4
5

-- UNNEST and series
SELECT unnest([1, 2, 3]), unnest(['a'])
----
1 | a
2 | NULL
3 | NULL

SELECT k, unnest([min(a), max(a)]) FROM t WHERE k = 1 GROUP BY k
----
1 | 10
1 | 20

SELECT id, x, n FROM t, unnest([a, k]) WITH ORDINALITY v(x, n) WHERE id = 1
----
1 | 1 | 2
1 | 10 | 1

SELECT id, x FROM t, range(k) v(x)
----
1 | 0
2 | 0
3 | 0
3 | 1
5 | 0
5 | 1
5 | 2

SELECT id, n, x FROM t, ((VALUES (1), (2)) v(n) CROSS JOIN unnest([v.n + 1]) w(x)) WHERE id = 1
----
1 | 1 | 2
1 | 2 | 3

SELECT * FROM range(TIMESTAMP '2024-01-31', TIMESTAMP '2024-04-01', INTERVAL 1 MONTH)
----
2024-01-31 00:00:00
2024-02-29 00:00:00
2024-03-29 00:00:00

-- CTEs and set operations
WITH x AS (SELECT random() AS r) SELECT a.r = b.r FROM x a, x b
----
true

WITH t AS (SELECT id FROM t WHERE id < 3) SELECT * FROM (WITH t AS (SELECT -id FROM t) FROM t)
----
-1
-2

SELECT id, (WITH x AS (SELECT b FROM u WHERE u.k = t.k) SELECT count(*) FROM x, x y) FROM t
----
1 | 4
2 | 4
3 | 1
4 | 0
5 | 0

WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n * 2 % 7 FROM r) SELECT a.n + b.n FROM r a JOIN r b USING (n)
----
2
4
8

SELECT k FROM t UNION SELECT 2.5 UNION SELECT b FROM u ORDER BY k DESC LIMIT 4 OFFSET 1
---- ordered
50.0
30.0
15.0
7.0

SELECT k + 1, id FROM t UNION ALL SELECT k, b FROM u ORDER BY k + 1, b
---- ordered
1 | 5
1 | 15
2 | 1
2 | 2
2 | 7
3 | 3
4 | 5
9 | 50
NULL | 4
NULL | 30

-- DuckDB refuses these, or departs from the standard; their rows are worked out.
SELECT a + 1 AS a FROM t GROUP BY a + 1 HAVING a + 1 = 11
----
11

SELECT count(*) FROM (SELECT random() AS r, r AS same FROM range(100)) WHERE r = same
----
100

SELECT unnest(unnest([[1, 2], [3]])) + 1
----
2
3
4

SELECT count(DISTINCT k, s) FROM t
----
4

SELECT DISTINCT s FROM t ORDER BY id DESC
---- ordered
y
NULL
x

SELECT distinctCountThetaSketch(id, '', 'k = 1', 's = ''x''', 'SET_INTERSECT($1, $2)') FROM t
----
1

CREATE VIEW posts AS SELECT * FROM (VALUES (1, ['a', 'b']), (2, ['b']), (3, ['c', 'd'])) AS v(id, tags);
SET dialect = 'pinot'

SELECT id, tags = 'b', tags <> 'a', tags IN ('a', 'd'), tags BETWEEN 'aa' AND 'bb', 'c' < tags, tags LIKE 'c%' FROM posts
----
1 | true | false | true | true | false | false
2 | true | true | false | true | false | false
3 | false | true | true | false | true | true

SELECT arrayToMV(tags), count(*) FROM posts WHERE arrayToMV(tags) = 'b' GROUP BY arrayToMV(tags)
----
a | 1
b | 2

SELECT id FROM t WHERE EXISTS (SELECT b AS a FROM u WHERE a = 10)
----
1

SELECT sum(1 / id), sum(id / 2), max(id / 2) FROM t
----
2 | 7 | 2
