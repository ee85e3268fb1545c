package store

import (
	"database/sql"
	"errors"

	"github.com/spillway-db/spillway/stats"
)

// schemaVersion rises with any change to schema. A file of another version is rebuilt, not migrated.
const schemaVersion = 1

// A column's values lie together, in the order that they are read. column_keys finds those of one segment.
const schema = `
CREATE TABLE segments (
	tbl TEXT, name TEXT, crc INTEGER, num_rows INTEGER, bytes INTEGER, timed INTEGER, first_ms INTEGER, last_ms INTEGER, consuming INTEGER,
	PRIMARY KEY (tbl, name)) WITHOUT ROWID;
CREATE TABLE column_keys (tbl TEXT, col TEXT, PRIMARY KEY (tbl, col)) WITHOUT ROWID;
CREATE TABLE columns (tbl TEXT, col TEXT, segment TEXT, data BLOB, PRIMARY KEY (tbl, col, segment)) WITHOUT ROWID;`

// transaction prepares each statement once, and does nothing after its first error.
type transaction struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	err      error
}

// run returns the number of rows that a statement changed.
func (t *transaction) run(statement string, args ...any) (changed int64) {
	if t.err == nil && t.prepared[statement] == nil {
		t.prepared[statement], t.err = t.tx.Prepare(statement)
	}
	var result sql.Result
	if t.err == nil {
		result, t.err = t.prepared[statement].Exec(args...)
	}
	if t.err == nil {
		changed, t.err = result.RowsAffected()
	}
	return changed
}

func (t *transaction) remove(table, name string) {
	if t.run("DELETE FROM segments WHERE tbl = ? AND name = ?", table, name) > 0 {
		t.run("DELETE FROM columns WHERE tbl = ?1 AND col IN (SELECT col FROM column_keys WHERE tbl = ?1) AND segment = ?2", table, name)
	}
}

func (s *sqliteStore) write(change func(*transaction)) error {
	return s.use(func(f *file) error {
		tx, err := f.writer.Begin()
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // It fails harmlessly after Commit.
		t := &transaction{tx: tx, prepared: map[string]*sql.Stmt{}}
		if change(t); t.err != nil {
			return t.err
		}
		return tx.Commit()
	})
}

func (s *sqliteStore) read(each func(*sql.Rows) error, query string, args ...any) error {
	return s.use(func(f *file) error {
		rows, err := f.readers.Query(query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for err == nil && rows.Next() {
			err = each(rows)
		}
		return errors.Join(err, rows.Err())
	})
}

func (s *sqliteStore) Put(table string, segments []stats.Segment) error {
	return s.write(func(t *transaction) {
		listed := map[string]bool{}
		for _, g := range segments {
			t.remove(table, g.Name)
			t.run("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", table, g.Name, g.CRC, g.Rows, g.Bytes, g.Timed, g.First, g.Last, g.Consuming)
			for key, value := range g.Columns {
				if !listed[key] {
					listed[key] = true
					t.run("INSERT OR IGNORE INTO column_keys VALUES (?, ?)", table, key)
				}
				t.run("INSERT INTO columns VALUES (?, ?, ?, ?)", table, key, g.Name, value)
			}
		}
	})
}

func (s *sqliteStore) Remove(table string, names []string) error {
	return s.write(func(t *transaction) {
		for _, name := range names {
			t.remove(table, name)
		}
		t.run("DELETE FROM column_keys WHERE tbl = ?1 AND NOT EXISTS (SELECT 1 FROM segments WHERE tbl = ?1)", table)
	})
}

func (s *sqliteStore) Purge(table string) error {
	return s.write(func(t *transaction) {
		t.run("DELETE FROM segments WHERE tbl = ?", table)
		t.run("DELETE FROM column_keys WHERE tbl = ?", table)
		t.run("DELETE FROM columns WHERE tbl = ?", table)
	})
}

func (s *sqliteStore) Tables() (tables []string, _ error) {
	err := s.read(func(rows *sql.Rows) error {
		tables = append(tables, "")
		return rows.Scan(&tables[len(tables)-1])
	}, "SELECT DISTINCT tbl FROM segments ORDER BY tbl")
	return tables, err
}

func (s *sqliteStore) Segments(table string, visit func(stats.Segment)) error {
	var g stats.Segment
	var crc int64
	fields := []any{&g.Name, &crc, &g.Rows, &g.Bytes, &g.Timed, &g.First, &g.Last, &g.Consuming}
	return s.read(func(rows *sql.Rows) error {
		err := rows.Scan(fields...)
		if g.CRC = uint32(crc); err == nil {
			visit(g)
		}
		return err
	}, "SELECT name, crc, num_rows, bytes, timed, first_ms, last_ms, consuming FROM segments WHERE tbl = ? ORDER BY name", table)
}

func (s *sqliteStore) Column(table, key string, visit func([]byte)) error {
	var value sql.RawBytes
	return s.read(func(rows *sql.Rows) error {
		err := rows.Scan(&value)
		if err == nil {
			visit(value)
		}
		return err
	}, "SELECT data FROM columns WHERE tbl = ? AND col = ? ORDER BY segment", table, key)
}
