-- Rows are as DuckDB gives them, unless a comment says otherwise.

CREATE TABLE moments AS SELECT t, t::DATE AS d FROM (VALUES (TIMESTAMP '2020-02-29 13:45:56.789012'), (TIMESTAMP '1969-12-31 23:59:59.5'), (NULL), (TIMESTAMP '2021-01-03 00:00:00'), (TIMESTAMP '2000-12-31 12:00:00'), (TIMESTAMP '2024-12-30 01:02:03')) v(t)

SELECT year(d), month(d), day(d), quarter(d), week(d), dayofweek(d), isodow(d), dayofyear(d), isoyear(d), yearweek(d), century(d), decade(d), millennium(d), era(d), hour(d) FROM moments
----
2020 | 2 | 29 | 1 | 9 | 6 | 6 | 60 | 2020 | 202009 | 21 | 202 | 3 | 1 | 0
1969 | 12 | 31 | 4 | 1 | 3 | 3 | 365 | 1970 | 197001 | 20 | 196 | 2 | 1 | 0
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
2021 | 1 | 3 | 1 | 53 | 0 | 7 | 3 | 2020 | 202053 | 21 | 202 | 3 | 1 | 0
2000 | 12 | 31 | 4 | 52 | 0 | 7 | 366 | 2000 | 200052 | 20 | 200 | 2 | 1 | 0
2024 | 12 | 30 | 4 | 1 | 1 | 1 | 365 | 2025 | 202501 | 21 | 202 | 3 | 1 | 0

SELECT year(t), month(t), hour(t), minute(t), second(t), millisecond(t), microsecond(t), epoch(t), epoch(d), epoch_ms(t), epoch_us(t), epoch_ns(t), hour(t::TIME) FROM moments
----
2020 | 2 | 13 | 45 | 56 | 56789 | 56789012 | 1582983956.789012 | 1582934400.0 | 1582983956789 | 1582983956789012 | 1582983956789012000 | 13
1969 | 12 | 23 | 59 | 59 | 59500 | 59500000 | -0.5 | -86400.0 | -500 | -500000 | -500000000 | 23
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
2021 | 1 | 0 | 0 | 0 | 0 | 0 | 1609632000.0 | 1609632000.0 | 1609632000000 | 1609632000000000 | 1609632000000000000 | 0
2000 | 12 | 12 | 0 | 0 | 0 | 0 | 978264000.0 | 978220800.0 | 978264000000 | 978264000000000 | 978264000000000000 | 12
2024 | 12 | 1 | 2 | 3 | 3000 | 3000000 | 1735520523.0 | 1735516800.0 | 1735520523000 | 1735520523000000 | 1735520523000000000 | 1

SELECT extract(year FROM d), extract(dow FROM t), extract(epoch FROM t), date_part('mins', t), dayname(d), monthname(t), last_day(t), last_day(d) FROM moments
----
2020 | 6 | 1582983956.789012 | 45 | Saturday | February | 2020-02-29 | 2020-02-29
1969 | 3 | -0.5 | 59 | Wednesday | December | 1969-12-31 | 1969-12-31
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
2021 | 0 | 1609632000.0 | 0 | Sunday | January | 2021-01-31 | 2021-01-31
2000 | 0 | 978264000.0 | 0 | Sunday | December | 2000-12-31 | 2000-12-31
2024 | 1 | 1735520523.0 | 2 | Monday | December | 2024-12-31 | 2024-12-31

SELECT date_part(u, TIMESTAMP '2020-02-29 13:45:56')::BIGINT, date_trunc(u, TIMESTAMP '2020-02-29 13:45:56') FROM (VALUES ('year'), ('week'), ('hour'), (NULL)) v(u)
----
2020 | 2020-01-01 00:00:00
9 | 2020-02-24 00:00:00
13 | 2020-02-29 13:00:00
NULL | NULL

