SELECT 7 / 2
---- ordered
3.5

SELECT 7 / 2 OPTION(integerDivision = true)
---- ordered
3

-- OPTION lasts for its statement, and SET for the session.
SELECT 7 / 2
---- ordered
3.5

SET INTEGER_DIVISION = true; SELECT 7 / 2
---- ordered
3

RESET integerDivision; SELECT 7 / 2
---- ordered
3.5

SET timoutMs = 5
---- error: did you mean "timeoutMs"

SELECT 1 OPTION(mseAggregationSpillPartitions = 65)
---- error: from 1 to 64

SET dialect = 'pinot'; SET anythingAtAll = 1; SELECT 7 / 2
---- ordered
3

SET mseAggregationSpillMaxGroups = 0
---- error: at least 1

RESET dialect; SET numRowsProducedLimit = 3

SELECT * FROM range(3)
---- ordered
0
1
2

SELECT * FROM range(4)
---- error: more than 3 rows (numRowsProducedLimit)

SET numRowsProducedLimit = 0

SELECT sum(i % 7) FROM range(1000000000000) r(i) OPTION(timeoutMs = 20)
---- error: timed out after 20 ms

SELECT i, count(*) FROM range(100000) r(i) GROUP BY i OPTION(queryMemoryLimit = 1KB)
---- error: queryMemoryLimit
