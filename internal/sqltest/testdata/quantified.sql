CREATE TABLE l AS SELECT i AS id, nullif(i % 5, 4) AS a, nullif(i // 5 % 5, 4) AS b, nullif(i // 25 % 5, 4) AS c, i // 125 AS g FROM range(1000) t(i)

CREATE TABLE r AS SELECT * FROM (VALUES (0, 1, 2, 0), (1, 1, 1, 1), (2, NULL, 0, 1), (NULL, 3, NULL, 2), (0, 0, 0, 2), (NULL, NULL, NULL, 3),
    (3, 2, NULL, 4), (3, 2, 1, 4), (NULL, 0, 1, 5), (1, NULL, NULL, 5), (2, 2, 2, NULL)) v(x, y, z, h)

SELECT (a, b) IN (SELECT x, y FROM r WHERE h < 3), count(*) FROM l GROUP BY 1
----
true | 120
false | 240
NULL | 640

SELECT count(*) FROM l WHERE ((a, b, c) IN (SELECT x, y, z FROM r WHERE h <> 3)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a = x AND b = y AND c = z) THEN true WHEN count(*) = count(a = x AND b = y AND c = z) THEN false END FROM r WHERE h <> 3)
----
0

SELECT count(*) FROM l WHERE ((a, b, c) IN (SELECT x, y, z FROM r WHERE h = g)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a = x AND b = y AND c = z) THEN true WHEN count(*) = count(a = x AND b = y AND c = z) THEN false END FROM r WHERE h = g)
----
0

SELECT count(*) FROM l WHERE ((a, 2) IN (SELECT x, y FROM r WHERE h > g)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a = x AND 2 = y) THEN true WHEN count(*) = count(a = x AND 2 = y) THEN false END FROM r WHERE h > g)
----
0

SELECT count(*) FROM l WHERE (a IN (SELECT x FROM r WHERE h = g)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a = x) THEN true WHEN count(*) = count(a = x) THEN false END FROM r WHERE h = g)
----
0

SELECT count(*) FROM l WHERE (a > ANY (SELECT x FROM r WHERE h = g)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a > x) THEN true WHEN count(*) = count(a > x) THEN false END FROM r WHERE h = g)
----
0

SELECT count(*) FROM l WHERE (a = ALL (SELECT y FROM r WHERE h = g)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(a <> y) THEN false WHEN count(*) = count(a <> y) THEN true END FROM r WHERE h = g)
----
0

SELECT a, a >= ALL (SELECT x FROM r WHERE h < 2), a < ALL (SELECT x FROM r), a < ALL (SELECT x FROM r WHERE h > 9),
    EXISTS (SELECT 1 FROM r WHERE x > a) FROM l WHERE id < 5
----
0 | false | false | true | true
1 | false | false | true | true
2 | true | false | true | true
3 | true | false | true | false
NULL | NULL | NULL | true | false

SELECT count(*) FROM l WHERE ((a, b, c, g, a) IN (SELECT x, y, z, h, y FROM r)) IS DISTINCT FROM
    (SELECT CASE WHEN bool_or(e) THEN true WHEN count(*) = count(e) THEN false END FROM (SELECT a = x AND b = y AND c = z AND g = h AND a = y AS e FROM r))
----
0

SELECT (a, NULL) IN (SELECT x, y FROM r WHERE h < 2), count(*) FROM l GROUP BY 1
----
false | 200
NULL | 800
