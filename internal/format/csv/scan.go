package csv

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	minBlock = 16 << 10
	maxBlock = 1 << 20
)

// scan cuts files into blocks. That is all that readers do in turn.
type scan struct {
	*table
	spec  format.ScanSpec
	mem   *memory.Account
	tally *source.Tally // Nil while sampling.

	turns  source.Turns
	left   []blob.Object  // Files not yet opened.
	stream *source.Stream // Nil between files.
	places []int          // Of the file being read; nil until its header is seen.
}

func (s *scan) Morsels() int { return max(len(s.files), int(s.bytes/maxBlock)+1) }

func (s *scan) Close() error {
	s.turns.Lock()
	defer s.turns.Unlock()
	s.closeFile()
	s.left = nil
	s.mem.Close()
	return nil
}

func (s *scan) closeFile() {
	s.stream.Close()
	s.stream = nil
}

// claim gives r the next block.
func (s *scan) claim(r *reader) (morsel int, ok bool, err error) {
	return s.turns.Take(func() bool { return s.stream != nil || len(s.left) > 0 }, func() error { return s.nextBlock(r) })
}

func (s *scan) nextBlock(r *reader) (err error) {
	defer source.Locate(s.ctx, r.mem, &err)
	defer memory.Catch(&err)
	if s.stream == nil {
		if s.stream, _, err = s.open(s.left[0], s.mem); err != nil {
			return err
		}
		s.stream.SkipLines(s.skip)
		if s.left, s.places = s.left[1:], nil; s.header == nil {
			s.places = s.ownPlaces()
		}
	}
	if err := s.cut(r); err != nil {
		return err
	}
	for s.places == nil && len(r.block.Data) > 0 {
		if err := s.takeHeader(r); err != nil {
			return err
		}
	}
	r.places = s.places
	return nil
}

// open returns a file's text after the line by which Excel names the delimiter, and that delimiter, if there is one.
func (t *table) open(file blob.Object, mem *memory.Account) (s *source.Stream, sep byte, err error) {
	if s, err = source.OpenText(t.ctx, source.File{Object: file, Encoding: t.opts.encoding}, mem); err != nil {
		return nil, 0, err
	}
	start := s.Peek(16)
	if end := bytes.IndexAny(start, "\r\n"); end >= 0 {
		if line := bytes.Trim(start[:end], `"`); len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) {
			sep = line[4]
			s.SkipLines(1)
		}
	}
	return s, sep, nil
}

func (s *scan) cut(r *reader) (err error) {
	r.block, err = r.cutter.Cut(s.stream, func(text []byte) int { return r.wholeRecords(s.dialect, text) })
	if errors.Is(err, source.ErrTooLong) {
		return r.tooLong(0)
	}
	if r.block.Last {
		r.block.Data = endLine(r.block.Data)
		s.closeFile()
	}
	return err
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
	size, err := r.splitRecords(1, false)
	if err != nil {
		return err
	}
	defer r.block.Drop(size)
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
		return r.block.Flaw(fault.Execution, 0, "the header "+format+" %s; set union_by_name=true to combine files with different columns", name, s.first)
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
