// Package files turns the paths and globs of a query into a table: it finds the
// files, checks that each can be read, and picks the reader for their format.
package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/csv"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// MaxFiles is the most files in one table.
	MaxFiles = 1_000_000

	// maxNeighbours is how many names in a directory are weighed for a suggestion.
	maxNeighbours = 10_000
)

var readerByExtension = map[string]string{
	".parquet": "parquet", ".csv": "csv", ".tsv": "csv", ".txt": "csv",
	".json": "json", ".jsonl": "json", ".ndjson": "json", ".avro": "avro",
}

// Open returns the table in the files that the patterns name: in the patterns'
// order, and sorted within each. The reader is "csv", "parquet", or "" to go by
// the files' extension or, if that says nothing, their first bytes.
func Open(reader string, patterns []string, options map[string]types.Value) (format.Table, error) {
	paths, err := expand(patterns)
	if err != nil {
		return nil, err
	}
	if reader == "" {
		if reader, err = commonReader(paths); err != nil {
			return nil, err
		}
	}
	switch reader {
	case "csv":
		return csv.Open(paths, options)
	case "parquet":
		return parquet.Open(paths, options)
	}
	return nil, fault.New(fault.Unsupported, "cannot read %s: %s files are not supported; CSV and Parquet are", paths[0], strings.ToUpper(reader))
}

func expand(patterns []string) (paths []string, err error) {
	if len(patterns) == 0 {
		return nil, fault.New(fault.Validation, "the list of files is empty")
	}
	for _, pattern := range patterns {
		matches, err := match(pattern)
		if err != nil {
			return nil, err
		}
		if paths = append(paths, matches...); len(paths) > MaxFiles {
			return nil, fault.New(fault.ResourceLimit, "a table may have at most %d files", MaxFiles)
		}
	}
	for _, path := range paths {
		if err := check(path); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// match returns a pattern's files. The name of a file that exists is never taken for a glob.
func match(pattern string) ([]string, error) {
	if scheme, _, ok := strings.Cut(pattern, "://"); ok && !strings.Contains(scheme, "/") {
		return nil, fault.New(fault.Unsupported, "cannot read %s: only local files are supported", pattern)
	}
	if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			pattern = filepath.Join(home, rest)
		}
	}
	if _, err := os.Lstat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return []string{pattern}, nil
	}
	// An unreadable directory fails the query, which would otherwise lack its rows.
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, fault.New(fault.Validation, "%s is neither a file nor a valid glob", pattern)
	} else if err != nil {
		return nil, fault.New(fault.Execution, "cannot list %s: %w", pattern, err)
	}
	matches = slices.DeleteFunc(matches, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	})
	if len(matches) == 0 {
		return nil, fault.New(fault.NoTable, "no file matches %s", pattern)
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

func check(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if near, ok := nearest(path); ok {
			return fault.New(fault.NoTable, "file %q does not exist; did you mean %q?", path, near)
		}
		return fault.New(fault.NoTable, "file %q does not exist", path)
	case err != nil:
		return unreadable(path, err)
	case info.IsDir():
		return fault.New(fault.NoTable, "%s is a directory; name its files with a glob, such as '%s'", path, filepath.Join(path, "*.parquet"))
	case !info.Mode().IsRegular():
		return fault.New(fault.Unsupported, "%s is a pipe or a device; save its content to a file first", path)
	case info.Size() == 0:
		return fault.New(fault.Execution, "%s is empty", path)
	}
	return nil
}

func unreadable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fault.New(fault.Execution, "cannot read %s: %w", path, err)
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

func commonReader(paths []string) (common string, err error) {
	for _, path := range paths {
		reader, err := readerOf(path)
		if err != nil {
			return "", err
		}
		if common != "" && reader != common {
			return "", fault.New(fault.Validation, "%s and %s are of different formats; narrow the glob", paths[0], path)
		}
		common = reader
	}
	return common, nil
}

func readerOf(path string) (string, error) {
	name := strings.ToLower(path)
	inner := strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	if reader, ok := readerByExtension[filepath.Ext(inner)]; ok {
		if reader == "parquet" && inner != name {
			return "", fault.New(fault.Unsupported, "cannot read %s: a Parquet file must not be compressed as a whole", path)
		}
		return reader, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, 64))
	switch text := bytes.Join(bytes.Fields(start), nil); {
	case err != nil:
		return "", unreadable(path, err)
	case bytes.HasPrefix(start, []byte("PAR1")):
		return "parquet", nil
	case bytes.HasPrefix(start, []byte("Obj\x01")):
		return "avro", nil
	case bytes.HasPrefix(text, []byte(`{"`)), bytes.HasPrefix(text, []byte("[{")):
		return "json", nil
	}
	return "csv", nil
}
