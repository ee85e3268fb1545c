package engine_test

import (
	"os"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/sqltest"
)

// Two row groups of chunks that have codes, lose them midway, never have them, or hold only NULL.
const everyKindOfChunk = `SELECT i, CASE WHEN i % 7 > 0 THEN (i % 50)::INT END AS few, (i % 300 - 200)::INT AS small,
	CASE WHEN i % 5 > 0 THEN -i % 40000 END AS negative, i * i AS large, i % 3 = 0 AS flag, (i / 8)::DECIMAL(30, 3) AS wide,
	CASE WHEN i % 11 > 0 THEN 'one of a few long strings ' || i % 90 END AS coded,
	CASE WHEN i % 13 > 0 THEN repeat('x', (i % 30)::INT) || greatest(i, 40000) END AS mixed,
	CASE WHEN i NOT BETWEEN 16000 AND 60000 THEN 'k' || i % 5 END AS gap, NULL::STRING AS nothing, [i] AS nested
	FROM range(130000) r(i)`

func TestCachedChunksGiveTheSameAnswersWithoutTheirFiles(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: 1 << 30})
	db.Must("CREATE VIEW v AS " + everyKindOfChunk + "; CREATE TABLE t WITH (bloom_filter = 'i') AS FROM v")
	queries := []string{
		"SELECT * EXCLUDE (nested) FROM t WHERE i % 1009 = 0 OR i > 129990 ORDER BY i",
		"SELECT coded, gap, count(few), sum(few), sum(small), sum(negative), count(negative), sum(large), sum(wide), count_if(flag), count(nothing), max(mixed), sum(length(mixed) * i) FROM t GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT mixed FROM t WHERE i IN (77, 125000, -1) ORDER BY i",
	}
	var want [][]string
	for _, query := range queries {
		want = append(want, db.Must(strings.Replace(query, "FROM t", "FROM v", 1)).Lines())
	}
	for round := range 3 {
		for i, query := range queries {
			wantLines(t, db, query, want[i]...)
		}
		for _, file := range db.Files() {
			if round == 1 && strings.HasSuffix(file, ".parquet") {
				if err := os.Remove(file); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if err := db.Run(t.Context(), "SELECT max(nested) FROM t").Err; err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("a column that is not cached gave %v", err)
	}
}
