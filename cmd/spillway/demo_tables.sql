-- A made-up shop. Every value follows from a hash of its row's number, so each demo has the same rows.

CREATE TABLE customers AS
SELECT i::INT AS customer_id,
       'customer-' || i AS name,
       ['Brazil', 'Canada', 'France', 'Germany', 'India', 'Japan', 'Kenya', 'Mexico', 'Norway', 'Spain'][1 + least(hash(i, 1) % 10, hash(i, 2) % 10)] AS country,
       ['consumer', 'consumer', 'consumer', 'business', 'business', 'education'][1 + hash(i, 3) % 6] AS segment,
       (DATE '2021-01-01' + to_days(hash(i, 4) % 1095))::DATE AS joined_on
FROM range(100000) r(i);

CREATE TABLE products AS
SELECT i::INT AS product_id,
       ['Compact', 'Classic', 'Rugged', 'Light', 'Deluxe'][1 + hash(i, 5) % 5] || ' '
           || ['lamp', 'kettle', 'tent', 'speaker', 'notebook', 'trowel'][1 + i % 6] || ' ' || i AS name,
       ['home', 'kitchen', 'outdoors', 'audio', 'office', 'garden'][1 + i % 6] AS category,
       ((299 + hash(i, 6) % (3000 * (1 + i % 6))) / 100)::DECIMAL(8, 2) AS price,
       [['new', 'sale', 'gift'][1 + hash(i, 7) % 3], ['small', 'large'][1 + hash(i, 8) % 2]] AS tags
FROM range(2000) r(i);

-- Two years of orders, in order of time. Trade grows, and has seasons.
CREATE TABLE orders WITH (sort_key = 'ordered_at') AS
SELECT i + 1 AS order_id,
       TIMESTAMP '2024-01-01 00:00:00' + to_seconds(floor(86400 * 731 * (age + 0.25 * age * (1 - age) + 0.012 * sin(8 * pi() * age)))::LONG) AS ordered_at,
       least(hash(i, 9) % 100000, hash(i, 10) % 100000)::INT AS customer_id,
       product_id,
       ['web', 'web', 'web', 'app', 'app', 'store'][1 + hash(i, 11) % 6] AS channel,
       quantity,
       (quantity * price)::DECIMAL(10, 2) AS amount,
       CASE WHEN hash(i, 12) % 8 = 0 THEN 'SAVE' || 5 * (1 + hash(i, 13) % 4) END AS coupon
FROM (
    SELECT i, i / {orders} AS age, (hash(i, 14) % 2000)::INT AS product_id, (1 + least(hash(i, 15) % 5, hash(i, 16) % 5))::INT AS quantity
    FROM range({orders}) r(i)
) JOIN products USING (product_id);

CREATE VIEW daily_revenue AS
SELECT ordered_at::DATE AS day, channel, count(*) AS orders, sum(amount) AS revenue FROM orders GROUP BY ALL;
