-- One million events as JSON Lines and as one array, read in place with detected types.

-- name: lines_count
SELECT count(*) FROM lines;
-- name: lines_flat
SELECT kind, count(*), sum(id), avg(price), max("day"), max(note) FROM lines GROUP BY kind;
-- name: lines_nested
SELECT who.country, count(*), sum(who.age), sum(len(tags)) FROM lines GROUP BY 1;
-- name: array_flat
SELECT kind, count(*), sum(id), avg(price), max("day"), max(note) FROM listed GROUP BY kind;
