// Package blob finds, reads and writes whole files, on a local disk or under s3://.
//
// An Object is one version of a file: reading it fails if the file has changed
// since it was found. A Writer publishes all of a file or none of it. Every
// call ends with its context, and buffers are charged to the given account.
//
// Errors name their path. One for a missing file has the code fault.NoTable
// and fs.ErrNotExist in its chain.
package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// Store resolves paths. It is safe for concurrent use. A nil Store has only local files.
type Store struct{ s3 *s3 }

// New returns a store that reads its credentials and connects only when an s3:// path is first used.
func New(cfg config.S3) *Store { return &Store{s3: newS3(cfg)} }

// Close drops the store's idle connections.
func (s *Store) Close() {
	if s != nil {
		s.s3.transport.CloseIdleConnections()
	}
}

// Object is one version of a file.
type Object struct {
	Path string
	Size int64

	modified int64  // Of a local file, in nanoseconds.
	etag     string // Of a remote one.
	from     origin
}

// File reads an object at any offset. It is not safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
}

// Access says how a File will be read, so that a remote one can make few requests.
type Access struct {
	Mem     *memory.Account
	Bytes   int64 // About the most to hold of what was read ahead.
	Streams int   // How many places in the file are read onward in turn.
}

// Writer makes one file. Nothing shows at its path before Commit, and whatever
// was there stays until then. It does not buffer local writes.
type Writer interface {
	io.Writer

	// Finish ends the writing and gives back the file's handle and buffer, so that
	// many files can await Commit. It is optional.
	Finish() error

	// Commit makes the file durable and puts it in place. If it fails, it aborts.
	Commit() error

	// Abort discards the file, even once the context has ended. After Commit it does nothing.
	Abort()
}

type origin interface {
	open(ctx context.Context, o Object, access Access) (File, error)
	stream(ctx context.Context, o Object) (io.ReadCloser, error)
}

type backend interface {
	stat(ctx context.Context, path string) (Object, error)
	glob(ctx context.Context, pattern string, found func(Object) error) error
	create(ctx context.Context, path string, mem *memory.Account) (Writer, error)
	remove(ctx context.Context, path string) error
}

// IsRemote reports whether path is a URL rather than a local path.
func IsRemote(path string) bool {
	scheme, _, ok := strings.Cut(path, "://")
	return ok && !strings.Contains(scheme, "/")
}

func (s *Store) backendOf(path string) (backend, error) {
	switch {
	case !IsRemote(path):
		return local{}, nil
	case s == nil:
		return nil, fault.New(fault.Unsupported, "cannot use %s: only local files are supported here", path)
	case strings.HasPrefix(path, s3Scheme):
		return s.s3, nil
	}
	return nil, fault.New(fault.Unsupported, "cannot use %s: only local files and s3:// are supported", path)
}

// Stat finds the regular file at path, which is not a glob.
func (s *Store) Stat(ctx context.Context, path string) (Object, error) {
	b, err := s.backendOf(path)
	if err != nil {
		return Object{}, err
	}
	o, err := b.stat(ctx, path)
	return o, failure(ctx, "read", path, err)
}

// Glob calls found, in no set order, for each file that matches pattern. There may be none.
func (s *Store) Glob(ctx context.Context, pattern string, found func(Object) error) error {
	b, err := s.backendOf(pattern)
	if err != nil {
		return err
	}
	return failure(ctx, "list", pattern, b.glob(ctx, pattern, found))
}

// Create starts a file, whose local directory must exist. A pipe or a device is
// written directly. An S3 upload draws up to PartBytes from mem, and more past 10 GiB.
func (s *Store) Create(ctx context.Context, path string, mem *memory.Account) (Writer, error) {
	b, err := s.backendOf(path)
	if err != nil {
		return nil, err
	}
	w, err := b.create(ctx, path, mem)
	return w, failure(ctx, "write", path, err)
}

// Remove deletes a file, if it exists.
func (s *Store) Remove(ctx context.Context, path string) error {
	b, err := s.backendOf(path)
	if err != nil {
		return err
	}
	return failure(ctx, "remove", path, b.remove(ctx, path))
}

// Open opens the object for reading at any offset.
func (o Object) Open(ctx context.Context, access Access) (File, error) {
	f, err := o.from.open(ctx, o, access)
	return f, failure(ctx, "read", o.Path, err)
}

// Stream opens the object for reading from its start to its end.
func (o Object) Stream(ctx context.Context) (io.ReadCloser, error) {
	r, err := o.from.stream(ctx, o)
	return r, failure(ctx, "read", o.Path, err)
}

var errChanged = errors.New("the file changed while it was being read")

// missing is the cause of the error for a file that is not there.
type missing struct{}

func (missing) Error() string        { return "does not exist" }
func (missing) Is(target error) bool { return target == fs.ErrNotExist }

// failure words an error for users, unless it is worded already.
func failure(ctx context.Context, verb, path string, err error) error {
	if _, worded := errors.AsType[*fault.Error](err); err == nil || worded {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok && verb != "list" {
		err = cause.Err
	}
	if verb == "read" && errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.NoTable, "file %q %w", path, missing{})
	}
	return fault.New(fault.Execution, "cannot %s %s: %w", verb, path, err)
}

// sequential reads a File from its start to its end.
type sequential struct {
	*io.SectionReader
	io.Closer
}

func streamOf(ctx context.Context, o Object) (io.ReadCloser, error) {
	f, err := o.from.open(ctx, o, Access{})
	if err != nil {
		return nil, err
	}
	return sequential{io.NewSectionReader(f, 0, o.Size), f}, nil
}