SELECT date_trunc('year', t), date_trunc('quarter', d), date_trunc('month', t), date_trunc('week', t), date_trunc('day', t), date_trunc('minute', t), date_trunc('millisecond', t), date_trunc('decade', t) FROM moments
----
2020-01-01 00:00:00 | 2020-01-01 00:00:00 | 2020-02-01 00:00:00 | 2020-02-24 00:00:00 | 2020-02-29 00:00:00 | 2020-02-29 13:45:00 | 2020-02-29 13:45:56.789 | 2020-01-01 00:00:00
1969-01-01 00:00:00 | 1969-10-01 00:00:00 | 1969-12-01 00:00:00 | 1969-12-29 00:00:00 | 1969-12-31 00:00:00 | 1969-12-31 23:59:00 | 1969-12-31 23:59:59.5 | 1960-01-01 00:00:00
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
2021-01-01 00:00:00 | 2021-01-01 00:00:00 | 2021-01-01 00:00:00 | 2020-12-28 00:00:00 | 2021-01-03 00:00:00 | 2021-01-03 00:00:00 | 2021-01-03 00:00:00 | 2020-01-01 00:00:00
2000-01-01 00:00:00 | 2000-10-01 00:00:00 | 2000-12-01 00:00:00 | 2000-12-25 00:00:00 | 2000-12-31 00:00:00 | 2000-12-31 12:00:00 | 2000-12-31 12:00:00 | 2000-01-01 00:00:00
2024-01-01 00:00:00 | 2024-10-01 00:00:00 | 2024-12-01 00:00:00 | 2024-12-30 00:00:00 | 2024-12-30 00:00:00 | 2024-12-30 01:02:00 | 2024-12-30 01:02:03 | 2020-01-01 00:00:00

SELECT d + 1, 1 + d, d - 366, d - DATE '2000-01-01', t + INTERVAL 1 YEAR, d - INTERVAL 1 MONTH, t - INTERVAL '1 day 2 hours', t - TIMESTAMP '2020-01-01 06:00:00', d + TIME '01:02:03', t::TIME + INTERVAL 11 HOUR FROM moments
----
2020-03-01 | 2020-03-01 | 2019-02-28 | 7364 | 2021-02-28 13:45:56.789012 | 2020-01-29 00:00:00 | 2020-02-28 11:45:56.789012 | 59 days 07:45:56.789012 | 2020-02-29 01:02:03 | 00:45:56.789012
1970-01-01 | 1970-01-01 | 1968-12-30 | -10958 | 1970-12-31 23:59:59.5 | 1969-11-30 00:00:00 | 1969-12-30 21:59:59.5 | -18262 days -06:00:00.5 | 1969-12-31 01:02:03 | 10:59:59.5
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
2021-01-04 | 2021-01-04 | 2020-01-03 | 7673 | 2022-01-03 00:00:00 | 2020-12-03 00:00:00 | 2021-01-01 22:00:00 | 367 days 18:00:00 | 2021-01-03 01:02:03 | 11:00:00
2001-01-01 | 2001-01-01 | 1999-12-31 | 365 | 2001-12-31 12:00:00 | 2000-11-30 00:00:00 | 2000-12-30 10:00:00 | -6939 days -18:00:00 | 2000-12-31 01:02:03 | 23:00:00
2024-12-31 | 2024-12-31 | 2023-12-30 | 9130 | 2025-12-30 01:02:03 | 2024-11-30 00:00:00 | 2024-12-28 23:02:03 | 1824 days 19:02:03 | 2024-12-30 01:02:03 | 12:02:03

SELECT date_diff('year', d, DATE '2022-01-01'), date_diff('month', t, DATE '2022-01-01'), date_diff('week', d, DATE '2022-01-01'), date_diff('day', t, DATE '2022-01-01'), date_diff('hour', t, DATE '2022-01-01'), date_sub('month', t, DATE '2021-02-28'), date_sub('day', t, DATE '2022-01-01'), age(TIMESTAMP '2022-03-01', t) FROM moments
----
2 | 23 | 96 | 672 | 16115 | 11 | 671 | 2 years 10:14:03.210988
53 | 625 | 2713 | 18994 | 455833 | 613 | 18993 | 52 years 2 months 00:00:00.5
NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
1 | 12 | 51 | 363 | 8712 | 1 | 363 | 1 year 1 month 29 days
22 | 253 | 1095 | 7671 | 184092 | 241 | 7670 | 21 years 2 months 12:00:00
-2 | -35 | -156 | -1094 | -26257 | -46 | -1094 | -2 years -9 months -29 days -01:02:03

