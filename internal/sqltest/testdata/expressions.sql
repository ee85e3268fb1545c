CREATE VIEW t AS SELECT * FROM (VALUES
  (1, 'apple', 10, 1.50, 0.5::DOUBLE, DATE '2024-01-31'),
  (2, 'banana', 20, 2.25, 1.5::DOUBLE, DATE '2024-02-29'),
  (3, 'apple', NULL, 3.00, NULL, NULL),
  (4, NULL, 40, NULL, -2.5::DOUBLE, DATE '1999-12-31'),
  (5, 'a name longer than twelve bytes', 20, -4.75, 8::DOUBLE, DATE '2024-01-31'),
  (6, '', -5, 0.00, 0::DOUBLE, DATE '1970-01-01'),
  (7, NULL, NULL, 9.99, 3.25::DOUBLE, DATE '2000-06-15')) AS v(id, name, n, price, x, day)

SELECT n + 1, n - id, n * id, n / 4, n // 4, n % 3, -n FROM t
---- ordered
11 | 9 | 10 | 2.5 | 2 | 1 | -10
21 | 18 | 40 | 5.0 | 5 | 2 | -20
NULL | NULL | NULL | NULL | NULL | NULL | NULL
41 | 36 | 160 | 10.0 | 10 | 1 | -40
21 | 15 | 100 | 5.0 | 5 | 2 | -20
-4 | -11 | -30 | -1.25 | -1 | -2 | 5
NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT price + 1, price * price, price - 0.125, x * 2, x / 4 FROM t
---- ordered
2.50 | 2.2500 | 1.375 | 1.0 | 0.125
3.25 | 5.0625 | 2.125 | 3.0 | 0.375
4.00 | 9.0000 | 2.875 | NULL | NULL
NULL | NULL | NULL | -5.0 | -0.625
-3.75 | 22.5625 | -4.875 | 16.0 | 2.0
1.00 | 0.0000 | -0.125 | 0.0 | 0.0
10.99 | 99.8001 | 9.865 | 6.5 | 0.8125

SELECT id, n = 20, n <> 20, n < 20 AND x > 0, n < 20 OR x > 0 FROM t
---- ordered
1 | false | true | true | true
2 | true | false | false | true
3 | NULL | NULL | NULL | NULL
4 | false | true | false | false
5 | true | false | false | true
6 | false | true | false | true
7 | NULL | NULL | NULL | true

SELECT CASE WHEN n > 15 THEN 'big' WHEN n > 0 THEN 'small' END, CASE name WHEN 'apple' THEN 1 ELSE 0.5 END FROM t
---- ordered
small | 1.0
big | 0.5
NULL | 1.0
big | 0.5
big | 0.5
NULL | 0.5
NULL | 0.5

SELECT coalesce(name, 'unknown'), coalesce(n, id), nullif(n, 20) FROM t
---- ordered
apple | 10 | 10
banana | 20 | NULL
apple | 3 | NULL
unknown | 40 | 40
a name longer than twelve bytes | 20 | NULL
(empty) | -5 | -5
unknown | 7 | NULL

-- A branch that is not taken cannot fail.
SELECT CASE WHEN s = 'x' THEN -1 ELSE CAST(s AS INT) END FROM (VALUES ('1'), ('x'), ('3')) AS v(s)
---- ordered
1
-1
3

SELECT CAST(price AS INT), CAST(id AS VARCHAR), CAST(x AS DECIMAL(6, 1)), CAST(day AS TIMESTAMP), CAST(n AS BOOLEAN) FROM t
---- ordered
2 | 1 | 0.5 | 2024-01-31 00:00:00 | true
2 | 2 | 1.5 | 2024-02-29 00:00:00 | true
3 | 3 | NULL | NULL | NULL
NULL | 4 | -2.5 | 1999-12-31 00:00:00 | true
-5 | 5 | 8.0 | 2024-01-31 00:00:00 | true
0 | 6 | 0.0 | 1970-01-01 00:00:00 | true
10 | 7 | 3.3 | 2000-06-15 00:00:00 | NULL

SELECT '12'::BIGINT, ' 1.5 '::DOUBLE, 'true'::BOOLEAN, '2024-02-29'::DATE, '10:11:12.5'::TIME, '1.005'::DECIMAL(4, 2)
---- ordered
12 | 1.5 | true | 2024-02-29 | 10:11:12.5 | 1.01

SELECT TRY_CAST(s AS INT), TRY_CAST(s AS DATE) FROM (VALUES ('7'), ('seven'), ('2023-02-29'), ('2023-02-28'), ('3000000000')) AS v(s)
---- ordered
7 | NULL
NULL | NULL
NULL | NULL
NULL | 2023-02-28
NULL | NULL

