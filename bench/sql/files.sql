-- Every value of five files of vega-datasets, read in place with detected types.

-- name: birdstrikes
SELECT * FROM birdstrikes;
-- name: airports
SELECT * FROM airports;
-- name: seattle_weather
SELECT * FROM seattle_weather;
-- name: flights
SELECT * FROM flights_20k;
-- name: earthquakes_head
SELECT "type", metadata, bbox, len(features) FROM earthquakes;
-- name: earthquakes_features
SELECT f.id, f."type", f.geometry, CAST(f.properties AS VARCHAR) FROM (SELECT unnest(features) AS f FROM earthquakes) e;
