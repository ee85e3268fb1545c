CREATE VIEW t AS SELECT * FROM (VALUES
  (1, 'apple', 10, 1.50, 0.5::DOUBLE, DATE '2024-01-31'),
  (2, 'banana', 20, 2.25, 1.5::DOUBLE, DATE '2024-02-29'),
  (3, 'apple', NULL, 3.00, NULL, NULL),
  (4, NULL, 40, NULL, -2.5::DOUBLE, DATE '1999-12-31'),
  (5, 'a name longer than twelve bytes', 20, -4.75, 8::DOUBLE, DATE '2024-01-31'),
  (6, '', -5, 0.00, 0::DOUBLE, DATE '1970-01-01'),
  (7, NULL, NULL, 9.99, 3.25::DOUBLE, DATE '2000-06-15')) AS v(id, name, n, price, x, day)

SELECT id, n FROM t ORDER BY n, id DESC
---- ordered
6 | -5
1 | 10
5 | 20
2 | 20
4 | 40
7 | NULL
3 | NULL

-- NULL is the largest value, so it comes first when descending.
SELECT id FROM t ORDER BY n DESC, id
---- ordered
3
7
4
2
5
1
6

SELECT id, name FROM t ORDER BY name NULLS FIRST, id
---- ordered
4 | NULL
7 | NULL
6 | (empty)
5 | a name longer than twelve bytes
1 | apple
3 | apple
2 | banana

SELECT id, name FROM t ORDER BY name DESC NULLS LAST, id
---- ordered
2 | banana
1 | apple
3 | apple
5 | a name longer than twelve bytes
6 | (empty)
4 | NULL
7 | NULL

SELECT id FROM t ORDER BY price
---- ordered
5
6
1
2
3
7
4

SELECT id FROM t ORDER BY x DESC NULLS LAST LIMIT 3
---- ordered
5
7
2

SELECT id FROM t ORDER BY day, id LIMIT 3 OFFSET 2
---- ordered
7
1
5

SELECT -id AS id FROM t ORDER BY id LIMIT 2
---- ordered
-7
-6

SELECT name, id FROM t ORDER BY length(name), 2
---- ordered
(empty) | 6
apple | 1
apple | 3
banana | 2
a name longer than twelve bytes | 5
NULL | 4
NULL | 7

SELECT DISTINCT n FROM t ORDER BY n LIMIT 3
---- ordered
-5
10
20

SELECT id FROM t ORDER BY id LIMIT 5 OFFSET 100
---- ordered

SELECT v FROM (VALUES ('NaN'::DOUBLE), (1::DOUBLE), ('-Infinity'::DOUBLE), (NULL), ('Infinity'::DOUBLE), (-1::DOUBLE)) AS f(v) ORDER BY v
---- ordered
-inf
-1.0
1.0
inf
nan
NULL

SELECT s FROM (VALUES ('the same long prefix b'), ('the same long prefix'), ('é'), ('Z'), ('the same long prefix a'), ('a')) AS v(s) ORDER BY s DESC
---- ordered
é
the same long prefix b
the same long prefix a
the same long prefix
a
Z

SELECT a FROM (VALUES ([2]), ([1, 5]), ([]), ([1]), ([1, NULL])) AS v(a) ORDER BY a
---- ordered
[]
[1]
[1, 5]
[1, NULL]
[2]

-- Enough rows to fill several batches.
SELECT i FROM range(10000) r(i) ORDER BY i * 7919 % 10007 LIMIT 4
---- ordered
0
8967
7927
6887

SELECT i FROM range(10000) r(i) ORDER BY i % 10 DESC, i * 7919 % 10007 OFFSET 9996
---- ordered
4160
3120
2080
1040

SELECT s FROM (SELECT 'row number ' || i * 7919 % 10007 AS s FROM range(6000) r(i)) AS v ORDER BY s LIMIT 3 OFFSET 4095
---- ordered
row number 7144
row number 7145
row number 7146

SELECT id FROM t ORDER BY 2
---- error: ORDER BY
