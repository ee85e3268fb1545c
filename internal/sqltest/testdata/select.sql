CREATE VIEW t AS SELECT * FROM (VALUES
  (1, 'apple', 10, 1.50, 0.5::DOUBLE, DATE '2024-01-31'),
  (2, 'banana', 20, 2.25, 1.5::DOUBLE, DATE '2024-02-29'),
  (3, 'apple', NULL, 3.00, NULL, NULL),
  (4, NULL, 40, NULL, -2.5::DOUBLE, DATE '1999-12-31'),
  (5, 'a name longer than twelve bytes', 20, -4.75, 8::DOUBLE, DATE '2024-01-31'),
  (6, '', -5, 0.00, 0::DOUBLE, DATE '1970-01-01'),
  (7, NULL, NULL, 9.99, 3.25::DOUBLE, DATE '2000-06-15')) AS v(id, name, n, price, x, day)

SELECT 1 AS one, 'two' AS "Two words", NULL AS nothing
---- ordered names
one | Two words | nothing
1 | two | NULL

SELECT * FROM t ORDER BY id
---- ordered names
id | name | n | price | x | day
1 | apple | 10 | 1.50 | 0.5 | 2024-01-31
2 | banana | 20 | 2.25 | 1.5 | 2024-02-29
3 | apple | NULL | 3.00 | NULL | NULL
4 | NULL | 40 | NULL | -2.5 | 1999-12-31
5 | a name longer than twelve bytes | 20 | -4.75 | 8.0 | 2024-01-31
6 | (empty) | -5 | 0.00 | 0.0 | 1970-01-01
7 | NULL | NULL | 9.99 | 3.25 | 2000-06-15

SELECT T.ID, Name FROM t WHERE id = 2
---- ordered names
id | name
2 | banana

SELECT * EXCLUDE (x, day) REPLACE (n + 1 AS n) FROM t WHERE id < 3 ORDER BY id
---- ordered names
id | name | n | price
1 | apple | 11 | 1.50
2 | banana | 21 | 2.25

-- Scans, filters, projections and LIMIT keep their input's order.
SELECT id FROM t WHERE n > 10
---- ordered
2
4
5

SELECT id FROM t WHERE NOT (n > 10)
---- ordered
1
6

SELECT id FROM t WHERE n > 10 OR name = 'apple'
---- ordered
1
2
3
4
5

SELECT id FROM t WHERE name IS NULL AND n IS NOT NULL
---- ordered
4

SELECT id FROM t WHERE n BETWEEN 10 AND 20 AND day >= DATE '2024-01-31'
---- ordered
1
2
5

SELECT id FROM t WHERE name IN ('apple', '', 'none')
---- ordered
1
3
6

SELECT id FROM t WHERE n NOT IN (10, NULL)
---- ordered

SELECT id FROM t WHERE name LIKE '%an%' OR name ILIKE 'APP_E'
---- ordered
1
2
3
5

SELECT id FROM t WHERE n IS DISTINCT FROM 20
---- ordered
1
3
4
6
7

SELECT id FROM t WHERE false
---- ordered

SELECT id FROM t LIMIT 3 OFFSET 2
---- ordered
3
4
5

SELECT id FROM t LIMIT 0
---- ordered

SELECT id FROM t OFFSET 6
---- ordered
7

SELECT i FROM range(5000) r(i) WHERE i % 999 = 0
---- ordered
0
999
1998
2997
3996
4995

SELECT i FROM range(1000000000000) r(i) LIMIT 3 OFFSET 4095
---- ordered
4095
4096
4097

-- Series.
SELECT * FROM generate_series(1, 3)
---- ordered names
generate_series
1
2
3

SELECT * FROM range(3)
---- ordered names
range
0
1
2

SELECT * FROM range(10, 0, -4)
---- ordered
10
6
2

SELECT * FROM generate_series(5, 1)
---- ordered

SELECT * FROM generate_series(9223372036854775806, 9223372036854775807)
---- ordered
9223372036854775806
9223372036854775807

-- Derived tables, WITH and VALUES.
SELECT b, a FROM (SELECT id, n * 2 FROM t WHERE n < 40) AS d(a, b) WHERE b > 0
---- ordered
20 | 1
40 | 2
40 | 5

WITH big AS (SELECT id, n FROM t WHERE n >= 20), odd(k) AS (SELECT id FROM big WHERE id % 2 = 1) SELECT k FROM odd
---- ordered
5

WITH t AS (SELECT 42 AS id) SELECT id FROM t
---- ordered
42

SELECT id FROM (SELECT id FROM t ORDER BY id DESC LIMIT 3) AS top WHERE id < 7 ORDER BY id
---- ordered
5
6

VALUES (1, 'a'), (2.5, NULL)
---- ordered
1.0 | a
2.5 | NULL

-- Mistakes.
SELECT nmae FROM t
---- error: did you mean "name"

SELECT uper(name) FROM t
---- error: did you mean "upper"

SELECT * FROM nowhere
---- error: nowhere

SELECT * FORM t
---- error: FORM

SELECT id FROM t LIMIT -1
---- error: LIMIT
