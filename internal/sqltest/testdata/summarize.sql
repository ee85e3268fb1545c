CREATE TABLE t AS SELECT nullif(i, 4) AS n, 'v' || i % 2 AS "it's", DATE '2024-02-28' + i AS d, [i % 3] AS a FROM range(5) t(i)

SUMMARIZE t
---- names ordered
column_name | column_type | min | max | distinct_count | avg | std | q25 | q50 | q75 | count | null_percentage
n | LONG | 0 | 3 | 4 | 1.5 | 1.2909944487358056 | 0 | 1 | 2 | 5 | 20.00
it's | STRING | v0 | v1 | 2 | NULL | NULL | NULL | NULL | NULL | 5 | 0.00
d | DATE | 2024-02-28 | 2024-03-03 | 5 | NULL | NULL | 2024-02-29 | 2024-03-01 | 2024-03-02 | 5 | 0.00
a | LONG[] | [0] | [2] | 3 | NULL | NULL | NULL | NULL | NULL | 5 | 0.00

SUMMARIZE SELECT n, n FROM t WHERE n > 9
----
n | LONG | NULL | NULL | 0 | NULL | NULL | NULL | NULL | NULL | 0 | NULL
n | LONG | NULL | NULL | 0 | NULL | NULL | NULL | NULL | NULL | 0 | NULL

SUMMARIZE SELECT unnest([1, 'inf'::DOUBLE]) AS x
----
x | DOUBLE | 1.0 | inf | 2 | inf | NULL | 1.0 | 1.0 | inf | 2 | 0.00

SUMMARIZE SELECT (i % 1461)::STRING AS s FROM range(5000) t(i)
----
s | STRING | 0 | 999 | 1461 | NULL | NULL | NULL | NULL | NULL | 5000 | 0.00

CREATE TABLE summarized AS SELECT 7 AS c0

SUMMARIZE summarized
----
c0 | INT | 7 | 7 | 1 | 7.0 | NULL | 7 | 7 | 7 | 1 | 0.00

SUMMARIZE SELECT m FROM t
---- error: "m"

CREATE TABLE u AS SELECT 'x' AS b, true AS a

SET dialect = 'pinot'

SUMMARIZE u
---- ordered
a | BOOLEAN | true | true | 1 | NULL | NULL | NULL | NULL | NULL | 1 | 0.00
b | STRING | x | x | 1 | NULL | NULL | NULL | NULL | NULL | 1 | 0.00
