-- A volatile argument or filter is drawn once for each row, though an average is a sum and a count.
CREATE TABLE draws AS SELECT i FROM range(4000) r(i);
SELECT DISTINCT avg(CASE WHEN random() < 0.5 THEN 1 END) = 1, avg(1) FILTER (WHERE random() < 0.5) = 1
FROM draws GROUP BY ROLLUP (i % 2, i % 3)
----
true | true

-- Calls that only look alike: each dialect has its own lpad.
CREATE TABLE words AS SELECT 'abc' AS s;
CREATE VIEW padded AS SELECT s, lpad(s, 2, 'x') AS p FROM words

SET dialect = 'pinot';
SELECT (SELECT max(p) FROM padded), (SELECT max(lpad(s, 2, 'x')) FROM words)
----
ab | abc

SELECT p, lpad(s, 2, 'x') FROM padded
----
ab | abc

SELECT count(*) FROM padded WHERE p = 'ab' AND lpad(s, 2, 'x') = 'ab'
----
0

RESET dialect

-- Options that only print alike.
SELECT (SELECT count(customer) FROM read_csv('orders.csv', nullstr = ['Ada'])), (SELECT count(customer) FROM read_csv('orders.csv', nullstr = '[Ada]'))
----
4 | 7

-- Totals in one pass, of which some have no rows.
SELECT (SELECT array_agg(nullif(i, 1) ORDER BY i) FROM draws WHERE i < 3), (SELECT array_agg(i) FROM draws WHERE i < 0),
  (SELECT count(DISTINCT i % 5) FROM draws WHERE i > 3997), (SELECT median(i) FROM draws WHERE i < 5), (SELECT count(*) FROM draws WHERE i < 0)
----
[0, NULL, 2] | NULL | 2 | 2.0 | 0

-- Groups made once keep the order above them, and serve each round of a recursion.
SELECT a.k, a.n, b.n, b.top FROM (SELECT i % 3 AS k, count(*) AS n FROM draws GROUP BY 1) a
JOIN (SELECT i % 3 AS k, count(*) AS n, max(i) AS top FROM draws GROUP BY 1) b ON a.k = b.k ORDER BY top DESC LIMIT 2
---- ordered
0 | 1334 | 1334 | 3999
2 | 1333 | 1333 | 3998

WITH RECURSIVE walk(k, total) AS (
  SELECT k, n FROM (SELECT i % 3 AS k, count(*) AS n FROM draws GROUP BY 1) WHERE n = 1334
  UNION ALL
  SELECT g.k, total + n FROM walk JOIN (SELECT i % 3 AS k, count(*) AS n FROM draws GROUP BY 1) g ON g.k = walk.k + 1)
SELECT * FROM walk
----
0 | 1334
1 | 2667
2 | 4000
