CREATE TABLE t (id INT NOT NULL, name STRING DEFAULT 'nobody' NOT NULL, score DOUBLE, tags STRING[])

INSERT INTO t VALUES (1, 'a', 1.5, ['x']), (2, DEFAULT, NULL, NULL), (3, 'c', 3, [])
---- changes: 3

INSERT INTO t (id) SELECT i FROM range(4, 7) r(i)
---- changes: 3

DELETE FROM t WHERE score > 2 OR id = 5
---- changes: 2

DELETE FROM t WHERE score > 100
---- changes: 0

SELECT * FROM t
---- ordered
1 | a | 1.5 | [x]
2 | nobody | NULL | NULL
4 | nobody | NULL | NULL
6 | nobody | NULL | NULL

UPDATE t SET score = id * 2, id = id + 10, tags = ['u', name] WHERE id % 2 = 0 AND id < 6
---- changes: 2

UPDATE t AS x SET name = DEFAULT, score = (SELECT max(score) FROM t WHERE id > x.id) WHERE x.name = 'a'
---- changes: 1

SELECT * FROM t
----
1 | nobody | 8.0 | [x]
6 | nobody | NULL | NULL
12 | nobody | 4.0 | [u, nobody]
14 | nobody | 8.0 | [u, nobody]

UPDATE t SET name = NULL WHERE id > 12
---- error: column "name" of table "t" is NOT NULL

UPDATE t SET id = 2147483647 - 13 + id
---- error: overflow

UPDATE t SET nmae = 'x'
---- error: table "t" has no column "nmae"

UPDATE t SET id = 1, ID = 2
---- error: named twice

UPDATE t SET id = sum(id)
---- error: cannot use an aggregate

UPDATE t SET score = v FROM (VALUES (1, 10), (1, 11)) s(k, v) WHERE k = id
---- error: a row may match only once

UPDATE t SET score = v FROM (VALUES (1, 10), (6, 60), (7, 70)) s(k, v) WHERE k = t.id
---- changes: 2

DELETE FROM t USING (VALUES (12), (12), (99)) s(k) WHERE k = id
---- changes: 1

DELETE FROM t WHERE id IN (SELECT max(id) FROM t)
---- changes: 1

SELECT id, name, score FROM t
----
1 | nobody | 10.0
6 | nobody | 60.0

ALTER TABLE t ADD COLUMN note STRING DEFAULT 'a rather long ' || 'default'; ALTER TABLE t ADD empty STRING DEFAULT ''; ALTER TABLE t ADD n LONG

ALTER TABLE t ADD COLUMN IF NOT EXISTS n DATE; ALTER TABLE IF EXISTS nothing ADD n DATE

ALTER TABLE t ADD COLUMN N INT
---- error: already has a column "n"

ALTER TABLE t ADD COLUMN m INT NOT NULL
---- error: needs a DEFAULT

ALTER TABLE t ADD COLUMN m DOUBLE DEFAULT random()
---- error: the same for every row

ALTER TABLE t ADD COLUMN m INT DEFAULT id
---- error: the DEFAULT of column "m"

ALTER TABLE t DROP COLUMN n
---- error: not supported

INSERT INTO t (id, n, empty) VALUES (7, 70, NULL); UPDATE t SET note = 'short' WHERE id = 6

SELECT id, note, empty, n FROM t
----
1 | a rather long default | (empty) | NULL
6 | short | (empty) | NULL
7 | a rather long default | NULL | 70

SELECT id FROM t WHERE n IS NULL AND note < 'b' AND empty = ''
----
1

TRUNCATE t
---- changes: 3

SELECT count(*) FROM t
----
0

CREATE TABLE big AS SELECT i, 'row ' || i AS "$row" FROM range(5000) r(i)
---- changes: 5000

DELETE FROM big WHERE i % 7 = 0 OR i BETWEEN 100 AND 2300
---- changes: 2602

DELETE FROM big WHERE "$row" LIKE '%9'
---- changes: 241

SELECT count(*), sum(i), count(*) FILTER ("$row" <> 'row ' || i) FROM big WHERE i % 3 = 1
----
721 | 2536747 | 0

SELECT i FROM big LIMIT 4 OFFSET 75
---- ordered
97
2301
2302
2304

CREATE TABLE sorted (a INT, b STRING, c DECIMAL(30, 1), d INTERVAL) WITH (sort_key = 'b, "A", d', bloom_filter = 'a,b,c')

INSERT INTO sorted VALUES (5, 'y', 1, NULL), (9, 'x', -2.5, NULL), (1, NULL, NULL, NULL), (2, 'y', 7, '1 day')

SELECT a FROM sorted
---- ordered
9
2
5
1

SELECT a FROM sorted WHERE a IN (3, 9) OR c = 7
----
9
2

SELECT a FROM sorted WHERE b = 'x' AND c = -2.5
----
9

CREATE TABLE bad (a INT) WITH (sortkey = 'a')
---- error: its options are sort_key, bloom_filter and replication

CREATE TABLE bad WITH (sort_key = 'b') AS SELECT 1 AS a
---- error: has no column "b"

CREATE TABLE bad (a DOUBLE) WITH (bloom_filter = 'a')
---- error: can have a bloom filter

CREATE VIEW v (x) AS SELECT a, c FROM sorted

DELETE FROM v
---- error: "v" is a view

SELECT table_name, table_type = 'VIEW', sort_key, bloom_filter, row_count FROM information_schema.tables
---- ordered
big | false | NULL | NULL | 2157
sorted | false | b, a, d | a, b, c | 4
t | false | NULL | NULL | 0
v | true | NULL | NULL | NULL

SELECT table_name, column_name, ordinal_position, data_type, is_nullable, column_default, numeric_scale FROM information_schema.columns WHERE table_name = 'v' OR column_name = 'name'
---- ordered
t | name | 2 | STRING | NO | 'nobody' | NULL
v | x | 1 | INT | YES | NULL | NULL
v | c | 2 | DECIMAL(30,1) | YES | NULL | 1

CREATE VIEW about AS SELECT table_name, view_definition FROM information_schema.views WHERE table_name = 'v'

SELECT * FROM about
----
v | SELECT a, c FROM sorted

SELECT count(*) FROM information_schema.columns WHERE table_name = 'about'
----
2

CREATE TABLE places (zip STRING, n INT, tags INT[], loaded BOOLEAN DEFAULT true)

COPY places (zip, n, tags) FROM 'places.csv'
---- changes: 2

COPY places (zip, n, tags) FROM 'places.csv' WITH (FORMAT csv, DELIMITER ';', HEADER false, SKIP 2)
---- changes: 1

SELECT * FROM places
---- ordered
00501 | 1 | [1, 2] | true
7 | NULL | NULL | true
7 | NULL | NULL | true

COPY places FROM 'places.csv'
---- error: 3

COPY places (zip, n, tags) FROM 'places.csv' (HEADER false)
---- error: line 1

CREATE TABLE texts (a STRING, b STRING, c STRING)

COPY texts FROM 'places.csv'
---- error: (HEADER true) or (HEADER false)

COPY texts FROM 'places.csv' (HEADER)
---- changes: 2

COPY texts FROM 'places.csv' (FORMAT xml)
---- error: FORMAT must be

CREATE TABLE visits (zip STRING, price DECIMAL(20, 2), who STRUCT("first name" STRING), absent INT)

COPY visits FROM 'visits.jsonl'
---- changes: 2

SELECT * FROM visits
---- ordered
00501 | 123456789012345678.25 | {'first name': Ada} | NULL
NULL | 1.00 | NULL | NULL
