package window

import (
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/vector"
)

// fetcher outputs, for each current row, the value of some other row.
type fetcher struct {
	stream    *stream
	call      *Call
	lane      *lane
	values    *reader
	positions []int64 // In the lane, or nowhere.
	buffer    memory.Buffer[int64]
	keep      int64 // Later rows than the current ones fetch none before it.
	out       *vector.Vector
}

func (s *stream) newFetcher(call *Call) fetcher {
	l := s.lane(None, None)
	if call.IgnoreNulls {
		l = s.lane(None, call.Args[0])
	}
	return fetcher{stream: s, call: call, lane: l, values: l.newReader(call.Args[0]), out: vector.New(call.Result, s.mem)}
}

func (f *fetcher) start() {
	f.values.release(f.keep)
	f.positions = f.buffer.Resize(f.stream.mem, f.stream.rows)
}

func (f *fetcher) results(from int) *vector.Vector {
	f.values.gather(f.out, f.positions[from:])
	return f.out
}

// picker computes first_value, last_value and nth_value.
type picker struct {
	fetcher
	framer *framer
	nth    *operand
}

func (s *stream) newPicker(call *Call) *picker {
	p := &picker{fetcher: s.newFetcher(call)}
	p.framer = s.newFramer(call.Frame, p.lane)
	if call.Func == plan.NthValue {
		p.nth = s.newOperand(call.Count)
	}
	return p
}

func (p *picker) prepare() {
	p.start()
	p.framer.find()
	s, pieces, positions := p.stream, p.framer.pieces, p.positions
	for i := range positions {
		positions[i] = nowhere
	}
	keep := pieces[0].starts[s.rows-1]
	switch p.call.Func {
	case plan.FirstValue:
		for _, piece := range slices.Backward(pieces) {
			for i, start := range piece.starts {
				if start < piece.ends[i] {
					positions[i] = start
				}
			}
		}
	case plan.LastValue:
		for _, piece := range pieces {
			for i, end := range piece.ends {
				if piece.starts[i] < end {
					positions[i] = end - 1
				}
			}
		}
		keep = max(keep, pieces[0].ends[s.rows-1]-1)
	default:
		for i, n := range vector.Values[int64](p.nth.read(s.pos, s.rows)) {
			for k := 0; k < len(pieces) && n > 0; k++ {
				start, end := pieces[k].starts[i], pieces[k].ends[i]
				if n <= end-start {
					positions[i] = start + n - 1
				}
				n -= end - start
			}
		}
	}
	p.keep = p.framer.keep(keep)
}

// shifter computes lag and lead.
type shifter struct {
	fetcher
	offsets, defaults *operand
	here, first, last *mapper  // For a row, and the two ends of its partition.
	outside           []uint32 // The current rows that take the default and are not output yet.
	outsideBuf        memory.Buffer[uint32]
}

func (s *stream) newShifter(call *Call) *shifter {
	f := &shifter{fetcher: s.newFetcher(call), offsets: s.newOperand(call.Count)}
	f.here, f.first, f.last = f.lane.newMapper(), f.lane.newMapper(), f.lane.newMapper()
	if value := call.Default.Const; value == nil || !value.Null {
		f.defaults = s.newOperand(call.Default)
	}
	return f
}

// step returns how many rows ahead an offset points.
func (f *shifter) step(offset int64) int64 {
	if offset = clamp(offset, -farthest, farthest); f.call.Func == plan.Lag {
		return -offset
	}
	return offset
}

func (f *shifter) prepare() {
	f.start()
	s := f.stream
	column := f.offsets.read(s.pos, s.rows)
	offsets, valid := vector.Values[int64](column), column.Validity()
	ahead := max(f.step(slices.Min(offsets)), f.step(slices.Max(offsets)))
	after := f.here.at(s.end())
	s.partitions.reach(func() bool { return f.lane.count >= after+ahead })

	f.outside = f.outsideBuf.Resize(s.mem, s.rows)[:0]
	next := f.here.at(s.pos)
	for i, offset := range offsets {
		// The row is in the lane if here and next differ.
		here, step, pos := next, f.step(offset), int64(nowhere)
		next = f.here.at(s.pos + int64(i) + 1)
		switch {
		case step < 0:
			if here+step >= f.first.at(s.partitions.starts[i]) {
				pos = here + step
			}
		case step > 0:
			if next+step <= f.last.at(s.partitions.ends[i]) {
				pos = next + step - 1
			}
		case here < next && (valid == nil || valid.Has(i)):
			pos = here
		}
		if f.positions[i] = pos; pos == nowhere && step != 0 {
			f.outside = append(f.outside, uint32(i))
		}
	}
	if f.keep = f.first.at(s.partitions.start); f.offsets.constant != nil {
		f.keep = max(f.keep, after+min(ahead, 0))
	}
	for _, m := range [...]*mapper{f.here, f.first, f.last} {
		m.release(s.end())
	}
}

func (f *shifter) results(from int) *vector.Vector {
	out := f.fetcher.results(from)
	if f.defaults == nil {
		return out
	}
	defaults := f.defaults.read(f.stream.pos+int64(from), out.Len())
	out.Truncate(defaults.Len())
	for width := out.Width(); len(f.outside) > 0 && int(f.outside[0]) < from+out.Len(); f.outside = f.outside[1:] {
		if i := int(f.outside[0]) - from; !defaults.IsNull(i) {
			copy(out.Data()[i*width:][:width], defaults.Data()[i*width:])
			out.Validity()[i>>6] |= 1 << (i & 63)
		}
	}
	return out
}
