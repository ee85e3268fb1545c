SELECT hex(stPoint(1, 2)), hex(toSphericalGeography(stPoint(1, 2))), stPoint(1, 2, 1) = ST_Point(1, 2, true), toGeometry(stPoint(1, 2, true)) = stPoint(1, 2), stPoint(NULL, 2)
----
003FF00000000000004000000000000000 | 803FF00000000000004000000000000000 | true | true | NULL

SELECT round(ST_Distance(stPoint(-71.0882, 42.3607, true), stPoint(-74.1197, 40.6976, true))), ST_Distance(stPoint(0, 0), stPoint(3, 4)),
  ST_X(stPoint(1.5, 2)), ST_Y(stPoint(1.5, 2)), ST_X(ST_GeomFromText('POINT EMPTY'))
----
312822.0 | 5.0 | 1.5 | 2.0 | NULL

SELECT ST_GeometryType(ST_GeogFromText(w)), ST_AsText(ST_GeogFromText(w)) = w, ST_Area(ST_GeomFromText(w)), ST_Distance(ST_GeomFromText(w), stPoint(-3, 0)) FROM (VALUES
  ('POINT (0 4)'), ('MULTIPOINT (9 9, 1 0)'), ('LINESTRING (0 -1, 0 1)'), ('MULTILINESTRING ((5 0, 6 0), (-1 -1, -1 1))'), ('POLYGON EMPTY'),
  ('MULTIPOLYGON (((0 0, 0 4, 4 4, 4 0, 0 0), (1 1, 2 1, 2 2, 1 2, 1 1)), ((5 5, 5 6, 6 6, 5 5)))')) AS v(w)
----
Point | true | 0.0 | 5.0
MultiPoint | true | 0.0 | 4.0
LineString | true | 0.0 | 3.0
MultiLineString | true | 0.0 | 2.0
Polygon | true | 0.0 | NULL
MultiPolygon | true | 15.5 | 3.0

SELECT x, ST_Contains(p, stPoint(x, 1.5)), ST_Within(stPoint(x, 1.5), p), ST_Distance(p, stPoint(x, 1.5))
FROM (VALUES (0), (0.5), (1.5), (5)) AS v(x), (SELECT ST_GeomFromText('POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0), (1 1, 1 2, 2 2, 2 1, 1 1))') AS p)
----
0.0 | 0 | 0 | 0.0
0.5 | 1 | 1 | 0.0
1.5 | 0 | 0 | 0.5
5.0 | 0 | 0 | 1.0

SELECT hex(ST_AsBinary(stPoint(1, 2)))
----
00000000013FF00000000000004000000000000000

SELECT ST_Distance(stPoint(0, 0), stPoint(1, 1, true))
---- error: both shapes must be geometries

SELECT ST_Distance(stPoint(0, 91, true), stPoint(1, 1, true))
---- error: a latitude from -90 to 90

SELECT ST_AsText(unhex('04000000017fffffff'))
---- error: not a point, line or polygon

SELECT ST_GeomFromText('POLYGON ((0 0, 1 1))')
---- error: is no shape
