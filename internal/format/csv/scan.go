package csv

import (
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	minBlock = 16 << 10
	maxBlock = 1 << 20

	// slack follows a block, for a last newline and for loads that run past a field.
	slack = 64
)

// scan cuts files into blocks. That is all that readers do in turn.
type scan struct {
	*table
	spec format.ScanSpec
	mem  *memory.Account

	mu      sync.Mutex
	left    []string // Files not yet opened.
	stream  *stream  // Nil between files.
	places  []int    // Of the file being read; nil until its header is seen.
	carry   []byte   // The start of a record that the last block cut off.
	carried memory.Buffer[byte]
	morsels int
	err     error
}

// block is some whole records of a file.
type block struct {
	path   string
	places []int // For each column of the table, its place in a record.
	data   []byte
	offset int64 // Of data in the file's text.
}

func (b *block) drop(n int) { b.data, b.offset = b.data[n:], b.offset+int64(n) }

func (s *scan) Morsels() int { return max(len(s.paths), int(s.bytes/maxBlock)+1) }

func (s *scan) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeFile()
	s.left, s.carry = nil, nil
	s.mem.Close()
	return nil
}

func (s *scan) closeFile() {
	if s.stream != nil {
		s.stream.close()
		s.stream = nil
	}
}

// claim gives r the next block.
func (s *scan) claim(r *reader) (morsel int, ok bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || s.stream == nil && len(s.left) == 0 {
		return 0, false, s.err
	}
	if s.err = s.nextBlock(r); s.err != nil {
		return 0, false, s.err
	}
	s.morsels++
	return s.morsels - 1, true, nil
}

func (s *scan) nextBlock(r *reader) (err error) {
	defer memory.Catch(&err)
	if s.stream == nil {
		if s.stream, err = openStream(s.left[0], s.opts, s.mem); err != nil {
			return err
		}
		s.stream.skipLines(s.skip)
		if s.left, s.places = s.left[1:], nil; s.header == nil {
			s.places = s.ownPlaces()
		}
	}
	if err := s.cut(r); err != nil {
		return err
	}
	for s.places == nil && len(r.block.data) > 0 {
		if err := s.takeHeader(r); err != nil {
			return err
		}
	}
	r.block.places = s.places
	return nil
}

// cut reads into r's buffer, which grows until it holds a whole record.
func (s *scan) cut(r *reader) error {
	n := len(s.carry)
	size := max(r.blockSize, n+r.blockSize/2)
	if r.buffer.Size() > 2*size {
		r.buffer.Free(r.mem)
	}
	buf := r.buffer.Resize(r.mem, size)
	copy(buf, s.carry)
	r.block = block{path: s.stream.path, offset: s.stream.offset - int64(n)}
	for {
		got, ended, err := s.stream.fill(buf[n : len(buf)-slack])
		if n += got; err != nil {
			return err
		}
		if ended {
			r.block.data, s.carry = endLine(buf[:n]), nil
			s.closeFile()
			return nil
		}
		if whole := r.wholeRecords(s.dialect, buf[:n]); whole > 0 {
			r.block.data, s.carry = buf[:whole], s.carried.Resize(s.mem, n-whole)
			copy(s.carry, buf[whole:n])
			return nil
		}
		if n > s.opts.maxRecord+1 {
			return r.tooLong(0)
		}
		buf = r.buffer.Grow(r.mem, min(2*len(buf), s.opts.maxRecord+2*slack))
	}
}

// endLine gives the last record of a file its newline.
func endLine(data []byte) []byte {
	if len(data) > 0 && !isNewline(data[len(data)-1]) {
		return append(data, '\n')
	}
	return data
}

func (t *table) ownPlaces() []int {
	places := make([]int, len(t.columns))
	for i := range places {
		places[i] = i
	}
	return places
}

// takeHeader drops the first record of r's block and, unless it is blank, matches its names to the first file's.
func (s *scan) takeHeader(r *reader) error {
	size, err := r.splitRecords(1)
	if err != nil {
		return err
	}
	defer r.block.drop(size)
	if len(r.records) == 0 || r.blankFrom(r.records[0], 0) {
		return nil
	}
	names := columnNames(r.texts(r.records[0]), int(r.records[0].fields))
	// Names do not matter if the options give them, and say where the header is.
	o := s.opts
	if o.allColumns && o.header != nil && (o.skip != nil || s.skip == 0) || slices.Equal(names, s.header) {
		s.places = s.ownPlaces()
		return nil
	}
	mismatch := func(format, name string) error {
		return r.errorAt(fault.Execution, 0, "the header "+format+" %s; read files with different columns apart", name, s.paths[0])
	}
	found := map[string]int{}
	for i, name := range names {
		found[strings.ToLower(name)] = i
	}
	places := s.ownPlaces()
	for i, name := range s.header {
		place, ok := found[strings.ToLower(name)]
		if !ok {
			return mismatch("lacks the column %q of", name)
		}
		places[i] = place
	}
	for i, name := range names {
		if !slices.Contains(places[:len(s.header)], i) {
			return mismatch("has a column %q that is not in", name)
		}
	}
	s.places = places
	return nil
}
