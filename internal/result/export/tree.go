package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// tree is a folder of partitions that nobody sees before commit.
type tree interface {
	// create starts the one file of a folder, whose path is relative and ends in a slash.
	create(folder, file string, mem *memory.Account) (blob.Writer, error)

	// add takes over a file that is written.
	add(w blob.Writer) error

	commit() error
	close()
}

// checkReplaceable fails unless an entry at the top of the target may go. Only what
// looks like an earlier export may, so that a wrong path cannot wipe a folder of other things.
func checkReplaceable(target, name string, isFolder, overwrite bool) error {
	switch {
	case !overwrite:
		return fault.New(fault.Validation, "%s is not empty; add OVERWRITE to replace it", target)
	case isFolder && strings.Contains(name, "="), !isFolder && (name == "_SUCCESS" || name == ".DS_Store"):
		return nil
	}
	return fault.New(fault.Validation, "OVERWRITE replaces only a folder of partitions, and %s holds %q; remove it, or choose another path", target, name)
}

// localTree is built in a hidden work folder beside its target, and renamed. The
// work folder is locked, so the next export can tell one that a killed process left.
type localTree struct {
	ctx          context.Context
	path, target string // As given, and absolute with links resolved.
	overwrite    bool
	work         string
	lock         *flock.Flock
}

func openLocalTree(ctx context.Context, path string, overwrite bool) (tree, error) {
	t := &localTree{ctx: ctx, path: path, overwrite: overwrite}
	if err := t.open(); err != nil {
		t.close()
		return nil, t.failure(err)
	}
	return t, nil
}

func (t *localTree) open() (err error) {
	if t.target, err = filepath.Abs(t.path); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(t.target); err == nil {
		t.target = resolved
	}
	parent := filepath.Dir(t.target)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		return errors.New("its parent directory does not exist")
	}
	work := filepath.Join(parent, "."+filepath.Base(t.target)+blob.DraftSuffix)
	if err := os.Mkdir(work, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Lstat(work); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is in the way", work)
	}
	t.lock = flock.New(filepath.Join(work, "lock"))
	if locked, err := t.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another COPY is writing it")
	}
	t.work = work
	if err := t.tidy(); err != nil {
		return err
	}
	if err := t.check(); err != nil {
		return err
	}
	return os.Mkdir(t.fresh(), 0o777)
}

func (t *localTree) fresh() string    { return filepath.Join(t.work, "new") }
func (t *localTree) replaced() string { return filepath.Join(t.work, "old") }

// tidy empties the work folder. If the old tree was moved out and the new one never came, the old goes back.
func (t *localTree) tidy() error {
	_, freshErr := os.Lstat(t.fresh())
	if _, err := os.Lstat(t.replaced()); err == nil && freshErr == nil {
		if err := os.Rename(t.replaced(), t.target); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(t.replaced()), os.RemoveAll(t.fresh()))
}

// check fails unless the target is absent or may be replaced.
func (t *localTree) check() error {
	info, err := os.Stat(t.target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.IsDir() {
		return errors.New("it is a file, and PARTITION_BY writes a folder")
	}
	if current, err := os.Stat("."); err == nil && os.SameFile(info, current) {
		return errors.New("it is the working directory; name a folder within it")
	}
	dir, err := os.Open(t.target)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := checkReplaceable(t.path, entry.Name(), entry.IsDir(), t.overwrite); err != nil {
				return err
			}
		}
	}
}

func (t *localTree) failure(err error) error {
	if _, worded := errors.AsType[*fault.Error](err); err == nil || worded {
		return err
	}
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV) {
		err = errors.New("a mount point cannot be replaced; name a folder within it")
	}
	return fault.New(fault.Execution, "cannot write %s: %w", t.path, err)
}

