CREATE TABLE people (id INT NOT NULL, name VARCHAR, height DECIMAL(3, 2), born DATE)

SELECT * FROM people
---- ordered names
id | name | height | born

SELECT count(*), max(name) FROM people
----
0 | NULL

DESCRIBE people
---- ordered
id | INT | NO
name | STRING | YES
height | DECIMAL(3,2) | YES
born | DATE | YES

INSERT INTO people VALUES (1, 'Ada', 1.654, '1815-12-10'), ('2', 42, 2, DEFAULT)

INSERT INTO people (born, ID) VALUES (DATE '2000-01-01', 3)

INSERT INTO people (id, name) SELECT id + 10, name || '!' FROM people WHERE name IS NOT NULL

SELECT * FROM people
---- ordered
1 | Ada | 1.65 | 1815-12-10
2 | 42 | 2.00 | NULL
3 | NULL | NULL | 2000-01-01
11 | Ada! | NULL | NULL
12 | 42! | NULL | NULL

-- An INSERT that fails adds nothing.
INSERT INTO people (id) SELECT nullif(i, 4999) FROM range(5000) r(i)
---- error: NOT NULL

INSERT INTO people (name) VALUES ('nobody')
---- error: NOT NULL

INSERT INTO people (id) VALUES (4), ('many')
---- error: many

INSERT INTO people (id, height) VALUES (4, 12)
---- error: 12

INSERT INTO people VALUES (4)
---- error: fills 4 columns

INSERT INTO people (id, nmae) VALUES (4, 'x')
---- error: did you mean "name"

INSERT INTO people (id, id) VALUES (4, 5)
---- error: named twice

INSERT INTO people SELECT * FROM people WHERE false

SELECT count(*) FROM people
----
5

-- A table can be replaced by a query of itself.
CREATE OR REPLACE TABLE people AS SELECT id, name, NULL AS unknown FROM people WHERE id < 3

SELECT * FROM people
---- ordered names
id | name | unknown
1 | Ada | NULL
2 | 42 | NULL

CREATE TABLE People (a INT)
---- error: already exists

CREATE OR REPLACE VIEW people AS SELECT 1
---- error: is a table, not a view

CREATE OR REPLACE TABLE people AS SELECT name::INT FROM people
---- error: Ada

CREATE TABLE IF NOT EXISTS people AS SELECT 1

SELECT count(*) FROM people
----
2

CREATE TABLE twice (a INT, A INT)
---- error: named twice

CREATE TABLE repeated AS SELECT 1 AS a, 2 AS a, 3 AS a

SELECT * FROM repeated
---- ordered names
a | a_1 | a_2
1 | 2 | 3

-- A table keeps its rows' order.
CREATE TABLE sorted(k) AS SELECT i FROM range(5000) r(i) ORDER BY i DESC

SELECT k FROM sorted LIMIT 3 OFFSET 2047
---- ordered
2952
2951
2950

-- Every type comes back as it went in.
CREATE TABLE kinds (a BOOLEAN, b BIGINT, c FLOAT, d DOUBLE, e DECIMAL(30, 4), f BLOB, g TIME, h TIMESTAMP, i INTERVAL, j INT[], k STRUCT(x INT, "y z" VARCHAR))

INSERT INTO kinds VALUES
  (true, -9223372036854775808, 1.5, 1e300, 12345678901234567890.1234, 'ab', '23:59:59.999999', '1969-12-31 23:59:59.5', INTERVAL '1 year 2 days 3 microseconds', [1, NULL], {'x': 1, 'y z': 'w'}),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)

SELECT * FROM kinds
---- ordered
true | -9223372036854775808 | 1.5 | 1e+300 | 12345678901234567890.1234 | ab | 23:59:59.999999 | 1969-12-31 23:59:59.5 | 1 year 2 days 00:00:00.000003 | [1, NULL] | {'x': 1, 'y z': w}
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

CREATE TABLE more (a BIG_DECIMAL, b JSON, c MAP(STRING, LONG)); INSERT INTO more VALUES ('1234567890123456789012345678901234567890.50', '{"a":1}', MAP(['k'], [1]))

SELECT * FROM more
---- ordered
1234567890123456789012345678901234567890.50 | {"a":1} | {k=1}

DROP TABLE kinds; DROP TABLE more; DROP TABLE repeated; DROP TABLE IF EXISTS repeated

SHOW TABLES
---- ordered
people
sorted
