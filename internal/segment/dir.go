package segment

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/segment/deep"
)

// The kinds of file, as their extensions.
const (
	segmentKind  = "parquet"
	deletesKind  = "deletes"
	manifestKind = "manifest"
	attachedKind = "attached"
)

var (
	idPattern   = lazy.Regexp(`^[A-Z2-7]{26}$`)
	filePattern = lazy.Regexp(`^[A-Z2-7]{26}\.(` + segmentKind + `|` + deletesKind + `|` + manifestKind + `|` + attachedKind + `)$`)
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// NewID returns a name that nothing has had.
func NewID() string { return rand.Text()[:26] }

// IsID reports whether NewID could have returned name.
func IsID(name string) bool { return idPattern().MatchString(name) }

// IsFile reports whether a table could have a file of that name.
func IsFile(name string) bool { return filePattern().MatchString(name) }

// Dir holds one table's files. It is safe for concurrent use.
type Dir struct {
	id      string
	parent  func() (string, error)
	durable bool
	deep    *deep.Store // If set, it has the files, and path has only copies.

	mu   sync.Mutex
	path string // Empty until it is known.
	made bool
}

// DurableDir returns the directory id under parent. It is made with its first file.
func DurableDir(parent, id string) *Dir {
	return &Dir{id: id, path: filepath.Join(parent, id), durable: true}
}

// TemporaryDir is DurableDir for files that need not survive a crash. It asks for its parent only when it needs one.
func TemporaryDir(parent func() (string, error), id string) *Dir { return &Dir{id: id, parent: parent} }

// DeepDir returns a table's part of a deep store.
func DeepDir(store *deep.Store, id string) *Dir {
	return &Dir{id: id, deep: store, path: store.Path(""), made: true}
}

// ID returns the table's ID.
func (d *Dir) ID() string { return d.id }

// where returns a file's place, for messages.
func (d *Dir) where(name string) string {
	if d.deep != nil {
		return d.deep.Where(d.deepFile(File{Name: name}))
	}
	return d.join(name)
}

func (d *Dir) deepFile(f File) deep.File {
	return deep.File{Table: d.id, Name: f.Name, Bytes: f.Bytes, CRC: f.CRC}
}

// use returns a local path that has f until release is called.
func (d *Dir) use(what string, f File, block deep.Blocker) (path string, release func(), err error) {
	if !IsFile(f.Name) {
		return "", nil, misnamed(what, f.Name)
	}
	if release = func() {}; d.deep != nil {
		if release, err = d.deep.Use(d.deepFile(f), block); err != nil {
			return "", nil, unreadable(what, d.where(f.Name), err)
		}
	}
	return d.join(f.Name), release, nil
}

// suspect has a local copy checked or fetched again before its next use, and reports whether there are copies.
func (d *Dir) suspect(name string) bool {
	if d.deep != nil {
		d.deep.Suspect(name)
	}
	return d.deep != nil
}

func (d *Dir) join(name string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path == "" {
		return ""
	}
	return filepath.Join(d.path, name)
}

func (d *Dir) make() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.made {
		return nil
	}
	if d.path == "" {
		parent, err := d.parent()
		if err != nil {
			return err
		}
		d.path = filepath.Join(parent, d.id)
	}
	if err := os.MkdirAll(d.path, 0o777); err != nil {
		return err
	}
	if parent := filepath.Dir(d.path); d.durable {
		if err := errors.Join(deep.SyncDir(parent), deep.SyncDir(filepath.Dir(parent))); err != nil {
			return err
		}
	}
	d.made = true
	return nil
}

// Remove removes files. Any that stays is swept when the database is next opened, or collected by the cluster.
func (d *Dir) Remove(names ...string) {
	answers := true // A deep store that fails once is not waited for again.
	for _, name := range names {
		switch {
		case d.deep == nil:
			_ = os.Remove(d.join(name))
		case answers:
			ctx, cancel := context.WithTimeout(context.Background(), removeLimit)
			answers = d.deep.Remove(ctx, d.deepFile(File{Name: name})) == nil
			cancel()
		default:
			d.deep.Forget(name)
		}
	}
}

// removeLimit bounds the wait for a deep store to do what its collector would do later.
const removeLimit = 2 * time.Second

// Sweep removes the files that Spillway named, but for those in keep. If keep
// is nil it removes the directory too, unless somebody else has put a file there.
// A deep store is left to its collector, which knows what other processes read.
func (d *Dir) Sweep(keep map[string]bool) {
	if d.deep != nil {
		return
	}
	path := d.join("")
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !keep[name] && entry.Type().IsRegular() && filePattern().MatchString(name) {
			d.Remove(name)
		}
	}
	if info, err := os.Lstat(path); keep == nil && err == nil && info.IsDir() {
		_ = os.Remove(path)
	}
}

// Seal returns content followed by a checksum that also covers the name it is stored under.
func Seal(name string, content []byte) []byte {
	return binary.LittleEndian.AppendUint32(content, checksum(name, content))
}

// Unseal undoes Seal, and reports whether the checksum holds.
func Unseal(name string, sealed []byte) ([]byte, bool) {
	n := len(sealed) - 4
	if n < 0 {
		return nil, false
	}
	return sealed[:n], binary.LittleEndian.Uint32(sealed[n:]) == checksum(name, sealed[:n])
}

func checksum(name string, content []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(name), castagnoli), castagnoli, content)
}

// maxSealedBytes is far above any manifest or bitmap, and keeps a wrong file from being read whole.
const maxSealedBytes = 8 << 20

func (d *Dir) readSealed(what, name string) ([]byte, error) {
	read := func() ([]byte, error) {
		path, release, err := d.use(what, File{Name: name, Bytes: maxSealedBytes}, nil)
		if err != nil {
			return nil, err
		}
		defer release()
		info, err := os.Stat(path)
		if err != nil {
			return nil, unreadable(what, path, err)
		}
		if !info.Mode().IsRegular() || info.Size() > maxSealedBytes {
			return nil, damaged(what, path, "it is not the file that was written")
		}
		sealed, err := os.ReadFile(path)
		if err != nil {
			return nil, unreadable(what, path, err)
		}
		return d.unseal(what, name, sealed)
	}
	content, err := read()
	if errors.Is(err, errChecksum) && d.suspect(name) {
		return read()
	}
	return content, err
}

// readOnce is readSealed for a file that stays in memory, and so needs no local copy.
func (d *Dir) readOnce(what, name string) ([]byte, error) {
	if d.deep == nil || !IsFile(name) {
		return d.readSealed(what, name)
	}
	var sealed bytes.Buffer
	if err := d.deep.Read(context.Background(), d.deepFile(File{Name: name, Bytes: maxSealedBytes}), &sealed); err != nil {
		return nil, unreadable(what, d.where(name), err)
	}
	return d.unseal(what, name, sealed.Bytes())
}

var errChecksum = errors.New("its checksum does not match")

func (d *Dir) unseal(what, name string, sealed []byte) ([]byte, error) {
	content, ok := Unseal(name, sealed)
	if !ok {
		return nil, fault.New(fault.Execution, "the %s %s is damaged: %w", what, d.where(name), errChecksum)
	}
	return content, nil
}

func misnamed(what, name string) error {
	return fault.New(fault.Execution, "%q is not the name of a %s", name, what)
}

func damaged(what, path string, why any) error {
	return fault.New(fault.Execution, "the %s %s is damaged: %v", what, path, why)
}

func unreadable(what, path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Execution, "the %s %s is missing", what, path)
	}
	return fault.New(fault.CodeOf(err), "cannot read a %s: %w", what, err)
}
