package window

import (
	"math"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// folder computes an aggregate that has mergeable states, in a few merges for
// each frame however wide it is, and never by subtracting.
//
// It takes many frames at once. Their starts and ends cut the rows into at most
// twice as many segments, and each segment is folded into a state. A frame is
// then the segments before some pivot, whose states are merged backwards so that
// each covers all up to the pivot, and those after it, which one state collects.
// When a frame starts past the pivot, its end becomes the pivot.
//
// A long segment comes from the last frame's state if it only extends that, as a
// running frame's does, and otherwise from a tree of states.
type folder struct {
	stream *stream
	call   *Call
	fn     aggregate.Folder
	layout *rows.Layout // Of a state.
	framer *framer
	tracks []*track // One for each piece.
	args   []*vector.Vector

	codes         []uint32 // Each current row's frame.
	frames        int      // How many to take at once; fewer where states are large.
	room          int      // For the states' strings.
	arena         memory.Arena
	values, out   *vector.Vector
	codeBuf       memory.Buffer[uint32]
	totals, parts states

	cuts, firsts, lasts memory.Buffer[int64]
	groups, into, from  memory.Buffer[rows.Ref]
}

// track is what a folder keeps for one piece of its frames.
type track struct {
	*piece
	args readers
	tree *tree // Nil if the piece is anchored, since then no row is folded twice.

	carried  memory.Buffer[byte] // The packed state of the rows from from up to to.
	from, to int64
}

// states is a buffer of states.
type states struct {
	buffer memory.Buffer[byte]
	base   rows.Ref
	width  int
}

// reset makes n empty states.
func (s *states) reset(mem *memory.Account, layout *rows.Layout, n int) {
	data := s.buffer.Resize(mem, n*layout.Width+rows.Slack)
	clear(data)
	s.base, s.width = rows.RefOf(data), layout.Width
}

func (s *states) at(i int) rows.Ref { return s.base + rows.Ref(i*s.width) }

func (s *stream) newFolder(call *Call) *folder {
	l, fn := s.lane(call.Filter, None), call.Aggregate.Folder
	f := &folder{
		stream: s, call: call, fn: fn, layout: rows.NewLayout(nil, nil, fn.State()), framer: s.newFramer(call.Frame, l),
		args: vector.NewBatch(exec.Pick(s.Types, call.Args), s.mem).Cols, frames: vector.MaxRows, room: int(clamp(s.budget/2, maxCopied, 4*vector.MaxBytes)),
		arena: memory.NewArena(s.mem), values: vector.New(call.Result, s.mem), out: vector.New(call.Result, s.mem),
	}
	for _, p := range f.framer.pieces {
		t := &track{piece: p, args: l.newReaders(call.Args), from: nowhere}
		if !p.anchored {
			t.tree = &tree{folder: f, args: t.args}
		}
		f.tracks = append(f.tracks, t)
	}
	return f
}

// check fails with an error of the aggregate's, at the call.
func (f *folder) check(err error) {
	if err != nil {
		check(fault.Locate(err, f.call.Pos))
	}
}

func (f *folder) prepare() {
	f.framer.find()
	f.codes = f.framer.distinct(f.codeBuf.Resize(f.stream.mem, f.stream.rows))
}

func (f *folder) results(row int) *vector.Vector {
	first, count := int(f.codes[row]), len(f.tracks[0].starts)
	n := f.steady(first, min(f.frames, count-first))
	for !f.foldFrames(first, n) {
		n = max(n/4, 1)
		f.frames = n
	}
	if f.arena.Used() < f.room/4 {
		f.frames = min(2*f.frames, vector.MaxRows)
	}
	groups := f.groups.Resize(f.stream.mem, n)
	for i := range groups {
		groups[i] = f.totals.at(i)
	}
	f.values.Reset(n)
	f.check(f.fn.Finish(groups, 0, f.values))
	if first+n == count {
		f.release(count - 1)
	}
	return spread(f.out, f.values, f.codes[row:])
}

// steady returns how many of n frames, from first on, never step back.
func (f *folder) steady(first, n int) int {
	if !f.framer.wobbles {
		return n
	}
	for _, t := range f.tracks {
		for i := first + 1; i < first+n; i++ {
			if t.starts[i] < t.starts[i-1] || t.ends[i] < t.ends[i-1] {
				n = i - first
			}
		}
	}
	return n
}

// release lets go of the rows that no frame after the last needs.
func (f *folder) release(last int) {
	for _, t := range f.tracks {
		keep := t.starts[last]
		if t.anchored && t.from == keep {
			keep = t.to
		}
		keep = f.framer.keep(keep)
		if t.args.release(keep); t.tree != nil {
			t.tree.release(keep)
		}
	}
}

// foldFrames leaves the states of n frames, from first on, in totals. It gives
// up, and reports false, if there are several and their strings take too much room.
func (f *folder) foldFrames(first, n int) bool {
	mem, room := f.stream.mem, f.room
	if n == 1 {
		room = math.MaxInt
	}
	f.arena.Reset()
	f.totals.reset(mem, f.layout, n+len(f.tracks)) // The last frame's pieces are also kept apart.
	for k, t := range f.tracks {
		cuts, firsts, lasts := f.cut(t.starts[first:first+n], t.ends[first:first+n])
		if !f.foldSegments(t, cuts, room) || !f.mergeSegments(firsts, lasts, len(cuts), f.totals.at(n+k), room) {
			return false
		}
	}
	for k, t := range f.tracks {
		state := f.totals.at(n + k)
		f.layout.Pack([]rows.Ref{rows.RefOf(t.carried.Resize(mem, f.layout.Size(state)+rows.Slack))}, []rows.Ref{state})
		t.from, t.to = t.starts[first+n-1], t.ends[first+n-1]
	}
	return true
}

// cut returns the distinct positions among starts and ends, in order, and where among them each is.
func (f *folder) cut(starts, ends []int64) (cuts, firsts, lasts []int64) {
	mem, n := f.stream.mem, len(starts)
	cuts, firsts, lasts = f.cuts.Resize(mem, 2*n), f.firsts.Resize(mem, n), f.lasts.Resize(mem, n)
	cuts[0] = starts[0]
	last, i := 0, 0
	for j, end := range ends {
		for ; i < n && starts[i] <= end; i++ {
			if starts[i] != cuts[last] {
				last++
				cuts[last] = starts[i]
			}
			firsts[i] = int64(last)
		}
		if end != cuts[last] {
			last++
			cuts[last] = end
		}
		lasts[j] = int64(last)
	}
	return cuts[:last+1], firsts, lasts
}

// foldSegments folds the rows between each cut and the next into parts.
func (f *folder) foldSegments(t *track, cuts []int64, room int) bool {
	f.parts.reset(f.stream.mem, f.layout, len(cuts))
	floor := cuts[0]
	if len(cuts) > 1 && t.from == cuts[0] && t.to <= cuts[1] {
		f.merge(f.parts.at(0), rows.RefOf(t.carried.Grow(f.stream.mem, 1)), &f.arena)
		cuts[0] = t.to
	}
	for k, last := 0, len(cuts)-1; k < last && f.arena.Used() <= room; {
		switch pos, end := cuts[k], cuts[k+1]; {
		case end-pos <= 2*leafRows:
			k = f.foldShort(t, cuts, k, room)
			continue
		case t.tree != nil:
			t.tree.fold(f.parts.at(k), pos, end, floor)
		default:
			f.foldRows(f.parts.at(k), t.args, pos, end, &f.arena)
		}
		k++
	}
	return f.arena.Used() <= room
}

// foldShort folds segment k and the short ones that follow it, and returns the next.
func (f *folder) foldShort(t *track, cuts []int64, k, room int) int {
	stop := k + 1
	for stop+1 < len(cuts) && cuts[stop+1]-cuts[stop] <= 2*leafRows {
		stop++
	}
	for pos := cuts[k]; pos < cuts[stop] && f.arena.Used() <= room; {
		groups := f.groups.Resize(f.stream.mem, t.args.read(f.args, pos, int(min(cuts[stop]-pos, vector.MaxRows))))
		for i := range groups {
			for pos >= cuts[k+1] {
				k++
			}
			groups[i] = f.parts.at(k)
			pos++
		}
		f.check(f.fn.Update(groups, 0, f.args, &f.arena))
		check(f.stream.task.Check())
	}
	return stop
}

// foldRows folds the rows from pos up to end into one state.
func (f *folder) foldRows(state rows.Ref, args readers, pos, end int64, arena *memory.Arena) {
	for single, isSingle := f.fn.(aggregate.SingleFolder); pos < end; {
		n := args.read(f.args, pos, int(min(end-pos, vector.MaxRows)))
		if pos += int64(n); isSingle {
			f.check(single.UpdateSingle(state, 0, f.args, n, arena))
		} else {
			groups := f.groups.Resize(f.stream.mem, n)
			for i := range groups {
				groups[i] = state
			}
			f.check(f.fn.Update(groups, 0, f.args, arena))
		}
		check(f.stream.task.Check())
	}
}

func (f *folder) merge(into, from rows.Ref, arena *memory.Arena) {
	pair := f.groups.Resize(f.stream.mem, 2)
	pair[0], pair[1] = into, from
	f.check(f.fn.Merge(pair[:1], pair[1:], 0, arena))
}

// mergeSegments merges into each of totals its parts, from firsts[i] up to
// lasts[i], and those of the last frame into carry as well. It lists the merges,
// earlier rows first, and relies on Merge to make them in that order.
func (f *folder) mergeSegments(firsts, lasts []int64, segments int, carry rows.Ref, room int) bool {
	most := 2*len(firsts) + 2*segments + 2
	into, from := f.into.Resize(f.stream.mem, most), f.from.Resize(f.stream.mem, most)
	parts, n := &f.parts, 0
	pivot, reached := -1, -1 // The part at the pivot covers all up to reached.
	for i := range len(firsts) + 1 {
		total, frame := f.totals.at(i), i
		if i == len(firsts) {
			total, frame = carry, i-1
		}
		first, last := int(firsts[frame]), int(lasts[frame])
		if first == last {
			continue
		}
		if first > pivot {
			for k := last - 2; k >= first; k-- {
				into[n], from[n] = parts.at(k), parts.at(k+1)
				n++
			}
			pivot, reached = last, last+1
		}
		for ; reached < last; reached++ {
			into[n], from[n] = parts.at(pivot), parts.at(reached)
			n++
		}
		if first < pivot {
			into[n], from[n] = total, parts.at(first)
			n++
		}
		if last > pivot {
			into[n], from[n] = total, parts.at(pivot)
			n++
		}
	}
	return f.mergeAll(into[:n], from[:n], room)
}

// mergeAll makes the merges in order. Each may copy its source's strings, so those go a few at a time.
func (f *folder) mergeAll(into, from []rows.Ref, room int) bool {
	const mostAtOnce = 64
	for len(into) > 0 && f.arena.Used() <= room {
		n := len(into)
		if len(f.layout.Views()) > 0 {
			n = 1
			for size := f.layout.Size(from[0]); n < min(len(into), mostAtOnce) && size < maxCopied/mostAtOnce; n++ {
				size += f.layout.Size(from[n])
			}
			check(f.stream.task.Check())
		}
		f.check(f.fn.Merge(into[:n], from[:n], 0, &f.arena))
		into, from = into[n:], from[n:]
	}
	return f.arena.Used() <= room
}
