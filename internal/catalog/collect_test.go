package catalog_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/segment"
)

func TestReplacedFilesAwaitGraceAndSnapshots(t *testing.T) {
	eachDeepStore(t, func(t *testing.T, c *cluster) {
		collector, reader := c.start(), c.start()
		collector.Must("CREATE TABLE t AS SELECT 1 AS i; CREATE TABLE dropped AS SELECT 2 AS i")
		snapshot, before := reader.Catalog.Snapshot(), c.files()
		collector.Must("UPDATE t SET i = 3; DROP TABLE dropped")
		c.collect(collector, reader)
		if now := c.files(); slices.ContainsFunc(before, func(name string) bool { return !slices.Contains(now, name) }) {
			t.Errorf("under a snapshot, %v became %v", before, now)
		}
		snapshot.Close()
		c.collect(collector, reader)
		c.wantNoGarbage(reader)

		collector.Must("UPDATE t SET i = 4")
		for _, step := range []struct {
			wait    time.Duration
			removed int
		}{{0, 0}, {catalog.DefaultGrace - 1, 0}, {1, 2}, {catalog.DefaultGrace, 0}} {
			c.elapsed.Add(int64(step.wait))
			check(t, reader.Catalog.Announce())
			if removed, err := collector.Catalog.Collect(t.Context()); removed != step.removed || err != nil {
				t.Errorf("after %v more, %d files were removed: %v", step.wait, removed, err)
			}
		}
		wantLines(t, reader.DB, "FROM t", "4")
	})
}

// startAttaching starts a write that gives table t a file, which is durable already.
func startAttaching(t *testing.T, c *catalog.Catalog, content string) (*catalog.Write, segment.File) {
	t.Helper()
	table := lookup(t, c, "t")
	w := c.Change(table, table.Part())
	t.Cleanup(w.Close)
	writer, err := w.CreateFile()
	check(t, err)
	_, err = writer.WriteString(content)
	check(t, err)
	file, err := writer.Finish()
	check(t, err)
	check(t, w.Sync())
	w.Attach("index", func(*catalog.Relation, catalog.Attachment) (catalog.Attachment, error) {
		return catalog.Attachment{Value: json.RawMessage(`{"offset":7}`), Files: []segment.File{file}}, nil
	})
	return w, file
}

func TestWriteInProgressKeepsItsFiles(t *testing.T) {
	c := newCluster(t)
	collector, writer, reader := c.start(), c.start(), c.start()
	writer.Must("CREATE TABLE t (i INT)")
	w, file := startAttaching(t, writer.Catalog, "first")
	c.collect(collector, writer, reader)
	check(t, w.Commit())

	// Between two collections the marked file is listed, read, and replaced. Its old mark must not count.
	snapshot := reader.Catalog.Snapshot()
	defer snapshot.Close()
	w, _ = startAttaching(t, writer.Catalog, "second")
	check(t, w.Commit())
	c.collect(collector, writer, reader)
	if !slices.Contains(c.files(), file.Name) {
		t.Error("a file that a snapshot lists was removed")
	}
	snapshot.Close()
	c.collect(collector, writer, reader)
	c.wantNoGarbage(reader)
	wantAttached(t, reader.Catalog, "second")
}

func TestWriterThatSeemedDeadCannotCommit(t *testing.T) {
	c := newCluster(t)
	collector, writer := c.start(), c.start()
	writer.Must("CREATE TABLE t (i INT)")
	w, _ := startAttaching(t, writer.Catalog, "orphan")
	writer.cut.Store(true)
	check(t, c.store.Revoke(t.Context(), writer.Catalog.Lease()))
	c.collect(collector)
	c.wantNoGarbage(collector)
	writer.cut.Store(false)
	wantError(t, w.Commit(), "out of touch", "nothing was done")
	wantLines(t, writer.DB, "INSERT INTO t VALUES (1); FROM t", "1")
}

func TestCollectorLeavesWhatItCannotJudge(t *testing.T) {
	c := newCluster(t)
	p := c.start()
	p.Must("CREATE TABLE t AS SELECT 1 AS i")
	table := lookup(t, p.Catalog, "t")
	dir := filepath.Join(c.deepStore, "segments", table.ID())
	manifests, _ := filepath.Glob(filepath.Join(dir, "*.manifest"))
	flipByte(t, manifests[0])
	check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	before, collector := c.files(), c.start()
	if c.collect(collector, p); !slices.Equal(c.files(), before) {
		t.Errorf("%v became %v", before, c.files())
	}
	collector.Must("DROP TABLE t")
	if c.collect(collector, p); !slices.Equal(c.files(), []string{"notes.txt"}) {
		t.Errorf("the deep store has %v", c.files())
	}
}
