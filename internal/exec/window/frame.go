package window

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// farthest is further than any row, yet can be added to a position.
const farthest = 1 << 60

// piece is one range of each current row's frame. A frame is one piece, or with
// EXCLUDE, the pieces before and after the hole, and for TIES the row between them.
type piece struct {
	starts, ends     []int64 // In the lane. No end is before its start.
	anchored         bool    // It starts where the partition does.
	startMap, endMap *mapper
	startBuf, endBuf memory.Buffer[int64]
}

// framer finds the frames of the current rows.
type framer struct {
	Frame
	stream     *stream
	start, end *border
	pieces     []*piece

	// wobbles says that a frame may lie before that of the row before, as where
	// a month is added to the last days of one. Then no row of the partition is released.
	wobbles  bool
	floor    int64 // Where the last row's partition starts, in the lane.
	floorMap *mapper
}

func (s *stream) newFramer(frame Frame, l *lane) *framer {
	f := &framer{Frame: frame, stream: s, start: s.newBorder(frame.Unit, frame.Start, 0), end: s.newBorder(frame.Unit, frame.End, 1), floorMap: l.newMapper()}
	if f.start.keys != nil || f.end.keys != nil {
		key := s.Types[s.Order[0].Column]
		f.wobbles = !key.IsInteger() && key.Kind != types.KindDecimal && key.Kind != types.KindDate
	}
	if f.usesPeers() {
		s.needPeers()
	}
	count := [...]int{plan.ExcludeNone: 1, plan.ExcludeCurrentRow: 2, plan.ExcludeGroup: 2, plan.ExcludeTies: 3}[frame.Exclude]
	for range count {
		f.pieces = append(f.pieces, &piece{startMap: l.newMapper(), endMap: l.newMapper()})
	}
	f.pieces[0].anchored = frame.Start.Kind == plan.UnboundedPreceding
	return f
}

func (f *framer) isWhole() bool {
	return f.Start.Kind == plan.UnboundedPreceding && f.End.Kind == plan.UnboundedFollowing
}

func (f *framer) usesPeers() bool {
	return f.Unit != plan.Rows && !f.isWhole() || f.Exclude == plan.ExcludeGroup || f.Exclude == plan.ExcludeTies
}

// find fills in the pieces for the current rows.
func (f *framer) find() {
	s := f.stream
	if f.usesPeers() {
		s.peers.reach(never)
	}
	s.partitions.reach(func() bool { return f.start.isRead(f.wobbles) && f.end.isRead(f.wobbles) })
	for _, p := range f.pieces {
		p.starts, p.ends = p.startBuf.Resize(s.mem, s.rows), p.endBuf.Resize(s.mem, s.rows)
	}
	whole := f.pieces[0]
	f.start.find(whole.starts, f.wobbles)
	f.end.find(whole.ends, f.wobbles)
	for i, start := range whole.starts {
		whole.ends[i] = max(whole.ends[i], start)
	}
	if f.Exclude != plan.ExcludeNone {
		f.exclude()
	}

	f.floor = f.floorMap.at(s.partitions.start)
	f.floorMap.release(s.end())
	for _, p := range f.pieces {
		keepStart, keepEnd := p.starts[s.rows-1], p.ends[s.rows-1]
		if f.wobbles {
			keepStart, keepEnd = s.partitions.start, s.partitions.start
		} else if p.anchored {
			keepStart = s.end()
		}
		p.startMap.translate(p.starts, keepStart)
		p.endMap.translate(p.ends, keepEnd)
	}
}

// exclude splits the frames, which the first piece holds, around their holes.
func (f *framer) exclude() {
	s, before, after := f.stream, f.pieces[0], f.pieces[len(f.pieces)-1]
	for i, start := range before.starts {
		pos, end := s.pos+int64(i), before.ends[i]
		from, to := pos, pos+1
		if f.Exclude != plan.ExcludeCurrentRow {
			from, to = s.peers.starts[i], s.peers.ends[i]
		}
		before.ends[i], after.starts[i], after.ends[i] = clamp(from, start, end), clamp(to, start, end), end
		if f.Exclude == plan.ExcludeTies {
			f.pieces[1].starts[i], f.pieces[1].ends[i] = clamp(pos, start, end), clamp(pos+1, start, end)
		}
	}
}

func clamp(x, least, most int64) int64 { return min(max(x, least), most) }

// keep returns what to release rows up to, given that the last row's frame needs none before pos.
func (f *framer) keep(pos int64) int64 {
	if f.wobbles {
		return f.floor
	}
	return pos
}

// distinct leaves in the pieces only the first of each run of equal frames, and
// returns for each current row the number of its frame.
func (f *framer) distinct(codes []uint32) []uint32 {
	clear(codes)
	for _, p := range f.pieces {
		for i := 1; i < len(codes); i++ {
			if (p.starts[i]^p.starts[i-1])|(p.ends[i]^p.ends[i-1]) != 0 {
				codes[i] = 1
			}
		}
	}
	for i := 1; i < len(codes); i++ {
		codes[i] += codes[i-1]
	}
	if count := int(codes[len(codes)-1]) + 1; count < len(codes) {
		for _, p := range f.pieces {
			for i, code := range codes {
				p.starts[code], p.ends[code] = p.starts[i], p.ends[i]
			}
			p.starts, p.ends = p.starts[:count], p.ends[:count]
		}
	}
	return codes
}

// size returns the rows in frame i.
func (f *framer) size(i int) (size int64) {
	for _, p := range f.pieces {
		size += p.ends[i] - p.starts[i]
	}
	return size
}

// spread returns the results of the rows that codes begins with, given those of their frames.
func spread(out, results *vector.Vector, codes []uint32) *vector.Vector {
	first, n := codes[0], results.Len()
	for n < len(codes) && int(codes[n]-first) < results.Len() {
		n++
	}
	if n == results.Len() {
		return results
	}
	picks := out.SetDictionary(results, n)
	for i := range picks {
		picks[i] = codes[i] - first
	}
	return out
}
