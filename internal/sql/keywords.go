package sql

import "strings"

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// reserved words name a column or table only in quotes, or after a dot or AS.
var reserved = setOf(`ALL AND AS CASE DISTINCT ELSE EXCEPT FALSE FROM GROUP HAVING IN INTERSECT INTO IS JOIN
	LIMIT NOT NULL ON OR ORDER QUALIFY SELECT THEN TRUE UNION USING WHEN WHERE WITH`)

// needsAS are the other words that may follow a select item or a table, and so
// are an alias only after AS.
var needsAS = setOf(`ANTI ASOF BETWEEN COLLATE CROSS FETCH FOR FULL GLOB ILIKE INNER LATERAL LEFT LIKE
	MATCH_CONDITION MATCH_RECOGNIZE MINUS NATURAL OFFSET OUTER OVER PIVOT POSITIONAL RETURNING RIGHT SEMI
	TABLESAMPLE UNPIVOT WINDOW`)

// endsList are the words that show a comma before them to be a trailing one.
var endsList = setOf("EXCEPT FROM HAVING INTERSECT LIMIT QUALIFY SELECT UNION WHERE ) ] } ;")

// continuesQuery are the words that may follow a query in parentheses as part of a larger one.
var continuesQuery = setOf("UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET FETCH")

// startsJoin are the words that a join may begin with.
var startsJoin = setOf("JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ASOF")

// niladic are the functions that are called with no parentheses.
var niladic = setOf("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP")

// intervalUnits are the units of an INTERVAL, less any final S.
var intervalUnits = setOf(`NANOSECOND MICROSECOND MILLISECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR
	DECADE CENTURY MILLENNIUM`)

// suggestedKeywords are those offered for a misspelled word.
var suggestedKeywords = strings.Fields(`SELECT FROM WHERE GROUP ORDER HAVING LIMIT OFFSET JOIN INNER LEFT RIGHT
	CROSS UNION EXCEPT INTERSECT DISTINCT BETWEEN LIKE QUALIFY WINDOW PARTITION OVER USING WITH VALUES WHEN THEN
	ELSE DESC AND CREATE INSERT DROP EXPLAIN DESCRIBE SHOW TABLE VIEW`)

// unsupportedStatements are the first words of well-known statements that have no node.
var unsupportedStatements = setOf(`ABORT ANALYZE ATTACH BEGIN CALL CHECKPOINT CLOSE COMMENT COMMIT
	DEALLOCATE DECLARE DETACH DISCARD EXECUTE EXPORT GRANT IMPORT INSTALL LOAD MERGE PRAGMA PREPARE
	REVOKE ROLLBACK SAVEPOINT START UNPIVOT UPSERT USE VACUUM`)

// unsupportedClauses are well-known clauses and operators that have no node, by
// their first one or two tokens. They are consulted only where parsing has failed.
var unsupportedClauses = setOf(`COLLATE GLOB INTO MATCH_RECOGNIZE POSITIONAL RETURNING RLIKE REGEXP
	UNPIVOT OVERLAPS UESCAPE <=> <-> <@ @> && ^@ ~~ !~~ ~* !~*
	BY_NAME BY_POSITION CROSS_APPLY OUTER_APPLY DEFAULT_VALUES FOR_SHARE FOR_UPDATE FOR_SYSTEM_TIME LATERAL_VIEW
	ON_CONFLICT OR_IGNORE OR_REPLACE PARTITIONED_BY USING_KEY WITH_CUBE WITH_ROLLUP WITH_TIES`)

// constraints are the words that begin a constraint other than NOT NULL.
var constraints = setOf("CHECK CONSTRAINT DEFAULT FOREIGN GENERATED PRIMARY REFERENCES UNIQUE")
