CREATE TABLE sales AS SELECT CASE WHEN i % 11 > 0 THEN i % 5 END AS item, CASE WHEN i % 13 > 0 THEN i % 7 END AS units FROM range(21000) r(i);
CREATE TABLE items AS SELECT * FROM (VALUES (0, 'a'), (1, 'a'), (1, 'b'), (2, 'b'), (3, NULL), (9, 'c')) v(id, brand)

SELECT brand, count(*), sum(units), sum(CASE WHEN id = 1 THEN units END), max(units) FROM sales JOIN items ON item = id GROUP BY brand
----
a | 7636 | 21143 | 10575 | 6
b | 7636 | 21149 | 10575 | 6
NULL | 3818 | 10571 | NULL | 6

SELECT brand, count(units), sum(units) FROM items LEFT JOIN sales ON item = id GROUP BY brand
----
a | 7048 | 21143
b | 7048 | 21149
c | 0 | NULL
NULL | 3525 | 10571

SELECT (SELECT count(*) FROM sales WHERE item = 1), (SELECT sum(units) FROM sales WHERE item > 2),
  (SELECT min(units) FROM sales WHERE item = 7), (SELECT count(DISTINCT units) FROM sales WHERE item = 7)
----
3818 | 21144 | NULL | 0