SELECT name || '!', length(name), upper(name), substring(name, 2, 3) FROM t
---- ordered
apple! | 5 | APPLE | ppl
banana! | 6 | BANANA | ana
apple! | 5 | APPLE | ppl
NULL | NULL | NULL | NULL
a name longer than twelve bytes! | 31 | A NAME LONGER THAN TWELVE BYTES |  na
! | 0 | (empty) | (empty)
NULL | NULL | NULL | NULL

SELECT day + 1, day + INTERVAL 1 MONTH, day - DATE '2024-01-01', year(day), extract(month FROM day) FROM t
---- ordered
2024-02-01 | 2024-02-29 00:00:00 | 30 | 2024 | 1
2024-03-01 | 2024-03-29 00:00:00 | 59 | 2024 | 2
NULL | NULL | NULL | NULL | NULL
2000-01-01 | 2000-01-31 00:00:00 | -8767 | 1999 | 12
2024-02-01 | 2024-02-29 00:00:00 | 30 | 2024 | 1
1970-01-02 | 1970-02-01 00:00:00 | -19723 | 1970 | 1
2000-06-16 | 2000-07-15 00:00:00 | -8600 | 2000 | 6

SELECT DATE '1998-12-01' - INTERVAL '90' DAY, TIMESTAMP '2024-03-01 00:00:00' - TIMESTAMP '2024-02-28 12:00:00'
---- ordered
1998-09-02 00:00:00 | 1 day 12:00:00

SELECT abs(n), round(x), floor(x), pow(n, 2), greatest(id, n), least(id, n) FROM t
---- ordered
10 | 1.0 | 0.0 | 100.0 | 10 | 1
20 | 2.0 | 1.0 | 400.0 | 20 | 2
NULL | NULL | NULL | NULL | 3 | 3
40 | -3.0 | -3.0 | 1600.0 | 40 | 4
20 | 8.0 | 8.0 | 400.0 | 20 | 5
5 | 0.0 | 0.0 | 25.0 | 6 | -5
NULL | 3.0 | 3.0 | NULL | 7 | 7

SELECT 99999999999999999999.99 + 0.01, 123456789012.345678::DECIMAL(25, 6) * 1000000.5
---- ordered
100000000000000000000.00 | 123456850740740184.1728390

SELECT [id, n], {'id': id, 'name': name}, [id, n][2], {'k': id}.k FROM t WHERE id < 5
---- ordered
[1, 10] | {'id': 1, 'name': apple} | 10 | 1
[2, 20] | {'id': 2, 'name': banana} | 20 | 2
[3, NULL] | {'id': 3, 'name': apple} | NULL | 3
[4, 40] | {'id': 4, 'name': NULL} | 40 | 4

SELECT 'NaN'::DOUBLE = 'NaN'::DOUBLE, 'NaN'::DOUBLE > 'Infinity'::DOUBLE, -0.0::DOUBLE = 0.0::DOUBLE
---- ordered
true | true | true

-- Overflow is an error, never a wrap.
SELECT 2147483647 + id FROM t
---- error: overflow

SELECT 9223372036854775807 * (id + 1) FROM t
---- error: overflow

SELECT CAST(name AS INT) FROM t WHERE id = 1
---- error: apple

SELECT CAST(3000000000 AS INT)
---- error: 3000000000

SELECT day * 2 FROM t
---- error: DATE

-- No DECIMAL holds both sides, and some of the left are too large for 128 bits at the right's scale.
SELECT a::VARCHAR, a < b, a = b, b <= a, a IS DISTINCT FROM b, n > b FROM (
  SELECT a::DECIMAL(38, 2) AS a, b::DECIMAL(38, 30) AS b, n::LONG AS n FROM (VALUES
    ('1.25', '1.25', 2), ('1.25', '1.250000000000000000000000000001', 1), ('-1.25', '-1.250000000000000000000000000001', -1),
    ('999999999999999999999999999999999999.99', '99999999.999999999999999999999999999999', 9223372036854775807),
    ('-999999999999999999999999999999999999.99', '-99999999.999999999999999999999999999999', -9223372036854775807),
    ('150000000', '99999999', 99999999), (NULL, '0', NULL), ('0', NULL, 0), (NULL, NULL, 0)) v(a, b, n))
---- ordered
1.25 | false | true | true | false | true
1.25 | true | false | false | true | false
-1.25 | false | false | true | true | true
999999999999999999999999999999999999.99 | false | false | true | true | true
-999999999999999999999999999999999999.99 | true | false | false | true | false
150000000.00 | false | false | true | true | false
NULL | NULL | NULL | NULL | true | NULL
0.00 | NULL | NULL | NULL | true | NULL
NULL | NULL | NULL | NULL | false | NULL
