package blob

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/spillway-db/spillway/internal/fault"
)

// DraftSuffix ends the name of a file or folder that is being written, or that a killed process left. Globs pass over it.
const DraftSuffix = ".spillway-tmp"

type local struct{}

func (local) stat(ctx context.Context, path string) (Object, error) {
	if err := ctx.Err(); err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Object{}, err
	case info.IsDir():
		return Object{}, fault.New(fault.NoTable, "%s is a directory; name its files with a glob, such as '%s'", path, filepath.Join(path, "*.parquet"))
	case !info.Mode().IsRegular():
		return Object{}, errors.New("it is not a regular file")
	}
	return Object{Path: path, Size: info.Size(), modified: info.ModTime().UnixNano(), from: local{}}, nil
}

func (l local) glob(ctx context.Context, pattern string, found func(Object) error) error {
	base, rest := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	if !doublestar.ValidatePattern(rest) {
		return badPattern(pattern)
	}
	// An unreadable directory fails the listing, which would otherwise lack its files.
	return doublestar.GlobWalk(guarded(ctx, base), rest, func(name string, _ fs.DirEntry) error {
		if strings.HasSuffix(name, DraftSuffix) || strings.Contains(name, DraftSuffix+"/") {
			return nil
		}
		path := filepath.Join(base, name)
		o, err := l.stat(ctx, path)
		if fault.CodeOf(err) == fault.NoTable {
			return nil // A directory.
		} else if err != nil {
			return cmp.Or(refusal(ctx, path), failure(ctx, "read", path, err))
		}
		return found(o)
	}, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
}

func badPattern(pattern string) error {
	return fault.New(fault.Validation, "%s is neither a file nor a valid glob", pattern)
}

func (local) remove(_ context.Context, path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (l local) open(ctx context.Context, o Object, _ Access) (File, error) {
	// Looking first keeps Open from waiting on a pipe that took the file's place.
	if now, err := l.stat(ctx, o.Path); err != nil {
		return nil, err
	} else if now != o {
		return nil, errChanged
	}
	file, err := os.Open(o.Path)
	if err != nil {
		return nil, err
	}
	return &localFile{ctx: ctx, File: file, object: o}, nil
}

func (local) stream(ctx context.Context, o Object) (io.ReadCloser, error) { return streamOf(ctx, o) }

type localFile struct {
	*os.File
	ctx    context.Context
	object Object
}

func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	n, err := f.File.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		if offset+int64(n) >= f.object.Size {
			return n, io.EOF
		}
		err = errChanged
	}
	return n, failure(f.ctx, "read", f.object.Path, err)
}
