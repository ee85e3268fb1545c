package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate/sketch"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var quantileDefs = []Def{
	{Name: "median", Signatures: []string{"x"}, bind: bindMedian,
		Help: "The exact middle value. Of an even count it is halfway between two numbers or times, and else the lower."},
	{Name: "quantile_cont", Aliases: []string{"percentile_cont"}, Signatures: []string{"x, fraction"}, bind: bindQuantileCont,
		Help: "The exact quantile, or a list of them, interpolated between neighbours. A negative fraction counts from the largest."},
	{Name: "quantile_disc", Aliases: []string{"quantile", "percentile_disc"}, Signatures: []string{"x, fraction"}, bind: bindQuantileDisc,
		Help: "The first value, or a list of them, with at least that fraction of all values at or below it."},
	{Name: "percentile", Signatures: []string{"x, percent"}, MultiValue: true, bind: bindPercentile,
		Help: "The exact value that has percent (0 to 100) of the values before it, as a DOUBLE."},
}

// maxFractions is the length of the longest list of quantiles.
const maxFractions = 10_001

// ranking says which of a group's sorted values a fraction names.
type ranking uint8

const (
	rankBetween  ranking = iota // A point between the first and the last.
	rankCovering                // The first with the fraction at or before it.
	rankAbove                   // The last with no more than the fraction before it.
)

// fraction is value, and exactly parts / fractionParts so that 0.07 of 100 is 7.
type fraction struct {
	value      float64
	parts      uint64
	descending bool
}

const fractionParts = 1e15

func fractionOf(x float64) fraction {
	return fraction{math.Abs(x), uint64(math.Round(math.Abs(x) * fractionParts)), x < 0}
}

// quantiles says what a call asks of the sorted values.
type quantiles struct {
	fractions []fraction
	isList    bool
	item      types.Type
	rank      ranking
}

// fractions reads argument i, a fraction or a list of them.
func (c *call) fractions(i int, item types.Type, rank ranking) quantiles {
	q := quantiles{item: item, rank: rank, isList: c.args[i].Type.Kind == types.KindArray}
	if !q.isList {
		q.fractions = []fraction{fractionOf(c.real(i, "fraction", -1, 1))}
		return q
	}
	list, _ := c.constant(i, "fractions")
	items := types.Items(list.Raw)
	if items.Len() == 0 || items.Len() > maxFractions {
		_ = c.invalid("needs from 1 to %d fractions, not %d", maxFractions, items.Len())
		return q
	}
	for n := range items.Len() {
		raw, null := items.At(n)
		value := types.Value{Type: list.Type.Item(0), Null: null, Raw: raw}
		q.fractions = append(q.fractions, fractionOf(c.parseReal(value.String(), "fraction", -1, 1)))
	}
	return q
}

// percent reads argument i, a percentage.
func (c *call) percent(i int, item types.Type, rank ranking) quantiles {
	return quantiles{fractions: []fraction{fractionOf(c.real(i, "percentile", 0, 100) / 100)}, item: item, rank: rank}
}

func (q *quantiles) resultType() types.Type {
	if q.isList {
		return types.Array(q.item)
	}
	return q.item
}

// place returns the rank that f names among count values, and the share of the way to the next.
func (q *quantiles) place(f fraction, count int64) (rank int64, share float64) {
	if q.rank == rankBetween {
		point := float64(count-1) * f.value
		if f.descending {
			point = float64(count-1) - point
		}
		return int64(point), point - math.Floor(point)
	}
	high, low := bits.Mul64(uint64(count), f.parts)
	whole, rest := bits.Div64(high, low, fractionParts)
	if rank = int64(whole); q.rank == rankCovering && rest == 0 {
		rank--
	}
	if rank = max(0, min(rank, count-1)); f.descending {
		rank = count - 1 - rank
	}
	return rank, 0
}

// continuous returns the type in which values of t are interpolated, if they can be.
func continuous(t types.Type) (types.Type, bool) {
	switch t.Kind {
	case types.KindNull, types.KindInt, types.KindLong, types.KindBigDecimal:
		return types.Double, true
	case types.KindDate:
		return types.Timestamp, true
	case types.KindFloat, types.KindDouble, types.KindDecimal, types.KindTime, types.KindTimestamp, types.KindInterval:
		return t, true
	}
	return t, false
}

func bindMedian(c *call) (*Bound, error) {
	t, ok := continuous(c.args[0].Type)
	q := quantiles{fractions: []fraction{fractionOf(0.5)}, item: t, rank: rankCovering}
	if ok {
		q.rank = rankBetween
	}
	return q.bound(), nil
}

func bindQuantileCont(c *call) (*Bound, error) {
	t, ok := continuous(c.args[0].Type)
	if !ok {
		c.wrongType(0, "a number or a time")
	}
	return c.fractions(1, t, rankBetween).bound(), nil
}

func bindQuantileDisc(c *call) (*Bound, error) {
	return c.fractions(1, c.args[0].Type, rankCovering).bound(), nil
}

func bindPercentile(c *call) (*Bound, error) {
	return c.percent(1, c.doubles(1)[0], rankAbove).bound(), nil
}

