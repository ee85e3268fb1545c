package segment

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment/deep"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// reader keeps one segment open at a time.
type reader struct {
	*scan
	mem     *memory.Account
	budget  int64
	columns []column
	block   deep.Blocker

	located string // The file that locate keeps on the local disk, until release is called.
	release func()

	index   int // Of the current segment.
	file    *parquet.GroupReader
	deleted vector.Bitmap // Nil if no row is.
	bitmap  memory.Buffer[uint64]

	judged  int      // The segment that skipped is about.
	skipped bool     // The morsel's segment has no row that is wanted.
	first   int      // The window's first row in the segment.
	stored  int      // Its rows, with those that are deleted.
	live    []uint32 // Those that are not; nil for all.
	liveAt  memory.Buffer[uint32]
}

type column struct {
	inFile int // Its number in the file's reader, or -1.
	sel    memory.Buffer[uint32]
	made   *vector.Vector
}

func (r *reader) Claim() (_ int, ok bool, err error) {
	defer r.suspectOn(&err)
	defer memory.Catch(&err)
	morsel, index := r.claim()
	if index == len(r.segments) {
		return 0, false, nil
	}
	s := r.segments[index]
	// A segment is judged once. If it passes, its row groups have narrower bounds of their own.
	if index != r.judged {
		r.judged, r.skipped = index, r.spec.Skip != nil && r.spec.Skip(func(c int) types.Bounds { return r.bounds(s, c) })
	} else if r.skipped && r.spec.Skipped != nil {
		r.spec.Skipped()
	}
	if r.skipped {
		return morsel, true, nil
	}
	if index != r.index {
		if err := r.open(index); err != nil {
			return 0, false, err
		}
	}
	first, err := r.file.SeekGroup(morsel - (r.ends[index] - s.Groups))
	r.first, r.stored = int(first), 0
	return morsel, err == nil, err
}

func (r *reader) bounds(s *Segment, column int) types.Bounds {
	if field := r.spec.Fields[column]; !r.isRowID(field) {
		return s.estimate(&r.schema.Columns[field]).Bounds
	}
	return types.Bounds{NoNulls: true}
}

func (r *reader) open(index int) (err error) {
	r.closeFile()
	s := r.segments[index]
	spec := format.ScanSpec{BatchRows: r.spec.BatchRows}
	for c, field := range r.spec.Fields {
		if r.columns[c].inFile = -1; r.isRowID(field) {
			continue
		}
		if place := s.place(r.schema.Columns[field].ID); place >= 0 {
			r.columns[c].inFile, spec.Fields = len(spec.Fields), append(spec.Fields, place)
		}
	}
	if r.spec.Skip != nil {
		spec.Skip = func(group func(int) types.Bounds) bool {
			return r.spec.Skip(func(c int) types.Bounds {
				if r.columns[c].inFile < 0 {
					return r.bounds(s, c)
				}
				return group(r.columns[c].inFile)
			})
		}
	}
	if err := r.readDeleted(index); err != nil {
		return err
	}
	if r.file, err = parquet.OpenGroups(s.File, func() (string, error) { return r.locate(s) }, spec, r.mem, r.budget); err == nil {
		r.index = index
	}
	return err
}

func (r *reader) readDeleted(index int) (err error) {
	if s := r.segments[index]; s.Deletes.Version > 0 {
		_, release, err := r.dir.use(deleteBitmap, s.files()[1], r.block) // So that any wait for it is one that can be cancelled.
		if err != nil {
			return err
		}
		defer release()
	}
	r.deleted, err = r.Deleted(index, &r.bitmap, r.mem)
	return err
}

// BlockWith implements format.Blocking.
func (r *reader) BlockWith(block func(wait func(context.Context))) { r.block = block }

// locate returns a local path of a segment's file, which lasts until closeFile.
func (r *reader) locate(s *Segment) (string, error) {
	path, release, err := r.dir.use("segment", s.files()[0], r.block)
	if err != nil {
		return "", err
	}
	r.releaseFile()
	r.release, r.located = release, s.File
	return path, s.checkFile(path)
}

