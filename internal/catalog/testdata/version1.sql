CREATE TABLE every_type (
    a BOOLEAN, b INT, c LONG, d FLOAT, e DOUBLE, f DECIMAL(4, 2), g DECIMAL(25, 3), h BIG_DECIMAL, i STRING, j BYTES,
    k JSON, l DATE, m TIME, n TIMESTAMP, o INTERVAL, p INT[], q STRUCT(x INT, y STRING[]), r MAP(STRING, LONG));
INSERT INTO every_type VALUES (
    true, -1, 9007199254740993, 1.5, -0.25, 12.34, '-1234567890123456789012.345', '0.1000000000000000000000000000000000000000001',
    'Grüße aus einer langen Zeile', X'00FF', '{"a":1}', '2024-02-29', '23:59:59.5', '1969-12-31 23:59:59.999999',
    '1 month -2 days 3 seconds', [1, NULL], {'x': 1, 'y': ['z']}, MAP {'k': 2});
INSERT INTO every_type (a) VALUES (NULL);

CREATE TABLE events (id LONG NOT NULL, key STRING DEFAULT 'none') WITH (sort_key = 'id', bloom_filter = 'key');
INSERT INTO events SELECT 9 - i, 'k' || (9 - i) FROM range(10) r(i);
DELETE FROM events WHERE id IN (3, 5, 6);
ALTER TABLE events ADD COLUMN age STRING DEFAULT 'old';
UPDATE events SET age = 'new' WHERE id = 0;

CREATE VIEW latest (n) AS SELECT * FROM events WHERE id > 9;
CREATE TABLE nothing (a INT);

CREATE TABLE filled AS SELECT 1 AS a;
ALTER TABLE filled ADD b STRUCT(x DECIMAL(30, 1)[], y MAP(STRING, INTERVAL)) DEFAULT {'x': [-1.5, NULL], 'y': MAP {'k': INTERVAL 1 DAY}};
