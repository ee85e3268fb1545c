package parquet

import (
	"slices"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/format/parquet/stream"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Limits on a column's decompression window. A larger one only falls out of the cache.
const (
	minWindow = 4 << 10
	maxWindow = 256 << 10
)

const (
	groupBuffer  = 16 << 10
	headerBuffer = 256

	// columnHeapBytes is about what the state of one stored column takes on the Go heap.
	columnHeapBytes = 3 << 10
)

type scan struct {
	*table
	spec format.ScanSpec
	next atomic.Int64

	// Set for a GroupReader, whose file is ours: it can be cached, and its bloom filters have our checksums.
	stored *storedFile
	locate func() (string, error)
}

func (t *table) Scan(spec format.ScanSpec, _ *memory.Account) (format.Scan, error) {
	return t.newScan(spec), nil
}

func (t *table) newScan(spec format.ScanSpec) *scan {
	if spec.BatchRows <= 0 || spec.BatchRows > vector.MaxRows {
		spec.BatchRows = vector.MaxRows
	}
	return &scan{table: t, spec: spec}
}

func (s *scan) Morsels() int { return len(s.groups) }

func (s *scan) Close() error { return nil }

// column reads one field of a row group. Rows are counted from the group's start.
type column interface {
	// open starts on a row group, given the field's shape in that file.
	open(g *rowGroup, n *node, chunks []meta.Chunk)

	// prepare returns how many of the rows from row on fit in about limit bytes: at
	// least one. It may decode them ahead to find out.
	prepare(row int64, rows, limit int) int

	// prepared returns how many rows from row on are decoded already.
	prepared(row int64) int

	read(row int64, rows int, sel []uint32) *vector.Vector
}

// workspace is what the columns of one reader share.
type workspace struct {
	mem     *memory.Account
	source  stream.Source
	headers *meta.Decoder
	window  int   // For each stored column.
	slack   int64 // The most bytes of strings that a window may take unmeasured.

	// Scratch, good for the length of one call.
	valid, picked memory.Buffer[uint64]
	places, sel   memory.Buffer[uint32]
	codes         memory.Buffer[uint32]
}

type reader struct {
	*scan
	workspace
	place    damage.Place
	groupsAt *meta.Decoder
	limit    int // Bytes of strings in a window.

	columns []column       // Nil until a row group is read.
	chunks  [][]meta.Chunk // By column.
	byLeaf  []*meta.Chunk  // Nil for a leaf that is not read.
	varying []int          // The columns of strings and nested values.
	weights []float64      // By column: the bytes of a row, as far as the footer tells.
	weight  float64

	group     int
	file      *file
	handle    blob.File
	access    blob.Access
	row, end  int64 // The window's first row, and the morsel's rows.
	rows      int
	batchRows int
	bloom     bloomProbe
}

func (s *scan) NewReader(parent *memory.Account, budget int64) (format.Reader, error) {
	mem := parent.Child()
	r := &reader{scan: s, batchRows: s.spec.BatchRows, weights: make([]float64, len(s.spec.Fields))}
	r.mem, r.source.Mem = mem, mem
	r.headers, r.groupsAt = meta.NewDecoder(headerBuffer), meta.NewDecoder(groupBuffer)
	leaves, rowBytes := 0, 0
	for i, field := range s.spec.Fields {
		n := s.first.columns[field]
		chunks := make([]meta.Chunk, n.to-n.from)
		if earlier := slices.Index(s.spec.Fields[:i], field); earlier >= 0 {
			chunks = r.chunks[earlier]
		}
		if r.chunks = append(r.chunks, chunks); n.typ.Storage() == types.StoreView {
			r.varying = append(r.varying, i)
		}
		leaves, rowBytes = leaves+n.to-n.from, rowBytes+(n.to-n.from)*(n.typ.Width()+4)
	}
	// Half of the budget is for the columns' windows, a quarter for long strings, and an eighth for vectors.
	r.window = memory.FloorPow2(budget/2/int64(max(leaves, 1)), minWindow, maxWindow)
	r.limit = int(min(max(budget/4, 64<<10), vector.MaxBytes))
	r.slack = min(max(budget/4, int64(r.limit)), 8*vector.MaxBytes)
	r.batchRows = min(r.batchRows, memory.FloorPow2(budget/8/int64(max(rowBytes, 1)), 128, vector.MaxRows))
	r.access = blob.Access{Mem: mem, Bytes: budget / 4, Streams: leaves + 1}
	if err := mem.Reserve(int64(leaves * columnHeapBytes)); err != nil {
		mem.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) Claim() (morsel int, ok bool, err error) {
	defer r.place.Catch(&err)
	defer memory.Catch(&err)
	r.row, r.rows, r.end = 0, 0, 0
	if morsel = int(r.next.Add(1) - 1); morsel >= len(r.groups) {
		return 0, false, nil
	}
	g := &r.groups[morsel]
	if r.group, r.place = morsel, (damage.Place{Path: g.file.Path}); len(r.chunks) > 0 {
		r.openFile(g.file)
		r.readChunks(g)
	}
	if r.spec.Skip != nil && r.spec.Skip(r.bounds) {
		return morsel, true, nil
	}
	if r.weight = 0; r.columns == nil {
		r.makeColumns()
	}
	for i, c := range r.columns {
		c.open(g, r.node(i), r.chunks[i])
	}
	for _, i := range r.varying {
		r.weights[i] = 1
		for _, chunk := range r.chunks[i] {
			r.weights[i] += float64(chunk.Size) / float64(g.rows)
		}
		r.weight += r.weights[i]
	}
	r.end = g.rows
	return morsel, true, nil
}

func (r *reader) makeColumns() {
	for _, field := range r.spec.Fields {
		var c column
		switch n := r.first.columns[field]; {
		case n.children != nil:
			c = newNestedColumn(&r.workspace, n)
		case r.stored != nil:
			c = &cachedColumn{flatColumn: newFlatColumn(&r.workspace, n.typ), reader: r}
		default:
			c = newFlatColumn(&r.workspace, n.typ)
		}
		r.columns = append(r.columns, c)
	}
}

func (r *reader) node(column int) *node { return r.file.columns[r.spec.Fields[column]] }

func (r *reader) openFile(f *file) {
	if r.file == f {
		return
	}
	r.closeFile()
	if r.stored != nil {
		r.handle = &lazyFile{locate: r.locate}
	} else {
		handle, err := f.Open(r.ctx, r.access)
		damage.Check(err)
		r.handle = handle
	}
	r.source.File = r.handle
	r.file, r.byLeaf = f, make([]*meta.Chunk, len(f.schema.leaves))
	for i, chunks := range r.chunks {
		for k := range chunks {
			r.byLeaf[r.node(i).from+k] = &chunks[k]
		}
	}
}

func (r *reader) closeFile() {
	if r.handle != nil {
		_ = r.handle.Close() // Nothing was written.
	}
	r.file, r.handle = nil, nil
}

func (r *reader) readChunks(g *rowGroup) {
	if r.stored != nil && r.recallChunks() {
		return
	}
	d := r.groupsAt
	d.Open(r.handle, g.from, g.to)
	d.RowGroup(len(r.byLeaf), func(leaf int) {
		if chunk := r.byLeaf[leaf]; chunk != nil {
			d.Chunk(chunk)
		} else {
			d.SkipChunk()
		}
	})
	if r.stored != nil {
		r.rememberChunks()
	}
}

func (r *reader) bounds(column int) format.Bounds {
	n := r.node(column)
	if n.children != nil {
		return format.Bounds{}
	}
	if r.stored == nil {
		chunk := &r.chunks[column][0]
		return r.file.trust.bounds(r.file.schema.leaves[n.from], &chunk.Statistics, chunk.Values)
	}
	slot, _ := r.storedChunk(n.from)
	chunk := slot.Load()
	b := chunk.bounds
	if chunk.Bloom.Size > 0 {
		b.Lacks = func(value types.Value) bool { return value.Type.Equal(n.typ) && r.lacks(chunk, value) }
	}
	return b
}

func (r *reader) enter(column int) column {
	r.place.Column = r.Fields()[r.spec.Fields[column]].Name
	return r.columns[column]
}

func (r *reader) Advance() (rows int, err error) {
	r.row, r.rows = r.row+int64(r.rows), 0
	if rows = int(min(r.end-r.row, int64(r.batchRows))); rows > 0 && len(r.varying) > 0 {
		rows, err = r.shorten(rows)
	}
	r.rows = rows
	return rows, err
}

// shorten returns how many of the next rows keep their strings within the limit.
func (r *reader) shorten(rows int) (_ int, err error) {
	defer r.place.Catch(&err)
	defer memory.Catch(&err)
	// The footer's averages aim a little low, so that only skew makes a column end the window.
	rows = min(rows, int(float64(r.limit)*0.75/r.weight)+1)
	for _, i := range r.varying {
		if ready := r.columns[i].prepared(r.row); ready > 0 {
			rows = min(rows, ready)
		}
	}
	for _, i := range r.varying {
		share := 0.8*r.weights[i]/r.weight + 0.4/float64(len(r.varying))
		rows = r.enter(i).prepare(r.row, rows, int(float64(r.limit)*min(share, 1)))
	}
	return rows, nil
}

func (r *reader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer r.place.Catch(&err)
	defer memory.Catch(&err)
	if len(sel) == r.rows {
		sel = nil
	}
	return r.enter(column).read(r.row, r.rows, sel), nil
}

func (r *reader) Close() error {
	r.closeFile()
	r.source.Free()
	r.mem.Close()
	return nil
}

// stage holds rows that were decoded ahead of their windows.
type stage struct {
	rows     *vector.Vector
	from, to int64
	slice    *vector.Vector
	selected *vector.Vector
}

func (s *stage) prepared(row int64) int { return int(max(s.to-row, 0)) }

func (s *stage) hold(rows *vector.Vector, from int64) {
	s.rows, s.from, s.to = rows, from, from+int64(rows.Len())
}

func (s *stage) show(mem *memory.Account, row int64, rows int, sel []uint32) *vector.Vector {
	if s.slice == nil {
		s.slice, s.selected = vector.New(s.rows.Type(), mem), vector.New(s.rows.Type(), mem)
	}
	if s.slice.Slice(s.rows, int(row-s.from), int(row-s.from)+rows); sel == nil {
		return s.slice
	}
	s.selected.Select(s.slice, sel)
	return s.selected
}
