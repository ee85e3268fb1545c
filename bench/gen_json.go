package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
)

const jsonEvents = `SELECT i AS id, 'kind' || hash(i) % 20 AS kind, (hash(i, 1) % 100000) / 100 AS price,
	DATE '2020-01-01' + CAST(hash(i, 2) % 1500 AS INT) AS "day", 'note ' || md5(CAST(i AS VARCHAR)) AS note,
	{'country': 'c' || hash(i, 3) % 50, 'age': hash(i, 4) % 90} AS who, ['a', 'bb', 'ccc'][1:1 + i % 3] AS tags
FROM range(1000000) r(i)`

func generateJSON(ctx context.Context, db *sql.DB, dir string, _ float64) (map[string]string, error) {
	files := map[string]string{"lines": "events.jsonl", "listed": "events.json"}
	for table, name := range files {
		statement := fmt.Sprintf("COPY (%s) TO %s (FORMAT json, ARRAY %t)", jsonEvents, sqlString(filepath.Join(dir, name)), table == "listed")
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return nil, err
		}
	}
	return files, nil
}
