package blob

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

type guardKey struct{}

// WithGuard returns a context under which a local glob asks allow before it looks at
// anything below its fixed part, so that it tells nothing of where a link leads. A nil allow allows all.
func WithGuard(ctx context.Context, allow func(path string) error) context.Context {
	return context.WithValue(ctx, guardKey{}, allow)
}

// refusal returns the guard's error for a path, if it has one.
func refusal(ctx context.Context, path string) error {
	if allow, _ := ctx.Value(guardKey{}).(func(string) error); allow != nil {
		return allow(path)
	}
	return nil
}

func guarded(ctx context.Context, base string) fs.FS {
	allow, _ := ctx.Value(guardKey{}).(func(string) error)
	if allow == nil {
		return os.DirFS(base)
	}
	return guardedDir(func(name string) (fs.File, error) {
		err := ctx.Err()
		if err == nil && name != "." {
			err = allow(filepath.Join(base, name))
		}
		if err != nil {
			return nil, err
		}
		return os.DirFS(base).Open(name)
	})
}

// guardedDir has only Open, so that listing and looking come through it too.
type guardedDir func(name string) (fs.File, error)

func (d guardedDir) Open(name string) (fs.File, error) { return d(name) }
