package catalog_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// wantAttached checks what startAttaching gave table t.
func wantAttached(t *testing.T, c *catalog.Catalog, want string) {
	t.Helper()
	table := lookup(t, c, "t")
	a := table.Attachment("index")
	file, err := table.Dir().OpenFile(a.Files[0])
	check(t, err)
	defer file.Close()
	if got, err := io.ReadAll(io.NewSectionReader(file, 0, a.Files[0].Bytes)); string(got) != want || string(a.Value) != `{"offset":7}` {
		t.Errorf("the attachment is %s, and its file has %q: %v", a.Value, got, err)
	}
}

func TestAttachmentsLastWithTheirTable(t *testing.T) {
	dir := t.TempDir()
	wantVersion := func(version string) {
		t.Helper()
		if got := contents(t, dir)["spillway.format"]; !strings.HasSuffix(got, "version "+version+"\n") {
			t.Errorf("got %q, want version %s", got, version)
		}
	}
	visit(t, dir, func(db *sqltest.DB) {
		db.Must("CREATE TABLE t AS SELECT 1 AS i")
		wantVersion("1")
		for _, content := range []string{"old", "new"} {
			w, _ := startAttaching(t, db.Catalog, content)
			unlisted, err := w.CreateFile()
			check(t, err)
			_, err = unlisted.Finish()
			check(t, err)
			check(t, w.Commit())
		}
		db.Must("INSERT INTO t VALUES (2); ALTER TABLE t ADD COLUMN j INT; TRUNCATE t")
		wantNoStrays(t, db, dir)
		wantVersion("2") // A release that knows only version 1 would drop them.
	})
	visit(t, dir, func(db *sqltest.DB) {
		wantAttached(t, db.Catalog, "new")
		refusal := errors.New("fenced")
		w, _ := startAttaching(t, db.Catalog, "refused")
		w.Attach("fence", func(*catalog.Relation, catalog.Attachment) (catalog.Attachment, error) {
			return catalog.Attachment{}, refusal
		})
		if err := w.Commit(); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
		w.Close()
		w, _ = startAttaching(t, db.Catalog, "dangling")
		w.Attach("other", func(*catalog.Relation, catalog.Attachment) (catalog.Attachment, error) {
			return catalog.Attachment{Files: []segment.File{{Name: segment.NewID() + ".attached"}}}, nil
		})
		wantError(t, w.Commit(), "neither new nor the table's")
		w.Close()
		wantAttached(t, db.Catalog, "new")
		wantNoStrays(t, db, dir)
	})
}
