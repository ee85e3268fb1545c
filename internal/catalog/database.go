package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/segment/deep"
)

// FormatVersion rises with each change that an older release would misread, or lose by writing.
// A database has the lowest version that can hold it.
const FormatVersion = attachmentsVersion

const (
	firstVersion       = 1
	attachmentsVersion = 2
)

// What a database's directory holds.
const (
	formatFile = "spillway.format"
	lockFile   = "spillway.lock"
	storeFile  = "catalog.sqlite"
	tablesDir  = "tables"

	formatLine = "Spillway database, format version %d\n"
)

func (c *Catalog) openDatabase(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := inspect(path); err != nil { // Before the lock, whose file is the first change.
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(path, lockFile), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("it is in use by another process")
	}
	c.unlock = lock.Unlock
	exists, err := inspect(path)
	if err != nil {
		return err
	}
	records, err := kv.OpenSQLite(filepath.Join(path, storeFile), !exists)
	if err != nil {
		return fmt.Errorf("%s is missing, damaged or not writable: %w", storeFile, err)
	}
	tables := filepath.Join(path, tablesDir)
	c.durable = &space{records: records, dir: func(id string) *segment.Dir { return segment.DurableDir(tables, id) }}
	raised := false
	c.durable.beforeAttaching = func() (err error) {
		if !raised {
			err = writeFormat(path, attachmentsVersion)
			raised = err == nil
		}
		return err
	}
	if !exists {
		return writeFormat(path, firstVersion)
	}
	return c.recover(tables)
}

// inspect reports whether path is a database. If it is none, it must be free to become one.
func inspect(path string) (exists bool, _ error) {
	file, err := os.Open(filepath.Join(path, formatFile))
	if err == nil {
		defer file.Close()
		return true, checkFormat(file)
	}
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		return false, errors.New("it is a file, and a database is a directory")
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	} else if statErr != nil {
		return false, nil
	}
	entries, err := os.ReadDir(path)
	// Creation starts with the lock and ends with the format's file, so with only the lock it was cut short.
	begun := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lockFile })
	for _, entry := range entries {
		name := entry.Name()
		ours := name == lockFile || strings.HasPrefix(name, storeFile) || strings.HasPrefix(name, formatFile)
		if (!ours || !begun) && name != "lost+found" {
			return false, fmt.Errorf("the directory holds %q but no %s, so it is not a database; a new one needs an empty directory", name, formatFile)
		}
	}
	return false, err
}

func checkFormat(file io.Reader) error {
	var version int
	if _, err := fmt.Fscanf(io.LimitReader(file, 256), formatLine, &version); err != nil || version < 1 {
		return fmt.Errorf("its file %s is damaged", formatFile)
	}
	if version > FormatVersion {
		return fmt.Errorf("it has format version %d, and this release reads up to version %d; use a newer Spillway", version, FormatVersion)
	}
	return nil
}

func writeFormat(path string, version int) error {
	final := filepath.Join(path, formatFile)
	file, err := os.Create(final + ".new")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, version)
	if err := errors.Join(err, file.Sync(), file.Close(), deep.SyncDir(path)); err != nil {
		return err
	}
	return errors.Join(os.Rename(file.Name(), final), deep.SyncDir(path), deep.SyncDir(filepath.Dir(path)))
}

// recover reads every record and manifest, and removes the files that none names.
func (c *Catalog) recover(tables string) error {
	entries, err := c.durable.records.List("")
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", storeFile, err)
	}
	records := map[string]kv.Entry{}
	for _, entry := range entries {
		records[entry.Key] = entry
		if key, ok := strings.CutPrefix(entry.Key, schemaPrefix); ok {
			c.loadSchema(key, entry)
		}
	}
	byID, allKnown := map[string]*Relation{}, true
	for _, entry := range entries {
		key, ok := strings.CutPrefix(entry.Key, definitionPrefix)
		if !ok {
			allKnown = allKnown && (strings.HasPrefix(entry.Key, rootPrefix) || strings.HasPrefix(entry.Key, schemaPrefix))
			continue
		}
		r := c.durable.load(entry, records)
		if c.relations[key] = r; r.table != nil {
			byID[r.id] = r
		} else if r.View == nil {
			allKnown = false
		}
	}
	dirs, _ := os.ReadDir(tables) // There is none before the first segment, and a sweep can always wait.
	for _, dir := range dirs {
		switch r := byID[dir.Name()]; {
		case !dir.IsDir() || !segment.IsID(dir.Name()):
		case r == nil && allKnown:
			c.durable.dir(dir.Name()).Sweep(nil)
		case r != nil && r.damage == nil:
			r.dir.Sweep(r.files())
		}
	}
	return nil
}