func (t *localTree) create(folder, file string, mem *memory.Account) (blob.Writer, error) {
	dir := filepath.Join(t.fresh(), filepath.FromSlash(folder))
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return nil, t.failure(err)
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil, t.failure(fmt.Errorf("this file system cannot tell the folder %s from another partition's", folder))
	} else if err != nil {
		return nil, t.failure(err)
	}
	var local *blob.Store
	return local.Create(t.ctx, filepath.Join(dir, file), mem)
}

func (*localTree) add(w blob.Writer) error { return w.Commit() }

func (t *localTree) commit() error {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	if err := t.check(); err != nil {
		return t.failure(err)
	}
	if old, err := os.Stat(t.target); err == nil {
		_ = os.Chmod(t.fresh(), old.Mode().Perm()) // Some file systems have no modes.
		if err := os.Rename(t.target, t.replaced()); err != nil {
			return t.failure(err)
		}
	}
	if err := os.Rename(t.fresh(), t.target); err != nil {
		return t.failure(err)
	}
	if parent, err := os.Open(filepath.Dir(t.target)); err == nil {
		_ = parent.Sync() // Not every system can, and the folder is in place.
		_ = parent.Close()
	}
	return nil
}

func (t *localTree) close() {
	if t.work == "" {
		return
	}
	tidied := t.tidy() == nil
	_ = t.lock.Close()
	if tidied { // Otherwise the next export tries again.
		_ = os.Remove(t.lock.Path())
		_ = os.Remove(t.work)
	}
	t.work = ""
}

// remoteTree uploads every file, then publishes them one by one: an object store cannot rename.
type remoteTree struct {
	ctx       context.Context
	store     *blob.Store
	prefix    string
	overwrite bool

	paths   []string
	uploads []blob.Writer
}

// uploadHeapBytes is what a finished upload takes on the Go heap, beside its path.
const uploadHeapBytes = 1 << 10

func openRemoteTree(ctx context.Context, store *blob.Store, target string, overwrite bool) (tree, error) {
	if strings.ContainsAny(target, `*?[{\`) {
		return nil, fault.New(fault.Validation, "the target of PARTITION_BY cannot hold a wildcard")
	}
	t := &remoteTree{ctx: ctx, store: store, prefix: strings.TrimSuffix(target, "/") + "/", overwrite: overwrite}
	return t, t.eachPresent(func(path string) error {
		name, _, isFolder := strings.Cut(strings.TrimPrefix(path, t.prefix), "/")
		return checkReplaceable(target, name, isFolder, overwrite)
	})
}

func (t *remoteTree) eachPresent(visit func(path string) error) error {
	return t.store.Glob(t.ctx, t.prefix+"**", func(o blob.Object) error { return visit(o.Path) })
}

func (t *remoteTree) create(folder, file string, mem *memory.Account) (blob.Writer, error) {
	path := t.prefix + folder + file
	if err := mem.Reserve(int64(uploadHeapBytes + 2*len(path))); err != nil {
		return nil, err
	}
	t.paths = append(t.paths, path)
	return t.store.Create(t.ctx, path, mem)
}

func (t *remoteTree) add(w blob.Writer) error {
	t.uploads = append(t.uploads, w)
	return w.Finish()
}

func (t *remoteTree) commit() error {
	for i, w := range t.uploads {
		err := w.Commit()
		switch {
		case err == nil:
			continue
		case i > 0 && t.overwrite:
			return fault.New(fault.CodeOf(err), "%w; %d of the %d files under %s were already replaced", err, i, len(t.uploads), t.prefix)
		}
		for _, path := range t.paths[:i] {
			err = errors.Join(err, t.store.Remove(context.WithoutCancel(t.ctx), path))
		}
		return err
	}
	if !t.overwrite {
		return nil
	}
	slices.Sort(t.paths)
	return t.eachPresent(func(path string) error {
		if _, written := slices.BinarySearch(t.paths, path); written {
			return nil
		}
		return t.store.Remove(t.ctx, path)
	})
}

func (t *remoteTree) close() {
	for _, w := range t.uploads {
		w.Abort()
	}
}
