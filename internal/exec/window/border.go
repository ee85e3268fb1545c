package window

import (
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
)

// border finds one end of frames, as a position in the stream.
type border struct {
	stream *stream
	unit   plan.FrameUnit
	kind   plan.BoundKind
	past   int64 // 0 for a start, and 1 for an end, which lies past its row.
	step   int64 // Rows or groups from the current one to the border.

	groups *cursor // For a GROUPS offset.

	// For a RANGE offset.
	keys, edges *reader
	order       runs.Key
	compare     func(a, b []byte) int
	at          int64 // The last row's border.
}

func (s *stream) newBorder(unit plan.FrameUnit, bound Bound, past int64) *border {
	b := &border{stream: s, unit: unit, kind: bound.Kind, past: past, step: past}
	switch offset := min(bound.Offset, farthest); bound.Kind {
	case plan.Preceding:
		b.step -= offset
	case plan.Following:
		b.step += offset
	case plan.UnboundedPreceding, plan.CurrentRow, plan.UnboundedFollowing:
		return b
	}
	switch unit {
	case plan.Groups:
		s.needPeers()
		b.groups = s.peers.list.newCursor()
	case plan.Range:
		all := s.lane(None, None)
		b.order = s.Order[0]
		b.keys, b.edges, b.compare = all.newReader(b.order.Column), all.newReader(bound.Edge), comparer(s.Types[b.order.Column])
	case plan.Rows:
	}
	return b
}

// isRead reports whether the input is read up to every current row's border,
// given that the last row's peers are, and the end of its partition is not.
func (b *border) isRead(wobbles bool) bool {
	s := b.stream
	switch {
	case b.kind != plan.Following:
		return b.kind != plan.UnboundedFollowing
	case b.groups != nil:
		return s.peers.index+b.step < s.peers.list.count
	case b.keys != nil:
		return !wobbles && !b.isBefore(s.read-1, s.end()-1)
	}
	return s.end()+b.step <= s.read
}

// find writes each current row's border to out.
func (b *border) find(out []int64, wobbles bool) {
	s := b.stream
	starts, ends := s.partitions.starts, s.partitions.ends
	switch {
	case b.kind == plan.UnboundedPreceding:
		copy(out, starts)
	case b.kind == plan.UnboundedFollowing:
		copy(out, ends)
	case b.unit == plan.Rows:
		for i := range out {
			out[i] = clamp(s.pos+int64(i)+b.step, starts[i], ends[i])
		}
	case b.groups != nil:
		b.findGroups(out)
	case b.keys != nil:
		b.findEdges(out, wobbles)
	case b.past == 0:
		copy(out, s.peers.starts)
	default:
		copy(out, s.peers.ends)
	}
}

func (b *border) findGroups(out []int64) {
	s := b.stream
	peers, group := s.peers, s.peers.index+b.step
	for i := 1; i < len(out); i++ {
		if peers.starts[i] != peers.starts[i-1] {
			group--
		}
	}
	for i := range out {
		if i > 0 && peers.starts[i] != peers.starts[i-1] {
			group++
		}
		switch start, end := s.partitions.starts[i], s.partitions.ends[i]; {
		case group < 0:
			out[i] = start
		case group >= peers.list.count:
			out[i] = end
		default:
			out[i] = clamp(b.groups.int64At(group), start, end)
		}
	}
	b.groups.release(group)
}

func (b *border) findEdges(out []int64, wobbles bool) {
	s := b.stream
	for i := range out {
		row, start, end := s.pos+int64(i), s.partitions.starts[i], s.partitions.ends[i]
		at := max(b.at, start)
		if row == s.peers.starts[i] {
			for ; at < end && b.isBefore(at, row); at++ {
				if at&0xFFFF == 0 {
					check(s.task.Check())
				}
			}
			for stayed := at == b.at; wobbles && stayed && at > start && !b.isBefore(at-1, row); {
				at--
			}
		}
		out[i], b.at = at, at
	}
	if b.edges.release(s.end()); wobbles {
		b.keys.release(s.partitions.start)
	} else {
		b.keys.release(b.at)
	}
}

// isBefore reports whether the key at pos lies before the border of row. The
// edge of a NULL key is NULL, so its frame is its peers.
func (b *border) isBefore(pos, row int64) bool {
	order := 0
	switch keyIsNull, edgeIsNull := b.keys.isNull(pos), b.edges.isNull(row); {
	case keyIsNull != edgeIsNull:
		return keyIsNull == b.order.NullsFirst
	case keyIsNull:
	case b.order.Descending:
		order = b.compare(b.edges.raw(row), b.keys.raw(pos))
	default:
		order = b.compare(b.keys.raw(pos), b.edges.raw(row))
	}
	return int64(order) < b.past
}