SELECT time_bucket(INTERVAL 15 MINUTE, t), time_bucket(INTERVAL 7 DAY, d), time_bucket(INTERVAL 5 MONTH, t), time_bucket(INTERVAL 1 DAY, t, INTERVAL 6 HOUR), time_bucket(INTERVAL 10 DAY, d, DATE '2020-01-01') FROM moments
----
2020-02-29 13:45:00 | 2020-02-24 | 2020-01-01 00:00:00 | 2020-02-29 06:00:00 | 2020-02-20
1969-12-31 23:45:00 | 1969-12-29 | 1969-08-01 00:00:00 | 1969-12-31 06:00:00 | 1969-12-24
NULL | NULL | NULL | NULL | NULL
2021-01-03 00:00:00 | 2020-12-28 | 2020-11-01 00:00:00 | 2021-01-02 06:00:00 | 2020-12-26
2000-12-31 12:00:00 | 2000-12-25 | 2000-11-01 00:00:00 | 2000-12-31 06:00:00 | 2000-12-31
2024-12-30 01:00:00 | 2024-12-30 | 2024-08-01 00:00:00 | 2024-12-29 06:00:00 | 2024-12-25

SELECT INTERVAL 1 MONTH * 1.5, INTERVAL 1 MONTH / 7, INTERVAL '1 month 1 day' / 2.5, 3 * INTERVAL '1 day 1 hour', -INTERVAL 2 DAY, INTERVAL 1 DAY + INTERVAL 1 HOUR, INTERVAL (2 + 1) HOUR, to_days(3), to_centuries(1), to_seconds(1.5), to_weeks(2)
----
1 month 15 days | 4 days 06:51:25.6896 | 12 days 09:36:00 | 3 days 03:00:00 | -2 days | 1 day 01:00:00 | 03:00:00 | 3 days | 100 years | 00:00:01.5 | 14 days

SELECT year(INTERVAL 14 MONTH), month(INTERVAL 14 MONTH), hour(INTERVAL 30 HOUR), epoch(INTERVAL '1 year 1 month'), epoch_ms(INTERVAL '1 year'), date_trunc('hour', INTERVAL '3 days 04:05:06')
----
1 | 2 | 30 | 34149600.0 | 31104000000 | 3 days 04:00:00

SELECT date('2020-01-02'), date(TIMESTAMP '2020-01-02 03:04:05'), make_date(2020, 2, 29), make_time(1, 2, 3.5), make_timestamp(2020, 1, 2, 3, 4, 5.25), make_timestamp(1000000), epoch_ms(1600000000123), to_timestamp(1.5)::TIMESTAMP, epoch_ms(TIMESTAMP '1969-12-31 23:59:59.9995'), epoch_ms(TIMESTAMP '1970-01-01 00:00:00.0009')
----
2020-01-02 | 2020-01-02 | 2020-02-29 | 01:02:03.5 | 2020-01-02 03:04:05.25 | 1970-01-01 00:00:01 | 2020-09-13 12:26:40.123 | 1970-01-01 00:00:01.5 | -1 | 1

SELECT strftime(t, '%Y-%m-%d %H:%M:%S.%f'), strftime(d, '%a %A %b %B %-d %j %y'), strftime(t, '%I %p %g %U %W %V %G %u %w %%'), strftime('%c', t) FROM moments
----
2020-02-29 13:45:56.789012 | Sat Saturday Feb February 29 060 20 | 01 PM 789 08 08 09 2020 6 6 % | 2020-02-29 13:45:56
1969-12-31 23:59:59.500000 | Wed Wednesday Dec December 31 365 69 | 11 PM 500 52 52 01 1970 3 3 % | 1969-12-31 23:59:59
NULL | NULL | NULL | NULL
2021-01-03 00:00:00.000000 | Sun Sunday Jan January 3 003 21 | 12 AM 000 01 00 53 2020 7 0 % | 2021-01-03 00:00:00
2000-12-31 12:00:00.000000 | Sun Sunday Dec December 31 366 00 | 12 PM 000 53 52 52 2000 7 0 % | 2000-12-31 12:00:00
2024-12-30 01:02:03.000000 | Mon Monday Dec December 30 365 24 | 01 AM 000 52 53 01 2025 1 1 % | 2024-12-30 01:02:03

