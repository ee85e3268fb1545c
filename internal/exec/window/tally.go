package window

import (
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// Links are the columns that let count(DISTINCT) follow a frame that has no EXCLUDE.
type Links struct {
	Counts int // Whether the row's value is counted at all.

	// The row numbers, in the partition, of the nearest rows with the same value.
	// Where there is none they are zero.
	Previous, Next int
}

// tally counts the distinct values of a moving frame. A row that enters or
// leaves changes the count only if its link into the frame points past the far end.
type tally struct {
	stream      *stream
	framer      *framer
	front, back tallyEnd
	from, to    int64 // The frame that count is of.
	count       int64
	out         *vector.Vector
}

// tallyEnd reads the rows at one end of the frame.
type tallyEnd struct{ counts, links *reader }

func (s *stream) newTally(call *Call) *tally {
	all, links := s.lane(None, None), call.Links
	return &tally{
		stream: s, framer: s.newFramer(call.Frame, all), out: vector.New(call.Result, s.mem),
		front: tallyEnd{all.newReader(links.Counts), all.newReader(links.Next)},
		back:  tallyEnd{all.newReader(links.Counts), all.newReader(links.Previous)},
	}
}

func (t *tally) prepare() { t.framer.find() }

func (t *tally) results(int) *vector.Vector {
	frames := t.framer.pieces[0]
	t.out.Reset(t.stream.rows)
	counts := vector.Values[int64](t.out)
	for i, start := range frames.starts {
		end, base := frames.ends[i], t.stream.partitions.starts[i]-1
		if start >= t.to || end <= t.from {
			t.from, t.to, t.count = start, start, 0
		}
		for ; t.to < end; t.to++ {
			t.count += t.alone(t.back, t.to, base)
		}
		for ; t.from > start; t.from-- {
			t.count += t.alone(t.front, t.from-1, base)
		}
		for ; t.from < start; t.from++ {
			t.count -= t.alone(t.front, t.from, base)
		}
		for ; t.to > end; t.to-- {
			t.count -= t.alone(t.back, t.to-1, base)
		}
		counts[i] = t.count
	}
	readers{t.front.counts, t.front.links}.release(t.framer.keep(t.from))
	readers{t.back.counts, t.back.links}.release(t.framer.keep(t.to))
	return t.out
}

// alone returns 1 if the row at pos counts and no other of the frame has its value. Row number n is at base+n.
func (t *tally) alone(end tallyEnd, pos, base int64) int64 {
	if pos&0xFFFF == 0 {
		check(t.stream.task.Check())
	}
	if link := base + end.links.values.int64At(pos); t.from <= link && link < t.to {
		return 0
	}
	return int64(*rows.At[uint8](end.counts.values.place(pos), 0))
}
