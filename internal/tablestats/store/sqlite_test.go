package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/stats"
)

// filled returns the directory and the file of a closed store that has table t.
func filled(t *testing.T) (dir, path string) {
	dir = filepath.Join(t.TempDir(), "a dir?with#odd%41 name")
	s, err := OpenSQLite(dir)
	expect.OK(t, err)
	var segments []stats.Segment
	for i := range 200 {
		segments = append(segments, with(fmt.Sprint(i), "x", strings.Repeat("v", 1000)))
	}
	expect.OK(t, s.Put("t", segments))
	expect.OK(t, s.Close())
	return dir, filepath.Join(dir, FileName)
}

func reopen(t *testing.T, dir string) stats.Store {
	s, err := OpenSQLite(dir)
	expect.OK(t, err)
	t.Cleanup(func() { expect.OK(t, s.Close()) })
	return s
}

func direct(t *testing.T, path, statement string) (answer string) {
	copied := filepath.Join(t.TempDir(), "db") // Its name needs no escaping.
	expect.OK(t, os.Rename(path, copied))
	db, err := sql.Open("sqlite", copied)
	expect.OK(t, err)
	if err := db.QueryRow(statement).Scan(&answer); err != sql.ErrNoRows {
		expect.OK(t, err)
	}
	expect.OK(t, db.Close())
	expect.OK(t, os.Rename(copied, path))
	return answer
}

func TestSQLiteSurvivesARestart(t *testing.T) {
	dir, path := filled(t)
	expect.Equal(t, "journal", direct(t, path, "PRAGMA journal_mode"), "wal")
	expect.Equal(t, "version", direct(t, path, "PRAGMA user_version"), fmt.Sprint(schemaVersion))
	s := reopen(t, dir)
	expect.Equal(t, "records", []int{len(segmentsOf(t, s, "t")), len(columnOf(t, s, "t", "x"))}, []int{200, 200})
}

func TestSQLiteRebuildsWhatItCannotOpen(t *testing.T) {
	for name, harm := range map[string]func(t *testing.T, path string){
		"another version": func(t *testing.T, path string) { direct(t, path, "PRAGMA user_version = 99") },
		"no version":      func(t *testing.T, path string) { direct(t, path, "PRAGMA user_version = 0") },
		"a missing table": func(t *testing.T, path string) { direct(t, path, "DROP TABLE columns") },
		"garbage": func(t *testing.T, path string) {
			expect.OK(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 9999), 0o666))
		},
		"cut short":  func(t *testing.T, path string) { expect.OK(t, os.Truncate(path, 20_000)) },
		"unreadable": func(t *testing.T, path string) { expect.OK(t, os.Remove(path)); expect.OK(t, os.Mkdir(path, 0o777)) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, path := filled(t)
			harm(t, path)
			neighbour := filepath.Join(dir, "notes.txt")
			expect.OK(t, os.WriteFile(neighbour, nil, 0o666))
			s := reopen(t, dir)
			expect.Equal(t, "tables", tablesOf(t, s), nil)
			expect.OK(t, s.Put("u", []stats.Segment{with("a", "x", "1")}))
			expect.Equal(t, "column", columnOf(t, s, "u", "x"), []string{"1"})
			_, err := os.Stat(neighbour)
			expect.OK(t, err)
		})
	}
}

func TestSQLiteRebuildsWhatItFindsCorruptLater(t *testing.T) {
	dir, path := filled(t)
	content, err := os.ReadFile(path)
	expect.OK(t, err)
	copy(content[len(content)-32768:], bytes.Repeat([]byte{0xff}, 32768))
	expect.OK(t, os.WriteFile(path, content, 0o666))
	s := reopen(t, dir)
	if err := s.Column("t", "x", func([]byte) {}); err == nil {
		t.Fatal("records were lost without an error")
	}
	expect.Equal(t, "tables", tablesOf(t, s), nil)
	expect.OK(t, s.Put("t", []stats.Segment{with("a")}))
	expect.Equal(t, "tables", tablesOf(t, s), []string{"t"})
}

func TestSQLiteRefusesAnotherInstancesDirectory(t *testing.T) {
	dir, _ := filled(t)
	first := reopen(t, dir)
	if _, err := OpenSQLite(dir); err == nil || !strings.Contains(err.Error(), "in use by another instance") {
		t.Fatalf("got %v", err)
	}
	expect.Equal(t, "tables", tablesOf(t, first), []string{"t"})
}
