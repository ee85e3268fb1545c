package window

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A tree's lowest states cover leafRows rows, and each higher one, 1<<fanBits of those below.
const (
	leafBits = 8
	leafRows = 1 << leafBits
	fanBits  = 4
)

// tree is the states of aligned blocks of a lane's rows. It computes them as
// they are first asked for, and keeps them on tapes.
type tree struct {
	folder *folder
	args   readers
	levels []*level
	floor  int64 // No block that starts before this row is asked for.
}

// level is the states of consecutive blocks of one size.
type level struct {
	column     *column // Of packed states.
	reader     *reader
	first, end int64 // The blocks that it has.
	shift      int64 // From a block's number to its place in column.

	state  states
	arena  memory.Arena
	packed *vector.Vector
}

func blockBits(height int) int { return leafBits + height*fanBits }

// blockAfter returns the number of the first block of that height that starts at pos or later.
func blockAfter(pos int64, height int) int64 { return (pos-1)>>blockBits(height) + 1 }

// fold folds the rows from pos up to end, which span a block, into state.
func (t *tree) fold(state rows.Ref, pos, end, floor int64) {
	f := t.folder
	t.floor = floor
	aligned := blockAfter(pos, 0) << leafBits
	f.foldRows(state, t.args, pos, aligned, &f.arena)
	for pos = aligned; end-pos >= leafRows; {
		height := 0
		for size := int64(leafRows << fanBits); pos%size == 0 && pos+size <= end; size <<= fanBits {
			height++
		}
		f.merge(state, t.block(height, pos>>blockBits(height)), &f.arena)
		pos += 1 << blockBits(height)
	}
	f.foldRows(state, t.args, pos, end, &f.arena)
}

// block returns a block's state, good until the next call.
func (t *tree) block(height int, number int64) rows.Ref {
	s := t.folder.stream
	for len(t.levels) <= height {
		c := s.newColumn(types.Bytes)
		t.levels = append(t.levels, &level{column: c, reader: c.newReader(), arena: memory.NewArena(s.mem), packed: vector.New(types.Bytes, s.mem)})
	}
	l := t.levels[height]
	if least := blockAfter(t.floor, height); l.end < least || number < l.first {
		l.first, l.end, l.shift = least, least, l.column.values.count-least
	}
	for ; l.end <= number; l.end++ {
		t.build(l, height)
	}
	return rows.RefOf(l.reader.raw(number + l.shift))
}

// build adds the next block to a level.
func (t *tree) build(l *level, height int) {
	f := t.folder
	l.arena.Reset()
	l.state.reset(f.stream.mem, f.layout, 1)
	state := l.state.at(0)
	if height == 0 {
		f.foldRows(state, t.args, l.end<<leafBits, (l.end+1)<<leafBits, &l.arena)
	} else {
		for child := range int64(1 << fanBits) {
			f.merge(state, t.block(height-1, l.end<<fanBits+child), &l.arena)
		}
	}
	l.packed.Reset(1)
	packed := l.packed.Alloc(f.layout.Size(state) + rows.Slack)
	f.layout.Pack([]rows.Ref{rows.RefOf(packed)}, []rows.Ref{state})
	vector.Values[vector.View](l.packed)[0] = vector.Borrow(packed)
	l.column.write(l.packed)
}

// release promises to fold no row before pos.
func (t *tree) release(pos int64) {
	for height, l := range t.levels {
		l.first = clamp(blockAfter(pos, height), l.first, l.end)
		l.reader.release(l.first + l.shift)
	}
}
