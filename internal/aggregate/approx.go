package aggregate

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/aggregate/sketch"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var approxDefs = []Def{
	{Name: "approx_count_distinct", Aliases: []string{"approx_distinct"}, Signatures: []string{"x"}, bind: bindHLL(12),
		Help: "The number of different values: exact up to 256, then typically within 1.6%."},
	{Name: "distinctCountHLL", Aliases: []string{"distinctCountULL"}, Signatures: []string{"x", "x, log2m"}, MultiValue: true, bind: bindHLL(12),
		Help: "The number of different values: exact up to 256, then from 2^log2m HyperLogLog registers (4 to 18, default 12)."},
	{Name: "distinctCountHLLPlus", Signatures: []string{"x", "x, p", "x, p, sp"}, MultiValue: true, bind: bindHLL(14),
		Help: "distinctCountHLL with a default log2m, p, of 14. sp has no effect."},
	{Name: "distinctCountSmartHLL", Signatures: []string{"x", "x, options"}, MultiValue: true, bind: bindSmartHLL,
		Help: "The number of different values: exact up to a threshold, then as distinctCountHLL. The default options are 'threshold=100000;log2m=12'."},
	{Name: "approx_quantile", Signatures: []string{"x, fraction"}, bind: bindApproxQuantile,
		Help: "A quantile, or a list of them, of the finite values: exact up to 800 values, then from a t-digest."},
	{Name: "percentileTDigest", Signatures: []string{"x, percent", "x, percent, compression"}, MultiValue: true,
		bind: bindSketchPercentile(types.Double, rankAbove),
		Help: "percentile of the finite values: exact up to 8 × compression values (default 100), then from a t-digest."},
	{Name: "percentileEst", Signatures: []string{"x, percent"}, MultiValue: true, bind: bindSketchPercentile(types.Long, rankAbove),
		Help: "percentileTDigest, cut to a LONG."},
	{Name: "percentileKLL", Signatures: []string{"x, percent", "x, percent, k"}, MultiValue: true,
		bind: bindSketchPercentile(types.Double, rankCovering),
		Help: "percentileTDigest with k as the compression, but ranking as quantile_disc does."},
}

// sketchState is the state of every sketch: one string.
type sketchState struct{}

func (sketchState) State() []types.Type { return fields(types.Bytes, 1) }

// sketchAt returns the view of a sketch, to be replaced with Borrow after each change.
func sketchAt(g rows.Ref, offset int) *vector.View { return rows.At[vector.View](g, offset) }

func mergeSketches(groups, from []rows.Ref, offset int, arena *memory.Arena, merge func(b, from []byte, arena *memory.Arena) []byte) {
	for i, g := range groups {
		if other := stringAt(from[i], offset); len(other) > 0 {
			s := sketchAt(g, offset)
			*s = vector.Borrow(merge(s.Bytes(), other, arena))
		}
	}
}

// hashChunk is how many rows are hashed at a time, on the stack.
const hashChunk = 256

// hashRows hashes the rows of v that start at from. Equal numbers hash alike
// as INT and LONG, and as FLOAT and DOUBLE.
func hashRows(hashes []uint64, v *vector.Vector, from int) {
	switch t := v.Type(); {
	case t.ComparesByKey():
		var key []byte
		for i := range hashes {
			key = types.AppendKey(key[:0], t, v.Raw(from+i))
			hashes[i] = sketch.HashBytes(key)
		}
	case t.Storage() == types.StoreInt32:
		hashIntegers(hashes, vector.Values[int32](v)[from:])
	case t.Storage() == types.StoreInt64:
		hashIntegers(hashes, vector.Values[int64](v)[from:])
	case t.Storage() == types.StoreFloat32:
		hashFloats(hashes, vector.Values[float32](v)[from:])
	case t.Storage() == types.StoreFloat64:
		hashFloats(hashes, vector.Values[float64](v)[from:])
	case v.HasViews():
		views := vector.Values[vector.View](v)[from:]
		for i := range hashes {
			hashes[i] = sketch.HashBytes(views[i].Bytes())
		}
	default:
		for i := range hashes {
			hashes[i] = sketch.HashBytes(v.Raw(from + i))
		}
	}
}

func hashIntegers[T integer](hashes []uint64, values []T) {
	for i := range hashes {
		hashes[i] = sketch.HashWord(uint64(values[i]))
	}
}

func hashFloats[T float](hashes []uint64, values []T) {
	for i := range hashes {
		hashes[i] = sketch.HashWord(types.FloatKey(float64(values[i])))
	}
}

// options returns the "key=value;..." pairs of argument i, if there is one, by lower-case key.
func (c *call) options(i int, known ...string) map[string]string {
	found := map[string]string{}
	for pair := range strings.SplitSeq(c.text(i, "options", ""), ";") {
		key, value, _ := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, key) }) {
			found[strings.ToLower(key)] = value
		} else if strings.TrimSpace(pair) != "" {
			_ = c.invalid("has no option %q; it has %s", key, strings.Join(known, ", "))
		}
	}
	return found
}

type hllCount struct {
	sketchState
	hll sketch.HLL
}