func (r *reader) releaseFile() {
	if r.release != nil {
		r.release()
	}
	r.release, r.located = nil, ""
}

// suspectOn has a local copy checked again if reading it failed.
func (r *reader) suspectOn(err *error) {
	if *err != nil && r.located != "" && fault.CodeOf(*err) == fault.Execution {
		r.dir.suspect(r.located)
	}
}

// checkFile makes sure that a file is the one that the manifest lists.
func (s *Segment) checkFile(path string) error {
	size, crc, err := fingerprint(path)
	switch {
	case err != nil:
		return unreadable("segment", path, err)
	case size != s.Bytes:
		return damaged("segment", path, fmt.Sprintf("it has %d bytes, not %d", size, s.Bytes))
	case crc != s.FooterCRC:
		return damaged("segment", path, "its footer's checksum does not match")
	}
	return nil
}

// fingerprint returns a Parquet file's size, and the checksum of its footer and all that follows.
func fingerprint(path string) (size int64, crc uint32, _ error) {
	var tail [8]byte
	info, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	if size = info.Size(); size < int64(len(tail)) || !info.Mode().IsRegular() {
		return size, 0, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	if _, err := file.ReadAt(tail[:], size-int64(len(tail))); err != nil {
		return 0, 0, err
	}
	length := min(int64(binary.LittleEndian.Uint32(tail[:]))+int64(len(tail)), size)
	sum := crc32.New(castagnoli)
	_, err = io.CopyBuffer(sum, io.NewSectionReader(file, size-length, length), make([]byte, min(length, 32<<10)))
	return size, sum.Sum32(), err
}

func (r *reader) Advance() (_ int, err error) {
	defer r.suspectOn(&err)
	defer memory.Catch(&err)
	for !r.skipped {
		r.first, r.live = r.first+r.stored, nil
		if r.stored, err = r.file.Advance(); err != nil || r.stored == 0 || r.deleted == nil {
			return r.stored, err
		}
		live := liveRows(r.liveAt.Resize(r.mem, r.stored), r.deleted, r.first)
		if len(live) < r.stored {
			r.live = live
		}
		if len(live) > 0 {
			return len(live), nil
		}
	}
	return 0, nil
}

func (r *reader) Column(number int, sel []uint32) (_ *vector.Vector, err error) {
	defer r.suspectOn(&err)
	defer memory.Catch(&err)
	c, field := &r.columns[number], r.spec.Fields[number]
	if sel == nil {
		sel = r.live
	} else if r.live != nil {
		stored := c.sel.Resize(r.mem, len(sel))
		for i, row := range sel {
			stored[i] = r.live[row]
		}
		sel = stored
	}
	t := r.fields[field].Type
	if c.inFile >= 0 && !t.IsNested() {
		return r.file.Column(c.inFile, sel)
	}
	rows := r.stored
	if sel != nil {
		rows = len(sel)
	}
	if c.made == nil {
		c.made = vector.New(t, r.mem)
	}
	switch {
	case c.inFile >= 0: // Parquet may know the members of a STRUCT by other names.
		v, err := r.file.Column(c.inFile, sel)
		if err != nil {
			return nil, err
		}
		c.made.Share(v.Flat())
	case r.isRowID(field):
		c.made.Reset(rows)
		r.fillRowIDs(vector.Values[int64](c.made), sel)
	default:
		fill := r.schema.Columns[field].Fill
		c.made.SetConstant(types.Value{Type: t, Null: fill == nil, Raw: fill}, rows)
	}
	return c.made, nil
}

func (r *reader) fillRowIDs(ids []int64, sel []uint32) {
	first := int64(r.index)<<rowBits + int64(r.first)
	for i := range ids {
		ids[i] = first + int64(i)
	}
	for i, row := range sel {
		ids[i] = first + int64(row)
	}
}

func (r *reader) closeFile() {
	if r.file != nil {
		_ = r.file.Close() // Nothing was written.
	}
	r.file, r.index = nil, -1
	r.releaseFile()
}

func (r *reader) Close() error {
	r.closeFile()
	r.mem.Close()
	return nil
}
