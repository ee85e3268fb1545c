package catalog_test

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// visit opens a database for the length of use.
func visit(t *testing.T, dir string, use func(db *sqltest.DB)) {
	t.Helper()
	db := sqltest.Start(t, sqltest.Setup{Database: dir})
	defer func() { check(t, db.Close()) }()
	use(db)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantLines(t *testing.T, db *sqltest.DB, query string, want ...string) {
	t.Helper()
	if got := db.Must(query).Lines(); !slices.Equal(got, want) {
		t.Errorf("%.300s:\ngot  %q\nwant %q", query, got, want)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// contents returns each file under dir by its path from there.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		files[filepath.FromSlash(path)] = string(content)
		return err
	}))
	return files
}

func filesOf(db *sqltest.DB, tables ...string) (paths []string) {
	snapshot := db.Catalog.Snapshot()
	defer snapshot.Close()
	if tables == nil {
		tables = snapshot.Names()
	}
	for _, name := range tables {
		table, _ := snapshot.Lookup(name)
		paths = append(paths, table.Files()...)
	}
	slices.Sort(paths)
	return paths
}

// wantNoStrays checks that the tables' directory holds what the tables need, the given files, and nothing else.
func wantNoStrays(t *testing.T, db *sqltest.DB, dir string, foreign ...string) {
	t.Helper()
	want := slices.Sorted(slices.Values(append(filesOf(db), foreign...)))
	got, err := filepath.Glob(filepath.Join(dir, "tables", "*", "*"))
	check(t, err)
	for i := range got {
		got[i] = strings.TrimPrefix(got[i], dir+string(filepath.Separator))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the files are %v, want %v", got, want)
	}
	if dirs, _ := filepath.Glob(filepath.Join(dir, "tables", "*")); len(dirs) > len(db.Must("SHOW TABLES").Rows)+len(foreign) {
		t.Fatalf("the tables' directories are %v", dirs)
	}
}

func TestEverythingButTemporariesLasts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "db")
	visit(t, dir, func(db *sqltest.DB) {
		db.Must(`CREATE TABLE "../a/B" ("/x" INT); INSERT INTO "../a/B" VALUES (1), (2); DELETE FROM "../a/b" WHERE "/x" = 1;
			CREATE VIEW v AS FROM "../a/B"; CREATE TEMP TABLE gone AS SELECT 1; CREATE TEMP VIEW too AS SELECT 1;
			CREATE TABLE dropped AS SELECT 1; DROP TABLE dropped; CREATE TABLE r AS SELECT 1; CREATE OR REPLACE TABLE r AS SELECT 2`)
		wantError(t, db.Run(t.Context(), "CREATE OR REPLACE TEMP TABLE r AS SELECT 3").Err, "cannot replace")
		wantError(t, db.Run(t.Context(), "CREATE TABLE failed AS SELECT (CASE WHEN i < 400000 THEN '1' ELSE 'x' END)::INT FROM range(400001) r(i)").Err, "x")
		db.Must("ALTER TABLE r ADD e STRING DEFAULT ''; DROP TABLE gone; CREATE TEMP TABLE gone (a INT)")
		wantNoStrays(t, db, dir)
	})
	visit(t, dir, func(db *sqltest.DB) {
		wantLines(t, db, "SHOW TABLES", "../a/B", "r", "v")
		wantLines(t, db, "FROM v, r", "2 | 2 | (empty)")
	})
}

func TestRefusalsTouchNothing(t *testing.T) {
	for want, prepare := range map[string]func(dir string) error{
		"format version 3": func(dir string) error {
			check(t, os.Remove(filepath.Join(dir, "spillway.lock")))
			return os.WriteFile(filepath.Join(dir, "spillway.format"), []byte("Spillway database, format version 3\nand more\n"), 0o600)
		},
		"spillway.format is damaged": func(dir string) error { return os.Truncate(filepath.Join(dir, "spillway.format"), 10) },
		"not a database":             func(dir string) error { return os.Remove(filepath.Join(dir, "spillway.format")) },
		"catalog.sqlite is missing":  func(dir string) error { return os.Remove(filepath.Join(dir, "catalog.sqlite")) },
		"in use by another process": func(dir string) error {
			sqltest.Start(t, sqltest.Setup{Database: dir})
			return nil
		},
	} {
		dir := t.TempDir()
		visit(t, dir, func(db *sqltest.DB) { db.Must("CREATE TABLE t AS SELECT 1") })
		check(t, prepare(dir))
		before := contents(t, dir)
		_, err := catalog.Open(dir, nil)
		if wantError(t, err, want, dir); !maps.Equal(before, contents(t, dir)) {
			t.Errorf("%s: the directory changed", want)
		}
	}
	for _, name := range []string{"notes.txt", "catalog.sqlite"} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		_, err := catalog.Open(dir, nil)
		if wantError(t, err, name, "not a database"); len(contents(t, dir)) != 1 {
			t.Errorf("the directory now holds %v", contents(t, dir))
		}
		_, err = catalog.Open(filepath.Join(dir, name), nil)
		wantError(t, err, "it is a file")
	}
}

