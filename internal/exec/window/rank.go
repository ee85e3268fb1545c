package window

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/vector"
)

// ranker computes the functions of a row's place in its partition.
type ranker struct {
	stream  *stream
	call    *Call
	out     *vector.Vector
	buckets *operand
	dense   int64 // The dense rank of the last row.
}

func (s *stream) newRanker(call *Call) *ranker {
	r := &ranker{stream: s, call: call, out: vector.New(call.Result, s.mem)}
	if call.Func == plan.Ntile {
		r.buckets = s.newOperand(call.Count)
	} else if call.Func != plan.RowNumber {
		s.needPeers()
	}
	return r
}

func (r *ranker) prepare() {
	if fn := r.call.Func; fn == plan.PercentRank || fn == plan.CumeDist || fn == plan.Ntile {
		r.stream.partitions.reach(never)
	}
}

func (r *ranker) results(int) *vector.Vector {
	s := r.stream
	r.out.Reset(s.rows)
	starts, ends := s.partitions.starts, s.partitions.ends
	whole, share := vector.Values[int64](r.out), vector.Values[float64](r.out)
	switch r.call.Func {
	case plan.RowNumber:
		for i, start := range starts {
			whole[i] = s.pos + int64(i) - start + 1
		}
	case plan.Rank:
		for i, first := range s.peers.starts {
			whole[i] = first - starts[i] + 1
		}
	case plan.DenseRank:
		for i, first := range s.peers.starts {
			if pos := s.pos + int64(i); pos == starts[i] {
				r.dense = 1
			} else if pos == first {
				r.dense++
			}
			whole[i] = r.dense
		}
	case plan.PercentRank:
		for i, first := range s.peers.starts {
			share[i] = float64(first-starts[i]) / float64(max(ends[i]-starts[i]-1, 1))
		}
	case plan.CumeDist:
		s.peers.reach(never)
		for i, end := range s.peers.ends {
			share[i] = float64(end-starts[i]) / float64(ends[i]-starts[i])
		}
	default:
		r.tile(whole)
	}
	return r.out
}

func (r *ranker) tile(tiles []int64) {
	s := r.stream
	counts := r.buckets.read(s.pos, s.rows)
	for i, buckets := range vector.Values[int64](counts) {
		if buckets <= 0 {
			if !counts.IsNull(i) {
				check(fault.At(r.call.Pos, fault.Runtime, "ntile needs at least one bucket, not %d", buckets))
			}
			r.out.SetNull(i)
			continue
		}
		row, count := s.pos+int64(i)-s.partitions.starts[i], s.partitions.ends[i]-s.partitions.starts[i]
		// The first buckets take one row more than the others.
		if size, larger := count/buckets, count%buckets; row < larger*(size+1) {
			tiles[i] = row/(size+1) + 1
		} else {
			tiles[i] = (row-larger)/size + 1
		}
	}
}
