package kv

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// pragmas make each commit durable with one fsync, and keep the cache, which lies outside the Go heap, to 512 KiB.
var pragmas = []string{"locking_mode(EXCLUSIVE)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "cache_size(-512)"}

const sqliteSchema = `BEGIN;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS counter AS SELECT 0 AS revision;
COMMIT`

type sqliteRecords struct{ db *sql.DB }

// OpenSQLite opens the store in a file that no other process is using. Unless
// create is set, a file that is missing or empty is an error, and no empty store.
func OpenSQLite(path string, create bool) (Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	mode, first := "rw", "SELECT revision FROM counter"
	if create {
		mode, first = "rwc", sqliteSchema
	}
	name := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {mode}, "_pragma": pragmas}.Encode(),
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(first); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return newLocal(sqliteRecords{db}), nil
}

func (s sqliteRecords) get(key string) (Entry, error) {
	e := Entry{Key: key}
	err := s.db.QueryRow("SELECT value, revision FROM entries WHERE key = ?", []byte(key)).Scan(&e.Value, &e.Revision)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return e, err
}

func (s sqliteRecords) list(prefix string) (found []Entry, _ error) {
	rows, err := s.db.Query("SELECT key, value, revision FROM entries WHERE key >= CAST(? AS BLOB) ORDER BY key", prefix)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var e Entry
		if err := rows.Scan(&e.Key, &e.Value, &e.Revision); err != nil {
			return nil, err
		}
		if !strings.HasPrefix(e.Key, prefix) {
			break
		}
		found = append(found, e)
	}
	return found, rows.Err()
}

func (s sqliteRecords) write(ops []Op) (revision int64, _ error) {
	tx, err := s.db.Begin()
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }() // It fails harmlessly after Commit.
	if err := tx.QueryRow("UPDATE counter SET revision = revision + 1 RETURNING revision").Scan(&revision); err != nil {
		return 0, err
	}
	for _, op := range ops {
		if op.Delete {
			_, err = tx.Exec("DELETE FROM entries WHERE key = ?", []byte(op.Key))
		} else if op.Value != nil {
			_, err = tx.Exec("REPLACE INTO entries VALUES (?, ?, ?)", []byte(op.Key), op.Value, revision)
		}
		if err != nil {
			return 0, err
		}
	}
	return revision, tx.Commit()
}

func (s sqliteRecords) close() error { return s.db.Close() }
