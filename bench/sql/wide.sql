-- Table w holds a million strings of 1 KB, 900,000 of them distinct, in pages of over 100 MB.
-- g has 100 values and m 100,000. Every query returns one row of exact integers.

-- name: group_by_string
SELECT count(*), sum(c * ascii(s)), sum(length(s)), sum(sv % 1009)
FROM (SELECT s, count(*) AS c, sum(v) AS sv FROM w GROUP BY s) x;

-- name: min_max_few_groups
SELECT count(*), sum(ascii(substr(lo, 1000, 1)) * (g + 1)), sum(ascii(substr(hi, 1024, 1)) * c)
FROM (SELECT g, min(s) AS lo, max(s) AS hi, count(*) AS c FROM w GROUP BY g) x;

-- name: min_max_many_groups
SELECT count(*), sum(ascii(substr(lo, 1000, 1)) * (m % 1009)), sum(ascii(substr(hi, 1024, 1)) * c)
FROM (SELECT m, min(s) AS lo, max(s) AS hi, count(*) AS c FROM w GROUP BY m) x;