func boundHLL(c *call, log2m, exact int) (*Bound, error) {
	b := folded(hllCount{hll: sketch.HLL{Log2m: max(log2m, sketch.MinLog2m), Exact: exact}}, types.Long, c.args[0].Type)
	b.IgnoresDuplicates = true
	return b, nil
}

func bindHLL(defaultLog2m int) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		const minExact = 256
		log2m := c.integer(1, "log2m", 1, sketch.MaxLog2m, defaultLog2m)
		c.integer(2, "sp", 0, 32, 0)
		return boundHLL(c, log2m, max(minExact, 1<<log2m/16))
	}
}

func bindSmartHLL(c *call) (*Bound, error) {
	options := c.options(1, "threshold", "log2m", "hllConversionThreshold", "hllLog2m")
	log2m := c.parseInteger(cmp.Or(options["log2m"], options["hlllog2m"], "12"), "log2m", 1, sketch.MaxLog2m)
	exact := c.parseInteger(cmp.Or(options["threshold"], options["hllconversionthreshold"], "100000"), "threshold", 1, sketch.MaxExact)
	return boundHLL(c, log2m, exact)
}

func (f hllCount) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	var buffer [hashChunk]uint64
	valid := args[0].Validity()
	for from := 0; from < len(groups); from += hashChunk {
		hashes := buffer[:min(hashChunk, len(groups)-from)]
		hashRows(hashes, args[0], from)
		for i, hash := range hashes {
			s := sketchAt(groups[from+i], offset)
			if b := s.Bytes(); !isNull(valid, from+i) && !f.hll.TryAdd(b, hash) {
				*s = vector.Borrow(f.hll.Add(b, hash, arena))
			}
		}
	}
	return nil
}

func (f hllCount) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	mergeSketches(groups, from, offset, arena, f.hll.Merge)
	return nil
}

func (f hllCount) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	counts := vector.Values[int64](out)
	for i, g := range groups {
		counts[i] = f.hll.Count(stringAt(g, offset))
	}
	return nil
}

const defaultCompression = 100

// digestQuantile reads quantiles from a t-digest.
type digestQuantile struct {
	sketchState
	quantiles
	digest sketch.Digest
	round  func(float64) float64 // To a whole number, if the result is stored as one.
}

func bindApproxQuantile(c *call) (*Bound, error) {
	in := c.args[0].Type
	if in.Kind != types.KindDate && in.Kind != types.KindTime && in.Kind != types.KindTimestamp {
		in = c.number(0)
	}
	if s := in.Storage(); s == types.StoreFloat32 || s == types.StoreView {
		in = types.Double
	}
	f := &digestQuantile{quantiles: c.fractions(1, in, rankBetween), digest: sketch.Digest{Compression: defaultCompression}, round: math.RoundToEven}
	return folded(f, f.resultType(), in), nil
}

func bindSketchPercentile(result types.Type, rank ranking) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		f := &digestQuantile{quantiles: c.percent(1, result, rank), round: math.Trunc}
		f.digest.Compression = max(c.integer(2, "compression", 1, sketch.MaxCompression, defaultCompression), sketch.MinCompression)
		return folded(f, result, c.doubles(1)...), nil
	}
}

func (f *digestQuantile) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	v := args[0]
	storage, valid := v.Type().Storage(), v.Validity()
	for i, g := range groups {
		var x float64
		switch storage {
		case types.StoreInt32:
			x = float64(vector.Values[int32](v)[i])
		case types.StoreInt64:
			x = float64(vector.Values[int64](v)[i])
		case types.StoreInt128:
			x = vector.Values[types.Int128](v)[i].Float64()
		default:
			x = vector.Values[float64](v)[i]
		}
		if !isNull(valid, i) && math.Abs(x) <= math.MaxFloat64 {
			s := sketchAt(g, offset)
			*s = vector.Borrow(f.digest.Add(s.Bytes(), x, arena))
		}
	}
	return nil
}

func (f *digestQuantile) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	mergeSketches(groups, from, offset, arena, f.digest.Merge)
	return nil
}

func (f *digestQuantile) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	var ranks sketch.Ranks
	var list types.ItemsBuilder
	var raw []byte
	for i, g := range groups {
		s := stringAt(g, offset)
		if len(s) == 0 {
			out.SetNull(i)
			continue
		}
		ranks.Load(s)
		for _, q := range f.fractions {
			rank, share := f.place(q, ranks.Count)
			raw = f.appendRaw(raw[:0], ranks.At(float64(rank)+share))
			list.Add(raw, false)
		}
		if items := list.Finish(); f.isList {
			out.SetRaw(i, items)
		} else {
			out.SetRaw(i, raw)
		}
	}
	return nil
}

// appendRaw appends the value of the result's type that is nearest to x.
func (f *digestQuantile) appendRaw(dst []byte, x float64) []byte {
	if f.item.Kind == types.KindDouble {
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
	}
	largest := types.Widen(math.MaxInt64)
	if f.item.Kind == types.KindDecimal {
		largest = types.Pow10[f.item.Precision].Sub(types.Widen(1))
	}
	whole := largest
	if size := math.Abs(f.round(x)); size < largest.Float64() {
		whole = wideOf(size)
	}
	if x < 0 {
		whole = whole.Neg()
	}
	return append(dst, types.RawOf(&whole)[:f.item.Width()]...)
}
