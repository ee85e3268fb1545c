SELECT * FROM 'orders.csv'
---- ordered names
id | customer | city | amount | quantity | ordered_on | paid
1 | Ada | Oslo | 12.50 | 3 | 2024-01-05 | true
2 | Grace | Paris, TX | 7.25 | 1 | 2024-01-05 | false
3 | Ada | Oslo | NULL | 2 | 2024-02-29 | true
4 | Edsger "EWD" | NULL | 100.00 | 10 | 2023-12-31 | NULL
5 | Grace | Paris, TX | 0.75 | NULL | 2024-03-01 | true
6 | Żaneta | Łódź | 33.10 | 4 | NULL | false
7 | Ada | Bergen | 8.00 | 1 | 2024-03-01 | true

SELECT customer, count(*), sum(amount), max(ordered_on) FROM 'orders.csv' GROUP BY customer
----
Ada | 3 | 20.5 | 2024-03-01
Edsger "EWD" | 1 | 100.0 | 2023-12-31
Grace | 2 | 8.0 | 2024-03-01
Żaneta | 1 | 33.1 | NULL

SELECT id FROM 'orders.csv' WHERE paid AND ordered_on >= '2024-02-01'
---- ordered
3
5
7

SELECT count(*) FROM 'order*.csv'
----
7

DESCRIBE SELECT * FROM 'orders.csv'
---- ordered
id | LONG | YES
customer | STRING | YES
city | STRING | YES
amount | DOUBLE | YES
quantity | LONG | YES
ordered_on | DATE | YES
paid | BOOLEAN | YES

SELECT * FROM 'headless.csv'
---- ordered names
column0 | column1 | column2
1 | x | 2024-01-01 10:00:00
2 | y | 2024-01-02 11:30:00
3 | z | 2024-01-03 12:45:10

SELECT amount FROM read_csv('orders.csv', all_varchar = true) LIMIT 2
---- ordered
12.50
7.25

SELECT * FROM 'odrers.csv'
---- error: orders.csv

SELECT * FROM read_parquet('orders.csv')
---- error: orders.csv
