package segment

import (
	"errors"
	"math"
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// A row group ends with the batch that takes it to either size. The bytes are those of its vectors.
const (
	GroupRows  = 120 << 10
	GroupBytes = 64 << 20
)

// A segment ends with the row group that takes it to any of these sizes. They
// bound its footer, its delete bitmap, and what a merge rewrites at once.
const (
	maxGroups = 16
	maxChunks = 8192
	maxBytes  = 256 << 20
)

// sharedRows ends a segment in a deep store sooner, so that a table of a few million rows spreads evenly over servers.
const sharedRows = 4 * GroupRows

func (d *Dir) maxRows() int64 {
	if d != nil && d.deep != nil {
		return sharedRows
	}
	return math.MaxInt64
}

const writeBuffer = 64 << 10

// Encoder makes row groups for a change, one after another. Several may work at once.
type Encoder struct {
	change *Change
	group  *parquet.Writer
	rows   int64

	described []int
	tallies   []tally // One for each of those columns.
}

// NewEncoder returns an encoder that pins about budget bytes until mem closes.
func (c *Change) NewEncoder(mem *memory.Account, budget int64) (*Encoder, error) {
	var bloom []int
	for i, column := range c.base.schema.Columns {
		if column.Bloom {
			bloom = append(bloom, i)
		}
	}
	group, err := parquet.NewGroupWriter(c.base.schema.Fields(), bloom, mem, budget)
	if err != nil {
		return nil, c.failure(err)
	}
	described := c.base.schema.describedColumns()
	block, err := mem.Alloc(len(described) * int(unsafe.Sizeof(tally{})))
	clear(block)
	return &Encoder{change: c, group: group, described: described, tallies: memory.As[tally](block)}, c.failure(err)
}

// Write adds rows to the encoder's row group.
func (e *Encoder) Write(b *vector.Batch) error {
	columns := e.change.base.schema.Columns
	for i := range columns {
		if columns[i].NotNull && hasNull(b.Cols[i]) {
			return fault.New(fault.Runtime, "column %q of table %q is NOT NULL, and a row has NULL there", columns[i].Name, e.change.name)
		}
	}
	for i, place := range e.described {
		if isTallied(columns[place].Type) {
			e.tallies[i].add(b.Cols[place])
		}
	}
	e.rows += int64(b.Rows)
	return e.change.failure(e.group.Write(b))
}

func hasNull(v *vector.Vector) bool {
	for row := 0; v.MayHaveNulls() && row < v.Len(); row++ {
		if v.IsNull(row) {
			return true
		}
	}
	return false
}

type openSegment struct {
	Segment
	file   *FileWriter
	writer *parquet.Writer
	totals []total
}

// Append moves the encoder's row group to the end of the rows that the change adds.
func (c *Change) Append(e *Encoder) error {
	if c.open == nil {
		if err := c.startSegment(); err != nil {
			return c.failure(err)
		}
	}
	s := c.open
	if err := s.writer.AppendGroup(e.group); err != nil {
		return c.failure(err)
	}
	for i := range s.totals {
		s.totals[i].take(&e.tallies[i])
	}
	s.Groups, s.Rows, c.Added, e.rows = s.Groups+1, s.Rows+e.rows, c.Added+e.rows, 0
	if s.Groups >= maxGroups || s.Rows >= c.dir.maxRows() || s.Groups*s.writer.Leaves() >= maxChunks || s.writer.Size() >= maxBytes {
		return c.failure(c.endSegment())
	}
	return nil
}

func (c *Change) startSegment() error {
	if n := len(c.written); n > 0 {
		c.written[n-1].Full = true
	}
	file, err := c.newWriter(segmentKind)
	if err != nil {
		return err
	}
	s := &openSegment{Segment: Segment{File: file.name, Origin: c.Origin, Columns: runsOf(c.base.schema.Columns)}, file: file}
	c.open, s.totals = s, make([]total, len(c.base.schema.describedColumns()))
	s.writer, err = parquet.NewWriter(file, c.base.schema.Fields(), c.mem, 0)
	return err
}

func (c *Change) endSegment() error {
	if c.open == nil {
		return nil
	}
	open, s := c.open, c.open.Segment
	c.open = nil
	if err := open.writer.Close(); err != nil {
		return err
	}
	if err := open.file.Flush(); err != nil {
		return err
	}
	path := c.dir.join(s.File)
	file, err := parquet.Open([]string{path}, nil)
	if err != nil {
		return err
	}
	var statsErr error
	s.Stats, statsErr = gatherStats(file, c.base.schema, open.totals, c.mem)
	s.Bytes, s.FooterCRC, err = fingerprint(path)
	written, finishErr := open.file.Finish() // Last, because a copy may be evicted once it is uploaded.
	s.CRC = written.CRC
	c.written = append(c.written, &s)
	return errors.Join(statsErr, err, finishErr)
}
