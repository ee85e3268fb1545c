package segment

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
)

// The kinds of file, as their extensions.
const (
	segmentKind  = "parquet"
	deletesKind  = "deletes"
	manifestKind = "manifest"
)

var (
	idPattern   = regexp.MustCompile(`^[A-Z2-7]{26}$`)
	filePattern = regexp.MustCompile(`^[A-Z2-7]{26}\.(` + segmentKind + `|` + deletesKind + `|` + manifestKind + `)$`)
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// NewID returns a name that nothing has had.
func NewID() string { return rand.Text()[:26] }

// IsID reports whether NewID could have returned name.
func IsID(name string) bool { return idPattern.MatchString(name) }

// Dir holds one table's files. It is safe for concurrent use.
type Dir struct {
	id      string
	parent  func() (string, error)
	durable bool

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
		if err := errors.Join(SyncDir(parent), SyncDir(filepath.Dir(parent))); err != nil {
			return err
		}
	}
	d.made = true
	return nil
}

// Remove removes files. Any that stays is swept when the database is next opened.
func (d *Dir) Remove(names ...string) {
	for _, name := range names {
		_ = os.Remove(d.join(name))
	}
}

// Sweep removes the files that Spillway named, but for those in keep. If keep
// is nil it removes the directory too, unless somebody else has put a file there.
func (d *Dir) Sweep(keep map[string]bool) {
	path := d.join("")
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); !keep[name] && entry.Type().IsRegular() && filePattern.MatchString(name) {
			d.Remove(name)
		}
	}
	if info, err := os.Lstat(path); keep == nil && err == nil && info.IsDir() {
		_ = os.Remove(path)
	}
}

// SyncDir makes a directory's entries durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call, and NTFS journals its directories.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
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
	if !filePattern.MatchString(name) {
		return nil, fault.New(fault.Execution, "%q is not the name of a %s", name, what)
	}
	path := d.join(name)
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
	content, ok := Unseal(name, sealed)
	if !ok {
		return nil, damaged(what, path, "its checksum does not match")
	}
	return content, nil
}

func damaged(what, path string, why any) error {
	return fault.New(fault.Execution, "the %s %s is damaged: %v", what, path, why)
}

func unreadable(what, path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Execution, "the %s %s is missing", what, path)
	}
	return fault.New(fault.Execution, "cannot read a %s: %w", what, err)
}

// Draft is new files that no table lists yet. One goroutine uses it at a time.
type Draft struct {
	dir     *Dir
	names   []string
	syncing []chan error
	err     error
}

// maxSyncing bounds the files that stay open while the disk catches up.
const maxSyncing = 4

// Files returns the names of the draft's files.
func (d *Draft) Files() []string { return d.names }

func (d *Draft) create(kind string) (*os.File, string, error) {
	if err := d.dir.make(); err != nil {
		return nil, "", err
	}
	name := NewID() + "." + kind
	file, err := os.OpenFile(d.dir.join(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		d.names = append(d.names, name)
	}
	return file, name, err
}

// finish closes a file. Writing goes on while it reaches the disk, and Sync reports how that went.
func (d *Draft) finish(file *os.File) {
	if !d.dir.durable {
		d.err = cmp.Or(d.err, file.Close())
		return
	}
	d.await(maxSyncing - 1)
	done := make(chan error, 1)
	d.syncing = append(d.syncing, done)
	go func() { done <- errors.Join(file.Sync(), file.Close()) }()
}

func (d *Draft) await(left int) {
	for ; len(d.syncing) > left; d.syncing = d.syncing[1:] {
		d.err = cmp.Or(d.err, <-d.syncing[0])
	}
}

func (d *Draft) writeSealed(kind string, content []byte) (string, error) {
	if len(content)+4 > maxSealedBytes {
		return "", fault.New(fault.ResourceLimit, "a %s file cannot pass %d bytes", kind, maxSealedBytes)
	}
	file, name, err := d.create(kind)
	if err != nil {
		return "", err
	}
	_, err = file.Write(Seal(name, content))
	d.finish(file)
	return name, err
}

// Sync returns once the files, and their names, would survive a crash.
func (d *Draft) Sync() error {
	if d.await(0); d.err != nil || !d.dir.durable || len(d.names) == 0 {
		return d.err
	}
	return SyncDir(d.dir.join(""))
}

// Keep gives the files away, so that Discard leaves them.
func (d *Draft) Keep() { d.names = nil }

// Discard removes the files.
func (d *Draft) Discard() {
	d.await(0)
	d.dir.Remove(d.names...)
	d.names = nil
}
