CREATE TABLE facts (id LONG, code STRING, tags INT[])

SHOW STATS FOR facts
---- names
column_name | statistic | value | confidence

SHOW STATS FOR fact
---- error: table "fact" does not exist

CREATE VIEW some_facts AS SELECT id FROM facts

SHOW STATS FOR some_facts
---- error: is a view

SHOW STATS facts
---- error: SHOW STATS FOR a table
