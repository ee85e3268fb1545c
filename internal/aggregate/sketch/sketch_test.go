package sketch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/memory"
)

func newArena(t *testing.T) *memory.Arena {
	t.Helper()
	gov := memory.NewGovernor(memory.Config{Pool: 64 << 20})
	grant, err := gov.Admit(t.Context(), memory.Request{Floor: 32 << 20, Want: 32 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { grant.Close(); gov.Close() })
	return new(memory.NewArena(grant.Account("test", nil)))
}

type counter interface {
	Add(b []byte, hash uint64, arena *memory.Arena) []byte
	Merge(b, from []byte, arena *memory.Arena) []byte
}

func addRange(s counter, from, to int, arena *memory.Arena) (b []byte) {
	for i := from; i < to; i++ {
		b = s.Add(b, HashWord(uint64(i)), arena)
	}
	return b
}

func TestDistinctCounts(t *testing.T) {
	hll, theta, arena := HLL{Log2m: 12, Exact: 256}, Theta{Entries: 4096}, newArena(t)
	for _, c := range []struct {
		counter
		count           func([]byte) int64
		exact, maxBytes int
	}{
		{hll, hll.Count, 256, 4096 + 16},
		{theta, func(b []byte) int64 { return theta.Sample(b).Count() }, 4096, 32*4096 + 16},
	} {
		for _, n := range []int{0, 1, 256, 257, 1000, 4096, 4097, 10_000, 300_000} {
			whole := addRange(c, 0, n, arena)
			got := c.count(whole)
			if miss := math.Abs(float64(got) - float64(n)); miss > 0.05*float64(n) || n <= c.exact && miss > 0 || len(whole) > c.maxBytes {
				t.Errorf("%T counts %d values as %d, in %d bytes", c.counter, n, got, len(whole))
			}
			merged := c.Merge(addRange(c, n-n/50, n, arena), addRange(c, n/4, n, arena), arena)
			if merged = c.Merge(merged, addRange(c, 0, n/3, arena), arena); c.count(merged) != got {
				t.Errorf("%T counts %d values as %d in one pass and %d in pieces", c.counter, n, got, c.count(merged))
			}
		}
	}
}

func TestSetOperations(t *testing.T) {
	theta, arena := Theta{Entries: 4096}, newArena(t)
	a, b := theta.Sample(addRange(theta, 0, 60_000, arena)), theta.Sample(addRange(theta, 40_000, 70_000, arena))
	for op, want := range map[SetOp]float64{Union: 70_000, Intersect: 20_000, Difference: 40_000} {
		parsed, err := ParseSample(a.Combine(op, b).Append(nil))
		if got := float64(parsed.Count()); err != nil || math.Abs(got-want) > 0.08*want {
			t.Errorf("operation %d gives %g, %v; want about %g", op, got, err, want)
		}
	}
	raw := a.Append(nil)
	for _, bad := range [][]byte{[]byte("text"), raw[:len(raw)-1], raw[:8], append(raw, raw[16:24]...)} {
		if _, err := ParseSample(bad); err == nil {
			t.Errorf("%d damaged bytes were accepted", len(bad))
		}
	}
}

func TestDigestAccuracy(t *testing.T) {
	const n = 100_000
	digest, arena, random := Digest{Compression: 100}, newArena(t), rand.New(rand.NewPCG(1, 2))
	for name, value := range map[string]func(i int) float64{
		"ascending": func(i int) float64 { return float64(i) },
		"skewed":    func(int) float64 { return math.Exp(2 * random.NormFloat64()) },
	} {
		values, parts := make([]float64, n), make([][]byte, 20)
		for i := range values {
			values[i] = value(i)
			part := &parts[i*len(parts)/n]
			*part = digest.Add(*part, values[i], arena)
		}
		var whole []byte
		for _, part := range parts {
			whole = digest.Merge(whole, part, arena)
		}
		var ranks Ranks
		ranks.Load(whole)
		slices.Sort(values)
		for q, tolerance := range map[float64]float64{0: 0, 0.001: 0.0003, 0.25: 0.003, 0.5: 0.003, 0.99: 0.001, 0.999: 0.0003, 1: 0} {
			rank, _ := slices.BinarySearch(values, ranks.At(q*(n-1)))
			if got := float64(rank) / (n - 1); math.Abs(got-q) > tolerance || ranks.Count != n {
				t.Errorf("%s: quantile %g lies at %g of %d", name, q, got, ranks.Count)
			}
		}
	}
}
