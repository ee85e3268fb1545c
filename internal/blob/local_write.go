package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spillway-db/spillway/internal/memory"
)

// localWriter writes beside its target, and renames. Where the system allows,
// the draft has no name until it is finished, so a killed process leaves nothing.
type localWriter struct {
	ctx          context.Context
	path, target string // As given, and with links resolved.
	draft        string // Empty if the target is written directly.
	named        bool   // The draft exists under that name.
	file         *os.File
	err          error
}

func (local) create(ctx context.Context, path string, _ *memory.Account) (_ Writer, err error) {
	w := &localWriter{ctx: ctx, path: path, target: path}
	old, statErr := os.Stat(path)
	switch {
	case statErr == nil && old.IsDir():
		return nil, errors.New("it is a directory")
	case path == "/dev/stdout", path == "/dev/stderr", statErr == nil && !old.Mode().IsRegular():
		if w.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil {
			return nil, err
		}
		return w, nil
	case statErr == nil:
		if w.target, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	dir := filepath.Dir(w.target)
	w.draft = filepath.Join(dir, "."+rand.Text()+DraftSuffix)
	if w.file = createUnnamed(dir); w.file == nil {
		w.file, err = os.OpenFile(w.draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		w.named = err == nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("its directory does not exist")
	} else if err != nil {
		return nil, err
	}
	if statErr == nil {
		_ = w.file.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	return w, nil
}

// note keeps the first error, and returns it.
func (w *localWriter) note(err error) error {
	if w.err == nil {
		w.err = failure(w.ctx, "write", w.path, err)
	}
	return w.err
}

func (w *localWriter) Write(p []byte) (int, error) {
	if err := w.note(w.ctx.Err()); err != nil {
		return 0, err
	}
	n, err := w.file.Write(p)
	return n, w.note(err)
}

func (w *localWriter) Finish() error {
	if w.file == nil {
		return w.err
	}
	if w.draft != "" && w.note(w.ctx.Err()) == nil && w.note(w.file.Sync()) == nil && !w.named {
		w.named = w.note(nameFile(w.file, w.draft)) == nil
	}
	file := w.file
	w.file = nil
	return w.note(file.Close())
}

func (w *localWriter) Commit() error {
	defer w.Abort()
	if w.Finish() != nil || w.draft == "" || w.note(w.ctx.Err()) != nil || w.note(os.Rename(w.draft, w.target)) != nil {
		return w.err
	}
	w.named = false
	if dir, err := os.Open(filepath.Dir(w.target)); err == nil {
		_ = dir.Sync() // Not every system can, and the file is in place.
		_ = dir.Close()
	}
	return nil
}

func (w *localWriter) Abort() {
	if w.file != nil {
		_ = w.file.Close()
	}
	if w.named {
		_ = os.Remove(w.draft)
	}
	w.file, w.named = nil, false
	_ = w.note(fs.ErrClosed)
}
