CREATE VIEW t AS SELECT * FROM (VALUES
  (1, 'apple', 10, 1.50, 0.5::DOUBLE, DATE '2024-01-31'),
  (2, 'banana', 20, 2.25, 1.5::DOUBLE, DATE '2024-02-29'),
  (3, 'apple', NULL, 3.00, NULL, NULL),
  (4, NULL, 40, NULL, -2.5::DOUBLE, DATE '1999-12-31'),
  (5, 'a name longer than twelve bytes', 20, -4.75, 8::DOUBLE, DATE '2024-01-31'),
  (6, '', -5, 0.00, 0::DOUBLE, DATE '1970-01-01'),
  (7, NULL, NULL, 9.99, 3.25::DOUBLE, DATE '2000-06-15')) AS v(id, name, n, price, x, day)

SELECT count(*), count(n), sum(n), avg(n), min(n), max(n) FROM t
----
7 | 5 | 85 | 17.0 | -5 | 40

SELECT min(name), max(name), min(day), max(day), sum(price), avg(price), sum(x) FROM t
----
(empty) | banana | 1970-01-01 | 2024-02-29 | 11.99 | 1.9983333333333333 | 10.75

SELECT count(*), count(n), sum(n), avg(x), min(name) FROM t WHERE id > 100
----
0 | 0 | NULL | NULL | NULL

SELECT name, count(*) FROM t WHERE id > 100 GROUP BY name
----

SELECT name, count(*), count(n), sum(n), min(price), max(x) FROM t GROUP BY name
----
(empty) | 1 | 1 | -5 | 0.00 | 0.0
NULL | 2 | 1 | 40 | 9.99 | 3.25
a name longer than twelve bytes | 1 | 1 | 20 | -4.75 | 8.0
apple | 2 | 1 | 10 | 1.50 | 0.5
banana | 1 | 1 | 20 | 2.25 | 1.5

SELECT n, day, count(*) FROM t GROUP BY n, day
----
-5 | 1970-01-01 | 1
10 | 2024-01-31 | 1
20 | 2024-01-31 | 1
20 | 2024-02-29 | 1
40 | 1999-12-31 | 1
NULL | 2000-06-15 | 1
NULL | NULL | 1

SELECT id % 2 AS odd, sum(price) * 2, max(name) FROM t GROUP BY odd
----
0 | 4.50 | banana
1 | 19.48 | apple

SELECT id % 3 + 1, sum(n) FROM t GROUP BY id % 3
----
1 | -5
2 | 50
3 | 40

SELECT name, sum(n) FROM t GROUP BY 1 HAVING count(*) > 1
----
NULL | 40
apple | 10

SELECT name, sum(n) AS total FROM t GROUP BY ALL HAVING total > 10
----
NULL | 40
a name longer than twelve bytes | 20
banana | 20

SELECT count(*) FROM t HAVING min(id) > 1
----

SELECT var_samp(x), var_pop(x), stddev(n), stddev_pop(n), corr(x, n) FROM t
----
12.810416666666665 | 10.675347222222221 | 16.431676725154983 | 14.696938456699069 | -0.12610547006950726

SELECT name, variance(id), stddev(id) FROM t GROUP BY name
----
(empty) | NULL | NULL
NULL | 4.5 | 2.1213203435596424
a name longer than twelve bytes | NULL | NULL
apple | 2.0 | 1.4142135623730951
banana | NULL | NULL

SELECT DISTINCT name FROM t
----
(empty)
NULL
a name longer than twelve bytes
apple
banana

SELECT DISTINCT n, day FROM t
----
-5 | 1970-01-01
10 | 2024-01-31
20 | 2024-01-31
20 | 2024-02-29
40 | 1999-12-31
NULL | 2000-06-15
NULL | NULL

SELECT name, count(*) AS c FROM t GROUP BY name ORDER BY c DESC, sum(id)
---- ordered
apple | 2
NULL | 2
banana | 1
a name longer than twelve bytes | 1
(empty) | 1

SELECT max(total), count(*) FROM (SELECT name, sum(id) AS total FROM t GROUP BY name) AS sums
----
11 | 5

-- Sums accumulate wide.
SELECT sum(v) FROM (VALUES (9223372036854775807), (9223372036854775807), (-5)) AS big(v)
----
18446744073709551609

-- Keys are equal by content.
SELECT count(*), min(id) FROM (VALUES (1, 0.0::DOUBLE), (2, -0.0::DOUBLE), (3, 'NaN'::DOUBLE), (4, -('NaN'::DOUBLE)), (5, NULL)) AS v(id, k) GROUP BY k
----
1 | 5
2 | 1
2 | 3

SELECT k, count(*) FROM (VALUES ([1, 2]), ([1, 2]), ([1]), ([]), (NULL), ([NULL])) AS v(k) GROUP BY k
----
NULL | 1
[1, 2] | 2
[1] | 1
[NULL] | 1
[] | 1

-- Enough groups to fill several batches.
SELECT count(*), sum(k), min(c), max(c), sum(s) FROM (SELECT i * 7919 % 3001 AS k, count(*) AS c, sum(i) AS s FROM range(9000) r(i) GROUP BY k) AS g
----
3001 | 4501500 | 2 | 3 | 40495500

SELECT count(*), min(k), max(k), max(last) FROM (SELECT 'a key that is not short ' || i % 2500 AS k, max('value number ' || i) AS last FROM range(6000) r(i) GROUP BY k) AS g
----
2500 | a key that is not short 0 | a key that is not short 999 | value number 999

SELECT i % 3, i % 2 = 0, count(*), avg(i) FROM range(10000) r(i) GROUP BY 1, 2
----
0 | false | 1667 | 5001.0
0 | true | 1667 | 4998.0
1 | false | 1667 | 4999.0
1 | true | 1666 | 4999.0
2 | false | 1666 | 5000.0
2 | true | 1667 | 5000.0

-- Mistakes.
SELECT name, n FROM t GROUP BY name
---- error: GROUP BY

SELECT id FROM t WHERE sum(n) > 1
---- error: WHERE

SELECT sum(count(*)) FROM t
---- error: aggregate

SELECT sum(name) FROM t
---- error: STRING