func TestSweepTakesOnlyWhatIsOurs(t *testing.T) {
	dir, id := t.TempDir(), strings.Repeat("A", 26)
	var own string
	visit(t, dir, func(db *sqltest.DB) {
		db.Must("CREATE TABLE t AS SELECT 1")
		own = filepath.Dir(filesOf(db)[0])
	})
	foreign := []string{filepath.Join(own, "mine.parquet"), filepath.Join("tables", id, "notes"), filepath.Join("tables", "copy", id+".parquet")}
	for _, path := range append(foreign, filepath.Join(own, id+".parquet"), filepath.Join("tables", id, id+".manifest"), filepath.Join("tables", "B"+id[1:], id+".deletes")) {
		check(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, path), nil, 0o600))
	}
	visit(t, dir, func(db *sqltest.DB) {
		wantNoStrays(t, db, dir, foreign...)
		db.Must("DROP TABLE t")
		wantNoStrays(t, db, dir, foreign...)
	})
}

func TestDamageIsNamedAndContained(t *testing.T) {
	original := t.TempDir()
	var files []string
	visit(t, original, func(db *sqltest.DB) {
		db.Must("CREATE TABLE ok AS SELECT 7; CREATE TABLE t WITH (bloom_filter = 'i') AS SELECT i FROM range(1000) r(i); DELETE FROM t WHERE i = 5")
		files = filesOf(db, "t")
	})
	flip := func(at func(size int) int) func(string) error {
		return func(path string) error {
			content, err := os.ReadFile(path)
			check(t, err)
			content[at(len(content))] ^= 1
			return os.WriteFile(path, content, 0o600)
		}
	}
	harms := []func(path string) error{
		os.Remove, func(path string) error { return os.Truncate(path, 9) },
		flip(func(size int) int { return size / 4 }), flip(func(size int) int { return size - 10 }),
		flip(func(size int) int { return max(size-500, 0) }), // In a segment, its bloom filter.
	}
	if len(files) != 3 {
		t.Fatalf("the table has the files %v", files)
	}
	for _, file := range files {
		for _, harm := range harms {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(original)))
			check(t, harm(filepath.Join(dir, file)))
			visit(t, dir, func(db *sqltest.DB) {
				wantError(t, db.Run(t.Context(), "SELECT count(*) FROM t WHERE i = 77").Err, filepath.Base(file))
				for _, other := range files {
					if _, err := os.Stat(filepath.Join(dir, other)); err != nil && other != file {
						t.Errorf("damage to %s lost %s", file, other)
					}
				}
				wantLines(t, db, "INSERT INTO ok VALUES (8); DROP TABLE t; FROM ok", "7", "8")
				wantNoStrays(t, db, dir)
			})
		}
	}
}

func TestDamagedRecordKeepsItsFiles(t *testing.T) {
	for _, prefix := range []string{"definition/", "root/"} {
		dir := t.TempDir()
		visit(t, dir, func(db *sqltest.DB) { db.Must("CREATE TABLE t AS SELECT 1 AS a") })
		store, err := kv.OpenSQLite(filepath.Join(dir, "catalog.sqlite"), false)
		check(t, err)
		entries, err := store.List(prefix)
		check(t, err)
		_, err = store.Swap(kv.Op{Key: entries[0].Key, Revision: entries[0].Revision, Value: bytes.Replace(entries[0].Value, []byte("n"), []byte("o"), 1)})
		check(t, err)
		check(t, store.Close())
		visit(t, dir, func(db *sqltest.DB) {
			wantError(t, db.Run(t.Context(), "FROM t").Err, `table "t"`, "catalog.sqlite")
			if files := contents(t, filepath.Join(dir, "tables")); len(files) != 2 {
				t.Errorf("%d files are left", len(files))
			}
			db.Must("DROP TABLE t")
		})
		visit(t, dir, func(db *sqltest.DB) { wantNoStrays(t, db, dir) })
	}
}

// The database was made from version1.sql, and must never be made again.
func TestFormatVersion1Opens(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "version1"))))
	visit(t, dir, func(db *sqltest.DB) {
		wantNoStrays(t, db, dir)
		wantLines(t, db, "SELECT * FROM every_type",
			`true | -1 | 9007199254740993 | 1.5 | -0.25 | 12.34 | -1234567890123456789012.345 | 0.1000000000000000000000000000000000000000001 | `+
				`Grüße aus einer langen Zeile | \x00\xFF | {"a":1} | 2024-02-29 | 23:59:59.5 | 1969-12-31 23:59:59.999999 | 1 month -2 days 00:00:03 | `+
				`[1, NULL] | {'x': 1, 'y': [z]} | {k=2}`,
			strings.Repeat("NULL | ", 17)+"NULL")
		wantLines(t, db, "SELECT * FROM events", "1 | k1 | old", "2 | k2 | old", "4 | k4 | old", "7 | k7 | old", "8 | k8 | old", "9 | k9 | old", "0 | k0 | new")
		wantLines(t, db, "SELECT * FROM filled", "1 | {'x': [-1.5, NULL], 'y': {k=1 day}}")
		wantLines(t, db, "SELECT id FROM events WHERE key = 'k7'", "7")
		wantLines(t, db, "INSERT INTO events (id) VALUES (11), (10); SELECT * FROM latest", "10 | none | old", "11 | none | old")
		wantError(t, db.Run(t.Context(), "INSERT INTO events (id) VALUES (NULL)").Err, "NOT NULL")
		wantLines(t, db, "SELECT n FROM latest; SELECT count(*) FROM nothing", "0")
	})
}
