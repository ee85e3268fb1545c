package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
)

// Files says which paths SQL from the network may name. The zero Files allows none.
type Files struct {
	Allowed []string // Directories and bucket prefixes.
	Private []string // The engine's own places, which are closed even inside an allowed one.
}

// errPath names no path, which may have come from a glob, and is the same whether or not the path exists.
var errPath = fault.New(fault.Denied, "permission denied: SQL from the network may use only files inside spillway.files.allow, named without '..' or '~'")

// Check refuses a path or a glob unless it leads, links followed, to somewhere
// inside an allowed place. Each directory that a glob enters, and each match, must be checked too.
func (f Files) Check(path string) error {
	const longest = 4096
	parts := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(`/\{},`, r) })
	if slices.Contains(parts, "..") || strings.HasPrefix(path, "~") || path == "-" || len(path) > longest {
		return errPath
	}
	if blob.IsRemote(path) {
		covers := func(prefix string) bool {
			return strings.HasPrefix(path, strings.TrimSuffix(prefix, "/")+"/") && blob.IsRemote(prefix)
		}
		if !slices.ContainsFunc(f.Allowed, covers) || slices.ContainsFunc(f.Private, covers) {
			return errPath
		}
		return nil
	}
	real, ok := resolve(path)
	if !ok || !slices.ContainsFunc(f.Allowed, func(dir string) bool { return !blob.IsRemote(dir) && holds(dir, real) }) || isSpecial(path) {
		return errPath
	}
	for _, dir := range f.Private {
		if private, ok := resolve(dir); ok && dir != "" && !blob.IsRemote(dir) && (overlaps(private, real) || sameFileAbove(private, real)) {
			return errPath
		}
	}
	return nil
}

// resolve returns the absolute path with no links that path stands for. Its end need not exist.
func resolve(path string) (string, bool) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	for rest := ""; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			real, err := filepath.EvalSymlinks(path) // It fails for a link that leads nowhere yet.
			return filepath.Join(real, rest), err == nil
		} else if !errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, "*?[{") || path == filepath.Dir(path) {
			return "", false
		}
		rest = filepath.Join(filepath.Base(path), rest)
	}
}

// holds reports whether real, a resolved path, is strictly inside dir.
func holds(dir, real string) bool {
	dir, ok := resolve(dir)
	return ok && below(dir, real)
}

func below(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && rest != "." && filepath.IsLocal(rest)
}

// overlaps counts a directory above another too, because COPY TO can replace a whole tree.
func overlaps(a, b string) bool { return a == b || below(a, b) || below(b, a) }

// sameFileAbove finds dir among path's parents where a file system has several spellings for a name.
func sameFileAbove(dir, path string) bool {
	wanted, err := os.Stat(dir)
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

// isSpecial reports a pipe, a device or one of the process's own streams.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir() || strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/")
}
