package rows

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

func TestKeysCompareAndHashByContent(t *testing.T) {
	mem := vectortest.Account(t, 64<<20, nil)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var keys []types.Type
		for range 1 + random.IntN(3) {
			keys = append(keys, vectortest.Types[random.IntN(len(vectortest.Types))])
		}
		l := NewLayout(keys, []types.Type{types.Long}, nil)
		b := vectortest.Batch(random, l.Types, 60)
		values, refs, hashes := vectortest.AppendRows(nil, b), NewStage(mem).Load(l, b.Cols, b.Rows), make([]uint64, b.Rows)
		l.Hash(refs, int(seed%3), hashes)
		impossible := RefOf(mem.Must(l.Width + Slack))
		l.SetImpossibleKey(impossible)
		for i := range refs {
			different := l.AppendDifferent(make([]uint32, 0, b.Rows), slices.Repeat(refs[i:i+1], b.Rows), refs)
			for j := range refs {
				same := slices.CompareFunc(values[i][:len(keys)], values[j][:len(keys)], vectortest.Compare) == 0
				if l.SameKey(refs[i], refs[j]) != same || slices.Contains(different, uint32(j)) == same || (hashes[i] == hashes[j]) != same {
					t.Fatalf("%.30q and %.30q: the same key is %v", values[i], values[j], same)
				}
			}
			if l.SameKey(refs[i], impossible) {
				t.Fatalf("%.30q has the impossible key", values[i])
			}
		}
		runtime.KeepAlive(b) // The rows point at its strings.
	}
}

func TestPartitionsKeepEveryRowThroughDisk(t *testing.T) {
	const parts = 5
	random, stats := rand.New(rand.NewPCG(1, 1)), &opstats.Node{}
	mem := vectortest.Account(t, 1<<20, stats)
	l := NewLayout([]types.Type{types.String, types.Int}, vectortest.Types, nil)
	p := NewPartitions(l, parts, mem)
	w, stage, hashes := p.NewWriter(mem, 0), NewStage(mem), make([]uint64, 500)
	var want [parts][][]types.Value
	for range 30 {
		b := vectortest.Batch(random, l.Types, len(hashes))
		refs := stage.Load(l, b.Cols, b.Rows)
		if l.Hash(refs, 0, hashes); w.Append(refs, hashes) != nil {
			t.Fatal("a write failed")
		}
		for i, row := range vectortest.AppendRows(nil, b) {
			part := hashes[i] >> 32 * parts >> 32
			want[part] = append(want[part], row)
		}
	}
	if err := w.Flush(); err != nil || stats.Get(opstats.SpilledRows) == 0 {
		t.Fatalf("spilled %d rows: %v", stats.Get(opstats.SpilledRows), err)
	}
	out := vector.NewBatch(l.Types, mem)
	for part := range parts {
		var got [][]types.Value
		err := p.Drain(part, mem, make([]Ref, 7), func(refs []Ref) error {
			l.GatherAll(refs, 0, out.Cols)
			out.Rows = len(refs)
			got = vectortest.AppendRows(got, out)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		vectortest.WantRows(t, got, want[part])
	}
}

// Each level must spread the keys that one partition of the level above holds.
func TestLevelsSplitIndependently(t *testing.T) {
	l, keys := NewLayout([]types.Type{types.Long}, nil, nil), vector.New(types.Long, nil)
	keys.Reset(1 << 16)
	for _, stride := range []int64{1, 1 << 20, 1_000_003} {
		for i := range keys.Len() {
			vector.Values[int64](keys)[i] = int64(i) * stride
		}
		stage := NewStage(vectortest.Account(t, 8<<20, nil))
		refs, first, second := stage.Load(l, []*vector.Vector{keys}, keys.Len()), make([]uint64, keys.Len()), make([]uint64, keys.Len())
		l.Hash(refs, 0, first)
		l.Hash(refs, 1, second)
		var cells [256]int
		for i := range refs {
			cells[first[i]>>60<<4|second[i]>>60]++
		}
		if least, most := slices.Min(cells[:]), slices.Max(cells[:]); least < 190 || most > 330 {
			t.Errorf("stride %d: cells hold from %d to %d keys, and should hold about 256", stride, least, most)
		}
	}
}

// Keys that differ only in one column, by any stride, must spread over partitions and slots.
func TestStridedKeysSpread(t *testing.T) {
	const count, buckets = 2048, 16
	mem := vectortest.Account(t, 64<<20, nil)
	for _, before := range [][]types.Type{nil, {types.Long}, {types.Long, types.Long}, {types.String}, {types.String, types.Long}} {
		l := NewLayout(append(before, types.Int), nil, nil)
		b, stage, hashes := vector.NewBatch(l.Types, mem), NewStage(mem), make([]uint64, count)
		b.Reset(count)
		for _, col := range b.Cols {
			clear(col.Data())
		}
		for stride := int32(1); stride < 1<<20; stride += 1 + stride/8 {
			for i := range int32(count) {
				vector.Values[int32](b.Cols[len(before)])[i] = i * stride
			}
			l.Hash(stage.Load(l, b.Cols, count), 0, hashes)
			var parts, slots [buckets]int
			for _, hash := range hashes {
				parts[partOf(hash, buckets)]++
				slots[hash%buckets]++
			}
			if most := max(slices.Max(parts[:]), slices.Max(slots[:])); most > count/buckets*3/2 {
				t.Fatalf("after %v, stride %d puts %d of %d keys in one of %d buckets", before, stride, most, count, buckets)
			}
		}
	}
}
