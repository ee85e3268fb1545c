package deep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/lazy"
)

type bucket struct {
	blobs  *blob.Store
	prefix string
}

func (b bucket) put(ctx context.Context, path string, content io.ReadSeeker) error {
	return b.blobs.Put(ctx, b.prefix+path, content)
}

func (b bucket) open(ctx context.Context, path string) (io.ReadCloser, error) {
	object, err := b.blobs.Stat(ctx, b.prefix+path)
	if err != nil {
		return nil, err
	}
	return object.Stream(ctx)
}

func (b bucket) remove(ctx context.Context, path string) error {
	return b.blobs.Remove(ctx, b.prefix+path)
}

var globSyntax = lazy.Regexp(`[*?[\]{}\\]`)

func (b bucket) list(ctx context.Context, folder string, found func(string)) error {
	return b.blobs.Glob(ctx, globSyntax().ReplaceAllString(b.prefix+folder, `\$0`)+"/**", func(o blob.Object) error {
		found(strings.TrimPrefix(o.Path, b.prefix))
		return nil
	})
}

func (b bucket) close() { b.blobs.Close() }

// directory writes each file under its own name, since nothing reads it before
// the commit. What a crash leaves is then garbage like any other.
type directory string

func (d directory) join(path string) string {
	return filepath.Join(string(d), filepath.FromSlash(path))
}

func (d directory) put(_ context.Context, name string, content io.ReadSeeker) error {
	file, err := d.create(name)
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 8; tries++ { // A folder goes with its last file, at any moment.
		if _, missing := os.Stat(d.join(ownerFile)); missing != nil && name != ownerFile { // No other process would find the file.
			return fmt.Errorf("the deep store is no longer there, or not mounted: %w", missing)
		}
		if err = os.MkdirAll(filepath.Dir(d.join(name)), 0o777); err == nil {
			file, err = d.create(name)
		}
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Sync(), file.Close())
	for folder := name; folder != "." && err == nil; {
		folder = path.Dir(folder)
		err = SyncDir(d.join(folder))
	}
	return err
}

// create does not truncate: several processes may write the owner's file at once, all alike, while others read it.
func (d directory) create(path string) (*os.File, error) {
	return os.OpenFile(d.join(path), os.O_WRONLY|os.O_CREATE, 0o666)
}

func (d directory) open(_ context.Context, path string) (io.ReadCloser, error) {
	return os.Open(d.join(path))
}

func (d directory) remove(_ context.Context, path string) error {
	if err := os.Remove(d.join(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	folder := filepath.Dir(d.join(path))
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		_ = os.Remove(folder) // It stays unless it is empty.
	}
	return nil
}

func (d directory) list(ctx context.Context, folder string, found func(string)) error {
	return fs.WalkDir(os.DirFS(string(d)), folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && entry.Type().IsRegular() {
			found(path)
		}
		return ctx.Err()
	})
}

func (directory) close() {}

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
