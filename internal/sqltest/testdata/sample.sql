SELECT count(*), count(DISTINCT i), max(i) > 1000 FROM range(10000) t(i) USING SAMPLE 100 ROWS
----
100 | 100 | true

SELECT count(*) BETWEEN 2500 AND 3500, max(t.i) > 9000 FROM range(10000) t(i) TABLESAMPLE BERNOULLI (30)
----
true | true

SELECT count(*) BETWEEN 300 AND 700 FROM range(10000) t(i) WHERE i % 2 = 0 USING SAMPLE 1000
----
true

SELECT count(*), count(DISTINCT a.i) > 10, count(DISTINCT b.j) > 10 FROM range(100) a(i), range(100) b(j) USING SAMPLE reservoir(200 ROWS)
----
200 | true | true

SELECT count(DISTINCT a.i), count(DISTINCT b.j) FROM range(100) a(i), range(100) b(j) USING SAMPLE 50% (bernoulli)
----
100 | 100

SELECT count(*) FROM range(100) a(i) TABLESAMPLE 7 JOIN range(100) b(j) TABLESAMPLE 100 PERCENT ON i = j
----
7

FROM range(10) USING SAMPLE 101%
---- error: from 0 to 100
