// Package export writes a query's rows to files, for COPY TO.
//
// Rows keep their order. Nothing shows at the target until Commit, and whatever
// was there stays until then. One file is open at a time, however many partitions
// there are, and every buffer is drawn from the query's account.
package export

import (
	"cmp"
	"context"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Export is files that nobody sees until Commit. Close discards them unless they are committed.
type Export interface {
	catalog.Sink
	Commit() error
	Close()
}

// Open checks the options and the target, and starts an export that the caller must close.
func Open(ctx context.Context, store *blob.Store, target string, columns []types.Field, options []sql.CopyToOption) (Export, error) {
	if target == "" {
		return nil, fault.New(fault.Validation, "COPY TO needs a path that is not empty")
	}
	s, err := readSettings(target, columns, options)
	if err != nil {
		return nil, err
	}
	if s.partitionBy != nil {
		return openPartitioned(ctx, store, target, s)
	}
	return &singleFile{ctx: ctx, store: store, path: target, files: encoders{settings: s, columns: columns}}, nil
}

// singleFile is an export without partitions.
type singleFile struct {
	ctx   context.Context
	store *blob.Store
	path  string
	files encoders

	out     blob.Writer
	encoder encoder
}

func (f *singleFile) Begin(mem *memory.Account, budget int64) (err error) {
	f.files.mem, f.files.budget = mem, budget
	if f.out, err = f.store.Create(f.ctx, f.path, mem); err == nil {
		f.encoder, err = f.files.start(f.out)
	}
	return err
}

func (f *singleFile) Append(b *vector.Batch) error { return f.encoder.Write(b) }

func (f *singleFile) Finish() error {
	if err := f.encoder.Close(); err != nil {
		return err
	}
	return f.out.Finish()
}

func (f *singleFile) Commit() error { return f.out.Commit() }

func (f *singleFile) Close() {
	if f.out != nil {
		f.out.Abort()
	}
}

// encoder writes one file's content. One that fails needs no Close.
type encoder interface {
	Write(b *vector.Batch) error
	Close() error
}

// encoders starts an export's files, one after another.
type encoders struct {
	*settings
	columns []types.Field // Those that the files hold.
	mem     *memory.Account
	budget  int64

	compressor parquet.Compressor
}

func (e *encoders) start(out io.Writer) (encoder, error) {
	if e.compressor == nil && (e.compression == gzipCodec || e.compression == zstdCodec) {
		if err := e.makeCompressor(); err != nil {
			return nil, err
		}
	}
	if e.format == formatParquet {
		return e.startParquet(out)
	}
	if e.compressor == nil {
		return e.startText(out), nil
	}
	e.compressor.Reset(out)
	return compressed{e.startText(e.compressor), e.compressor}, nil
}

func (e *encoders) startText(out io.Writer) encoder {
	if e.format == formatJSON {
		return result.NewJSONWriter(out, e.columns, e.array)
	}
	return result.NewCSVWriter(out, e.columns, e.csv)
}

func (e *encoders) startParquet(out io.Writer) (encoder, error) {
	w, err := parquet.NewWriter(out, e.columns, e.mem, e.budget)
	if err != nil {
		return nil, err
	}
	w.UseStandardIntervals()
	switch e.compression {
	case gzipCodec:
		w.UseCodec(meta.Gzip, e.compressor)
	case zstdCodec:
		w.UseCodec(meta.Zstd, e.compressor)
	case uncompressed:
		w.UseCodec(meta.Uncompressed, nil)
	}
	return w, nil
}

// What the compressors keep on the Go heap. A small window keeps zstd's readers small too.
const (
	gzipHeapBytes = 1280 << 10
	zstdHeapBytes = 3 << 20
	zstdWindow    = 256 << 10
)

func (e *encoders) makeCompressor() error {
	if e.compression == gzipCodec {
		e.compressor = gzip.NewWriter(nil)
		return e.mem.Reserve(gzipHeapBytes)
	}
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	e.compressor = w
	return cmp.Or(err, e.mem.Reserve(zstdHeapBytes))
}

// compressed is an encoder whose output is compressed as a whole.
type compressed struct {
	encoder
	compressor io.Closer
}

func (c compressed) Close() error {
	if err := c.encoder.Close(); err != nil {
		return err
	}
	return c.compressor.Close()
}