SELECT strptime('2001/01/02 03:04', '%Y/%m/%d %H:%M'), strptime('Jan 1 2000', '%b %d %Y'), strptime('12-jun-98', '%d-%b-%y'), strptime('20200229', '%Y%m%d'), strptime('12:30 AM', '%I:%M %p'), strptime('2020 060', '%Y %j'), strptime('01.5', '%S.%f'), strptime('2020-53-7', '%G-%V-%u'), strptime('2020-10-3', '%Y-%U-%w'), strptime('2020-10-3', '%Y-%W-%w')
----
2001-01-02 03:04:00 | 2000-01-01 00:00:00 | 1998-06-12 00:00:00 | 2020-02-29 00:00:00 | 1900-01-01 00:30:00 | 2020-02-29 00:00:00 | 1900-01-01 00:00:01.5 | 2021-01-03 00:00:00 | 2020-03-11 00:00:00 | 2020-03-11 00:00:00

SELECT strptime('2020-01-01 12:00 +05:30', '%Y-%m-%d %H:%M %z')::TIMESTAMP, strptime('3/4/2020', ['%Y-%m-%d', '%m/%d/%Y']), try_strptime('2021-02-29', '%Y-%m-%d'), try_strptime('2021-02-28x', '%Y-%m-%d')
----
2020-01-01 06:30:00 | 2020-03-04 00:00:00 | NULL | NULL

SELECT now()::DATE = current_date, now() > TIMESTAMP '2020-01-01'
----
true | true

-- A TIMESTAMP is an instant, as DuckDB's TIMESTAMPTZ is.
SELECT TIMESTAMP '2021-07-01 12:00:00' AT TIME ZONE 'America/New_York', timezone('asia/kolkata', TIMESTAMP '2021-01-01'), from_utc_timestamp(TIMESTAMP '2021-01-01', '-03:30')
----
2021-07-01 08:00:00 | 2021-01-01 05:30:00 | 2020-12-31 20:30:00

-- The clocks skipped the first of these times, and showed the second twice.
SELECT to_utc_timestamp(TIMESTAMP '2021-03-14 02:30:00', 'America/New_York'), to_utc_timestamp(TIMESTAMP '2021-11-07 01:30:00', 'America/New_York'), to_utc_timestamp(TIMESTAMP '2021-11-07 12:00:00', 'America/New_York')
----
2021-03-14 07:30:00 | 2021-11-07 05:30:00 | 2021-11-07 17:00:00

-- DuckDB lacks these.
SELECT TIMESTAMPADD(MONTH, 1, TIMESTAMP '2021-01-31'), TIMESTAMPDIFF(HOUR, TIMESTAMP '2021-01-01 00:30:00', TIMESTAMP '2021-01-01 02:00:00'), CEIL(TIMESTAMP '2021-01-01 00:00:01' TO DAY), now() - ago('P1DT2H')
----
2021-02-28 00:00:00 | 1 | 2021-01-02 00:00:00 | 1 day 02:00:00

SELECT DATE '2020-01-01' + 9223372036854775807
---- error: beyond the range of DATE

SELECT t + INTERVAL 300000 YEAR FROM moments
---- error: beyond the range of TIMESTAMP

SELECT INTERVAL 2 DAY * 2000000000
---- error: overflows INTERVAL

SELECT date_part('yaer', t) FROM moments
---- error: 'yaer' is not a part

SELECT date_part('year', TIME '01:00:00')
---- error: TIME has no year

SELECT date_trunc('dow', t) FROM moments
---- error: not a unit

SELECT make_date(2021, 2, 29)
---- error: 2021-2-29 is not a date

SELECT strptime('x', '%Y')
---- error: 'x' is not a time in the format '%Y'

SELECT strftime(now(), '%Q')
---- error: %Q means nothing

SELECT now() AT TIME ZONE 'Mars/Base'
---- error: unknown time zone 'Mars/Base'

SELECT now() AT TIME ZONE 'Local'
---- error: unknown time zone

SELECT time_bucket(INTERVAL 0 DAY, now())
---- error: must be positive
