--- Best customers
SELECT c.name, c.country, count(*) AS orders, sum(o.amount) AS spent, max(o.ordered_at) AS last_order
FROM orders o
JOIN customers c USING (customer_id)
GROUP BY ALL
ORDER BY spent DESC
LIMIT 100;

--- Revenue by day, to chart
-- Open the Chart tab.
SELECT day, channel, revenue
FROM daily_revenue
ORDER BY day, channel;

--- A join that spills
-- Exact medians over pairs of one customer's orders, in 48 MB.
SET queryMemoryLimit = '48MB';
SELECT c.country, a.product_id, median(b.amount) AS later_amount
FROM orders a
JOIN orders b ON a.customer_id = b.customer_id AND a.ordered_at < b.ordered_at
JOIN customers c ON c.customer_id = a.customer_id
WHERE a.channel <> 'web'
GROUP BY ALL
ORDER BY later_amount DESC;

--- Ten million rows
-- The result stays on the server. Scroll anywhere in it, or download it.
SELECT i, i * i AS square, 9223372036854775807 - i AS exact_long, 'row ' || i AS label
FROM range(10000000) r(i);
