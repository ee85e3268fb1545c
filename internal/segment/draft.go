package segment

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment/deep"
)

// Draft is new files that no table lists yet. One goroutine uses it at a time.
type Draft struct {
	dir     *Dir
	names   []string
	syncing []syncing
	writers []*FileWriter
	err     error
}

// syncing is a file on its way to the disk or the deep store.
type syncing struct {
	done   chan error
	cancel context.CancelFunc
}

// maxSyncing bounds the files that stay open while the disk catches up.
const maxSyncing = 4

// Files returns the names of the draft's files.
func (d *Draft) Files() []string { return d.names }

func (d *Draft) create(kind string) (*os.File, string, error) {
	if d.err != nil {
		return nil, "", d.err
	}
	if err := d.dir.make(); err != nil {
		return nil, "", err
	}
	name := NewID() + "." + kind
	file, err := os.OpenFile(d.dir.join(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		d.names = append(d.names, name)
	}
	return file, name, err
}

// finish closes a file. Writing goes on while it becomes durable, and Sync reports how that went.
func (d *Draft) finish(file *os.File, name string) {
	switch store := d.dir.deep; {
	case store != nil:
		if strings.HasSuffix(name, manifestKind) {
			defer store.Forget(name)
		}
		d.err = cmp.Or(d.err, file.Close())
		d.upload(file.Name(), name, store.Adopt(name))
	case d.dir.durable:
		d.start(func(context.Context) error { return errors.Join(file.Sync(), file.Close()) })
	default:
		d.err = cmp.Or(d.err, file.Close())
	}
}

// upload starts to copy a local file to the deep store, and calls release once it is no longer needed.
func (d *Draft) upload(path, name string, release func()) {
	d.start(func(ctx context.Context) error {
		defer release()
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return d.dir.deep.Put(ctx, d.dir.deepFile(File{Name: name}), file)
	})
}

func (d *Draft) start(work func(context.Context) error) {
	d.await(maxSyncing - 1)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	d.syncing = append(d.syncing, syncing{done, cancel})
	go func() { done <- work(ctx) }()
}

func (d *Draft) await(left int) {
	for ; len(d.syncing) > left; d.syncing = d.syncing[1:] {
		if d.err != nil {
			d.syncing[0].cancel()
		}
		d.err = cmp.Or(d.err, <-d.syncing[0].done)
		d.syncing[0].cancel()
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
	d.finish(file, name)
	return name, err
}

// Sync returns once the files, and their names, would survive a crash.
func (d *Draft) Sync() error {
	if d.await(0); d.err != nil || !d.dir.durable || len(d.names) == 0 {
		return d.err
	}
	return deep.SyncDir(d.dir.join(""))
}

// Prune removes the files that are not needed.
func (d *Draft) Prune(needed func(name string) bool) {
	d.await(0)
	d.dir.Remove(slices.DeleteFunc(slices.Clone(d.names), needed)...)
	d.names = slices.DeleteFunc(d.names, func(name string) bool { return !needed(name) })
}

// Keep gives the files away, so that Discard leaves them.
func (d *Draft) Keep() { d.names = nil }

// Discard removes the files.
func (d *Draft) Discard() {
	for _, s := range d.syncing {
		s.cancel()
	}
	for _, w := range d.writers {
		_ = w.file.Close() // It is about to go.
	}
	d.writers = nil
	d.Prune(func(string) bool { return false })
}
