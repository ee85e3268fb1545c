package catalog_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestImportMovesEverything(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "version1"))))
	answers := map[string][]string{}
	visit(t, dir, func(db *sqltest.DB) {
		db.Must("CREATE TABLE t WITH (sort_key = 'i') AS SELECT i FROM range(100) r(i); DELETE FROM t WHERE i % 10 = 0")
		w, _ := startAttaching(t, db.Catalog, "keys")
		check(t, w.Commit())
		table := lookup(t, db.Catalog, "t")
		check(t, db.Catalog.Redefine(table, catalog.Redefinition{Schema: table.Schema, PinotConfig: "{}", PinotSchema: &catalog.PinotSchema{Name: "t", JSON: "[]"}}))
		for _, name := range []string{"every_type", "events", "filled", "latest", "nothing", "t", "information_schema.columns", "information_schema.views"} {
			answers[name] = db.Must("FROM " + name).Lines()
		}
	})
	eachDeepStore(t, func(t *testing.T, c *cluster) {
		importer := c.start()
		importer.Must("CREATE TABLE t (i INT)")
		_, err := catalog.Import(t.Context(), dir, importer.Catalog)
		wantError(t, err, "nothing was imported", `another table "t"`)
		wantLines(t, importer.DB, "DROP TABLE t; SHOW TABLES")

		done, err := catalog.Import(t.Context(), dir, importer.Catalog)
		if want := (catalog.Imported{Tables: 5, Views: 1, Schemas: 1, Rows: 100}); done != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", done, err, want)
		}
		importer.Must("DROP TABLE t") // As if the import had been cut short.
		done, err = catalog.Import(t.Context(), dir, importer.Catalog)
		if want := (catalog.Imported{Tables: 1, Rows: 90, Present: 6}); done != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", done, err, want)
		}
		c.collect(importer)
		p := c.start()
		c.wantNoGarbage(p)
		for name, want := range answers {
			wantLines(t, p.DB, "FROM "+name, want...)
		}
		wantAttached(t, p.Catalog, "keys")
		schema, _ := p.Catalog.PinotSchema("t")
		if table := lookup(t, p.Catalog, "t"); schema.JSON != "[]" || table.PinotConfig != "{}" || len(table.SortKey) != 1 {
			t.Errorf("the schema is %q, and the table %+v", schema.JSON, table)
		}
		if lookup(t, p.Catalog, "events").Segments()[0].CRC == 0 {
			t.Error("an old segment got no checksum")
		}
	})
}

func TestImportRefusesDamage(t *testing.T) {
	dir, c := t.TempDir(), newCluster(t)
	p := c.start()
	_, err := catalog.Import(t.Context(), dir, p.Catalog)
	wantError(t, err, "no database")
	visit(t, dir, func(db *sqltest.DB) {
		db.Must("CREATE TABLE t AS SELECT i FROM range(1000) r(i); INSERT INTO t SELECT i * i FROM range(1000) r(i)")
		table := lookup(t, db.Catalog, "t")
		flipByte(t, filepath.Join(dir, "tables", table.ID(), table.Segments()[1].File))
		_, err = catalog.Import(t.Context(), dir, p.Catalog)
		wantError(t, err, "in use")
	})
	_, err = catalog.Import(t.Context(), dir, p.Catalog)
	wantError(t, err, `table "t"`, "damaged")
	wantLines(t, p.DB, "SHOW TABLES")
	c.wantNoGarbage(p)
}
