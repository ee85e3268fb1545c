-- GROUP BY over three CSV files of vega-datasets, read in place with detected types.

-- name: strikes_by_state
SELECT "Origin State", count(*) AS n, sum("Cost Total $") AS cost FROM birdstrikes GROUP BY "Origin State";
-- name: strikes_by_two_keys
SELECT "Wildlife Size", "Time of day", count(*), count("Speed IAS in knots"), avg("Speed IAS in knots"),
       min("Flight Date"), max("Flight Date")
FROM birdstrikes GROUP BY 1, 2 ORDER BY 1, 2;
-- name: strikes_by_null_key
SELECT "Speed IAS in knots" AS speed, count(*), max("Cost Repair") FROM birdstrikes GROUP BY speed ORDER BY speed DESC;
-- name: strikes_by_date
SELECT "Flight Date", count(*), min("Airport Name"), max("Wildlife Species") FROM birdstrikes GROUP BY "Flight Date";
-- name: costliest_species
SELECT "Wildlife Species", sum("Cost Total $") AS cost, count(*) AS n FROM birdstrikes
GROUP BY "Wildlife Species" HAVING count(*) >= 10 ORDER BY cost DESC, 1 LIMIT 10;
-- name: busiest_days
SELECT "Flight Date", count(*) AS n FROM birdstrikes GROUP BY 1 ORDER BY n DESC LIMIT 25;
-- name: damage_by_phase
SELECT "Phase of flight", sum(CASE WHEN "Effect Amount of damage" <> 'None' THEN 1 ELSE 0 END) AS damaged,
       stddev("Speed IAS in knots"), corr("Speed IAS in knots", "Cost Total $")
FROM birdstrikes WHERE "Flight Date" >= DATE '1995-01-01' GROUP BY 1 HAVING sum("Cost Total $") > 0;
-- name: distinct_fleets
SELECT DISTINCT "Aircraft Airline Operator", "Aircraft Make Model" FROM birdstrikes;
-- name: airports_by_state
SELECT state, count(*), min(latitude), max(latitude), avg(longitude) FROM airports GROUP BY state;
-- name: airports_by_name
SELECT name, count(*), min(iata) FROM airports GROUP BY name;
-- name: airports_per_city
SELECT n, count(*) AS cities FROM (SELECT country, state, city, count(*) AS n FROM airports GROUP BY 1, 2, 3) c
GROUP BY n ORDER BY n;
-- name: airports_by_latitude
SELECT CAST(latitude / 10 AS INTEGER) AS band, count(*), variance(longitude) FROM airports
WHERE name LIKE '%Muni%' GROUP BY band ORDER BY band;
-- name: weather_kinds
SELECT weather, count(*), sum(precipitation), avg(temp_max - temp_min), stddev(wind), min(date), max(date)
FROM seattle_weather GROUP BY weather ORDER BY weather;
-- name: weather_by_month
SELECT extract(year FROM date) AS y, extract(month FROM date) AS m, sum(precipitation), max(temp_max),
       corr(temp_max, temp_min)
FROM seattle_weather GROUP BY y, m ORDER BY y, m;
-- name: weather_by_double
SELECT temp_min, precipitation > 0 AS wet, count(*) FROM seattle_weather GROUP BY 1, 2;
-- name: weather_totals
SELECT count(*), sum(precipitation), var_pop(temp_max), min(weather), max(wind) FROM seattle_weather;
-- name: no_rows
SELECT count(*), sum(wind), min(date) FROM seattle_weather WHERE temp_max > 100;
