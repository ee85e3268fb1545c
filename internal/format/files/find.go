package files

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
)

const (
	// fileHeap is about what is remembered of a file besides its path, here and by its reader.
	fileHeap = 400

	// maxNeighbours is how many names in a directory are weighed for a suggestion.
	maxNeighbours = 10_000

	stdin = "/dev/stdin"
)

func (s *Statement) find(patterns []string) (files []blob.Object, err error) {
	if len(patterns) == 0 {
		return nil, fault.New(fault.Validation, "the list of files is empty")
	}
	for _, pattern := range patterns {
		if err := s.check(pattern); err != nil {
			return nil, err
		}
		from := len(files)
		err := s.match(pattern, func(file blob.Object) error {
			if err := s.check(file.Path); err != nil {
				return err
			}
			if s.listed += int64(fileHeap + len(file.Path)); s.listed > s.ListBytes {
				return fault.New(fault.ResourceLimit, "%s names too many files for the memory limit: more than %d; narrow it, or raise --memory", pattern, len(files))
			}
			files = append(files, file)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(files) == from {
			return nil, fault.New(fault.NoTable, "no file matches %s", pattern)
		}
		slices.SortFunc(files[from:], func(a, b blob.Object) int { return cmp.Compare(a.Path, b.Path) })
		files = files[:from+len(slices.Compact(files[from:]))]
	}
	return files, nil
}

// match finds a pattern's files. The name of a local file that exists is never taken for a glob.
func (s *Statement) match(pattern string, found func(blob.Object) error) error {
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			pattern = filepath.Join(home, rest)
		}
	} else if pattern == "-" {
		pattern = stdin
	}
	if err := s.check(pattern); err != nil { // It may have changed.
		return err
	}
	var info fs.FileInfo
	if pattern == stdin {
		info, _ = os.Stdin.Stat()
	} else if !blob.IsRemote(pattern) {
		info, _ = os.Stat(pattern) // Looking for the file will say what is wrong.
	}
	find := func() (blob.Object, error) { return s.Blobs.Stat(s.ctx, pattern) }
	switch {
	case info == nil && strings.ContainsAny(pattern, "*?[{"):
		return s.Blobs.Glob(blob.WithGuard(s.ctx, s.allow), pattern, found)
	case info != nil && info.Mode()&fs.ModeNamedPipe != 0, pattern == stdin && (info == nil || !info.Mode().IsRegular()):
		find = func() (blob.Object, error) { return s.stage(pattern) }
	}
	file, err := find()
	if errors.Is(err, fs.ErrNotExist) && !blob.IsRemote(pattern) && s.allow == nil {
		if near, ok := nearest(pattern); ok {
			return fault.New(fault.NoTable, "%w; did you mean %q?", err, near)
		}
	}
	if err != nil {
		return err
	}
	return found(file)
}

// stage saves a pipe, once however often the statement names it.
func (s *Statement) stage(path string) (blob.Object, error) {
	if file, ok := s.pipes[path]; ok {
		return file, nil
	}
	file, discard, err := blob.Stage(s.ctx, path, func() (io.ReadCloser, error) {
		if path == stdin {
			return io.NopCloser(os.Stdin), nil
		}
		return os.Open(path)
	}, s.disk)
	if err != nil {
		return file, err
	}
	s.pipes[path], s.discards = file, append(s.discards, discard)
	if file.Size == 0 {
		return file, fault.New(fault.Execution, "%s is empty; a pipe gives its rows to one statement only, so keep them with CREATE TABLE AS", path)
	}
	return file, nil
}

// nearest returns the existing path that a missing one most resembles, in its name or its directories.
func nearest(path string) (string, bool) {
	dir, name := filepath.Split(path)
	if _, err := os.Stat(dir + "."); err != nil {
		parent := strings.TrimRight(filepath.FromSlash(dir), string(filepath.Separator))
		if parent == "" || parent == path {
			return "", false
		}
		near, ok := nearest(parent)
		if !ok {
			return "", false
		}
		dir = near + string(filepath.Separator)
	}
	listing, err := os.Open(dir + ".")
	if err != nil {
		return "", false
	}
	defer func() { _ = listing.Close() }()
	names, _ := listing.Readdirnames(maxNeighbours)
	slices.Sort(names)
	if near, ok := fault.Nearest(name, names); ok {
		return dir + near, true
	}
	stem, _, _ := strings.Cut(name, ".")
	if i := slices.IndexFunc(names, func(other string) bool { return stem != "" && strings.HasPrefix(other, stem+".") }); i >= 0 {
		return dir + names[i], true
	}
	return "", false
}
