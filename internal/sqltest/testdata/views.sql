CREATE VIEW Squares(n, square) AS SELECT i, i * i, 'more' AS rest FROM range(4) r(i)

SELECT * FROM squares WHERE n > 1
---- ordered names
n | square | rest
2 | 4 | more
3 | 9 | more

CREATE VIEW big AS SELECT square FROM squares WHERE n > 1

CREATE VIEW BIG AS SELECT 1
---- error: already exists

CREATE VIEW IF NOT EXISTS big AS SELECT 1

SELECT * FROM big
---- ordered
4
9

-- A view follows what it names.
CREATE OR REPLACE VIEW squares AS SELECT 5 AS n, 25 AS square

SELECT * FROM big
---- ordered
25

SHOW TABLES
---- ordered
big
squares

DESCRIBE squares
---- ordered
n | INT | YES
square | INT | YES

-- A view is checked when it is made, and a failure changes nothing.
CREATE OR REPLACE VIEW big AS SELECT missing FROM squares
---- error: missing

CREATE OR REPLACE VIEW squares AS SELECT 2 AS n, square FROM big
---- error: would refer to itself

CREATE VIEW wide(a, b) AS SELECT 1
---- error: 2 columns are named

CREATE VIEW twice(a, A) AS SELECT 1, 2
---- error: named twice

CREATE VIEW other.v AS SELECT 1
---- error: schema "other"

SELECT * FROM big
---- ordered
25

DROP TABLE big
---- error: is a view, not a table

INSERT INTO big VALUES (1)
---- error: is a view, not a table

DROP VIEW sqaures
---- error: did you mean "squares"

DROP VIEW squares; DROP VIEW IF EXISTS squares

SELECT * FROM big
---- error: squares