func (q quantiles) bound() *Bound {
	return gathered(Gatherer{Sorted: true, New: func(mem *memory.Account) Collector {
		return &quantileCollector{quantiles: q, picks: make([]quantilePick, len(q.fractions)), list: listBuffer{mem: mem}, mem: mem}
	}}, q.resultType(), q.item)
}

// quantileCollector keeps the values at the wanted ranks as they stream past.
type quantileCollector struct {
	quantiles
	picks []quantilePick
	seen  int64
	list  listBuffer
	mem   *memory.Account
}

type quantilePick struct {
	rank      int64
	share     float64
	low, high keptValue
}

func (q *quantileCollector) Begin(count int64) {
	q.seen = 0
	for i, f := range q.fractions {
		q.picks[i].rank, q.picks[i].share = q.place(f, count)
	}
}

func (q *quantileCollector) Add(args []*vector.Vector, from, to int) error {
	count := int64(to - from)
	for i := range q.picks {
		p := &q.picks[i]
		at := p.rank - q.seen
		if 0 <= at && at < count {
			p.low.set(args[0].Raw(from+int(at)), q.mem)
		}
		if at++; p.share > 0 && 0 <= at && at < count {
			p.high.set(args[0].Raw(from+int(at)), q.mem)
		}
	}
	q.seen += count
	return nil
}

func (q *quantileCollector) AppendRanks(ranks []int64) []int64 {
	for i := range q.picks {
		ranks = append(ranks, q.picks[i].rank, q.picks[i].highRank())
	}
	return ranks
}

func (p *quantilePick) highRank() int64 { return p.rank + int64(math.Ceil(p.share)) }

func (q *quantileCollector) SetRanked(ranks []int64, words []int64) {
	for i := range q.picks {
		p := &q.picks[i]
		p.low.set(types.RawOf(&words[slices.Index(ranks, p.rank)])[:q.item.Width()], q.mem)
		p.high.set(types.RawOf(&words[slices.Index(ranks, p.highRank())])[:q.item.Width()], q.mem)
	}
	q.seen = 1
}

func (q *quantileCollector) End(out *vector.Vector, row int) error {
	if q.seen == 0 {
		out.SetNull(row)
		return nil
	}
	for i := range q.picks {
		p := &q.picks[i]
		if p.share > 0 {
			interpolate(q.item, p.low.raw, p.high.raw, p.share)
		}
		if !q.isList {
			out.SetRaw(row, p.low.raw)
			return nil
		}
		if err := q.list.add(p.low.raw, false); err != nil {
			return err
		}
	}
	q.list.finish(out, row)
	return nil
}

// interpolate moves the raw form low that share of the way to high.
func interpolate(t types.Type, low, high []byte, share float64) {
	switch t.Storage() {
	case types.StoreFloat64:
		store(low, sketch.Between(types.Load[float64](low), types.Load[float64](high), share))
	case types.StoreFloat32:
		store(low, float32(sketch.Between(float64(types.Load[float32](low)), float64(types.Load[float32](high)), share)))
	case types.StoreInt64:
		a, b := types.Load[int64](low), types.Load[int64](high)
		step, rest := math.Modf(float64(uint64(b-a)) * share)
		// Decimals are cut toward zero, and times rounded.
		x := a + int64(min(uint64(step), uint64(b-a)))
		if t.Kind == types.KindDecimal && x < 0 && rest > 0 || t.Kind != types.KindDecimal && rest >= 0.5 {
			x++
		}
		store(low, x)
	case types.StoreInt128:
		a, b := types.Load[types.Int128](low), types.Load[types.Int128](high)
		store(low, a.Add(shareOf(b.Sub(a), share)))
	default:
		a, b := spanMicros(types.Load[types.Span](low)), spanMicros(types.Load[types.Span](high))
		days, micros := a.Add(shareOf(b.Sub(a), share)).QuoRem(types.Widen(types.MicrosPerDay))
		months := int64(0)
		if int64(days.Lo) != int64(int32(days.Lo)) {
			months = int64(days.Lo) / 30
		}
		store(low, types.Span{Months: int32(months), Days: int32(int64(days.Lo) - 30*months), Micros: int64(micros.Lo)})
	}
}

func store[T types.Fixed](raw []byte, x T) { copy(raw, types.RawOf(&x)) }

func spanMicros(s types.Span) types.Int128 {
	return types.Mul64(int64(s.Months)*30+int64(s.Days), types.MicrosPerDay).Add(types.Widen(s.Micros))
}

// shareOf returns a share, below 1, of an unsigned distance, cut to a whole number.
func shareOf(distance types.Int128, share float64) types.Int128 {
	if distance.Hi == 0 && distance.Lo < 1<<53 {
		return types.Int128{Lo: uint64(float64(distance.Lo) * share)}
	}
	scaled := uint64(share * 0x1p64)
	high, low := bits.Mul64(uint64(distance.Hi), scaled)
	carry, _ := bits.Mul64(distance.Lo, scaled)
	return types.Int128{Lo: low, Hi: int64(high)}.Add(types.Int128{Lo: carry})
}

// wideOf converts a whole number from 0 to 2^127.
func wideOf(x float64) types.Int128 {
	return types.Int128{Lo: uint64(math.Mod(x, 0x1p64)), Hi: int64(x / 0x1p64)}
}
