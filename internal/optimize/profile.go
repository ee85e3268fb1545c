package optimize

import (
	"maps"
	"math"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	textWidth = 16    // Where nothing is known.
	maxRows   = 1e100 // Keeps products of many tables finite.
)

// profile is what is expected of a node's rows. It is not changed once it is made.
type profile struct {
	rows       float64 // At least one, even if...
	empty      bool    // ...there are certainly none.
	confidence tablestats.Confidence
	columns    map[expr.ColumnID]columnProfile
}

type columnProfile struct {
	// domain is how many values the column could hold. Only conditions on the
	// column itself reduce it; others take a sample of it.
	domain  float64
	guessed bool // Nothing is known, so domain takes every value to be different.

	ranged    bool
	bell      bool // The values crowd the middle of the range, which spans bellDeviations on each side.
	low, high float64

	countedNulls bool
	nulls        float64 // The share of rows that are NULL.
	frequent     []frequency

	matching   float64 // If above zero, how many of the domain's values are left after a join on it.
	sourceRows float64 // Of the table that it came from.
	width      float64 // Bytes outside a vector's slot.

	// Columns of one origin, if it is not zero, have no more than originRows combinations of values.
	origin     expr.ColumnID
	originRows float64
}

// frequency is a value and the share of rows that hold it.
type frequency struct {
	value types.Value
	share float64
}

// rare returns the share of rows that hold neither NULL nor a frequent value.
func (c columnProfile) rare() float64 {
	share := 1 - c.nulls
	for _, f := range c.frequent {
		share -= f.share
	}
	return max(share, 0)
}

// shapeless returns c without what it says of how rows are shared among its values.
func (c columnProfile) shapeless() columnProfile {
	c.frequent, c.nulls, c.countedNulls = nil, 0, false
	return c
}

func clampRows(rows float64) float64 { return min(max(rows, 1), maxRows) }

// newProfile returns a profile with the columns of the inputs, and no more confidence than any.
func newProfile(rows float64, inputs ...profile) profile {
	size := 0
	for _, input := range inputs {
		size += len(input.columns)
	}
	p := profile{rows: clampRows(rows), confidence: tablestats.Exact, columns: make(map[expr.ColumnID]columnProfile, size)}
	for _, input := range inputs {
		maps.Copy(p.columns, input.columns)
		p.doubt(input.confidence)
	}
	return p
}

// doubt lowers the confidence to at most c.
func (p *profile) doubt(c tablestats.Confidence) { p.confidence = min(p.confidence, c) }

// guess returns x, and notes that the profile rests on a guess.
func (p *profile) guess(x float64) float64 {
	p.doubt(tablestats.Low)
	return x
}

// of describes the values of any expression.
func (p *profile) of(e expr.Expr) columnProfile {
	switch e := e.(type) {
	case *expr.Column:
		if c, ok := p.columns[e.ID]; ok {
			return c
		}
		return columnProfile{domain: p.rows, guessed: true, sourceRows: p.rows, width: defaultWidth(e.Of)}
	case *expr.Const:
		return columnProfile{domain: 1, sourceRows: 1}
	case *expr.Cast:
		if e.Type().IsNumeric() && e.Arg.Type().IsNumeric() {
			return p.of(e.Arg)
		}
	}
	c := columnProfile{domain: 1, sourceRows: 1, width: defaultWidth(e.Type())}
	for i, column := range expr.Columns(e) {
		in := p.of(column)
		c.domain, c.sourceRows, c.guessed = max(c.domain, in.domain), max(c.sourceRows, in.sourceRows), true
		if i == 0 {
			c.origin, c.originRows = in.origin, in.originRows
		} else if in.origin != c.origin {
			c.origin = 0
		}
	}
	if e.Type().Kind == types.KindBoolean {
		c.domain, c.guessed = 2, false
	}
	if call, ok := e.(*expr.Call); ok && call.Fn.Name == "%" && e.Type().IsInteger() {
		if divisor, ok := call.Args[1].(*expr.Const); ok && !divisor.Value.Null {
			c.domain = min(c.domain, max(math.Abs(float64(divisor.Value.Int64())), 1))
		}
	}
	return c
}

func defaultWidth(t types.Type) float64 {
	if t.Storage() == types.StoreView {
		return textWidth
	}
	return 0
}

// distinct returns how many different values of e the rows hold.
func (p *profile) distinct(e expr.Expr) float64 {
	c := p.of(e)
	values := min(c.domain, p.rows)
	if c.matching > 0 {
		values = min(values, c.matching)
	}
	if c.origin != 0 {
		values = min(values, c.originRows)
	}
	return values
}

// combinations returns how many groups the keys make of the rows.
func (p *profile) combinations(keys []expr.Expr) float64 {
	all, byOrigin := 1.0, map[expr.ColumnID]float64{}
	for _, key := range keys {
		c, values := p.of(key), p.distinct(key)
		if c.origin != 0 {
			before := max(byOrigin[c.origin], 1)
			byOrigin[c.origin] = max(min(before*values, c.originRows), before)
			values = byOrigin[c.origin] / before
		}
		all = min(all*values, p.rows)
	}
	return all
}

// width returns the bytes of one row of the given columns.
func (p *profile) width(columns []*expr.Column) (bytes float64) {
	for _, c := range columns {
		bytes += float64(c.Of.Width()) + p.of(c).width
	}
	return bytes
}

func isDiscrete(t types.Type) bool { return t.IsInteger() || t.Kind == types.KindDate }

// position places a value on the number line, if it has a finite place there.
func position(v types.Value) (x float64, ok bool) {
	if v.Null {
		return 0, false
	}
	switch v.Type.Storage() {
	case types.StoreInt32, types.StoreInt64:
		x = float64(v.Int64())
	case types.StoreInt128:
		x = types.Load[types.Int128](v.Raw).Float64()
	case types.StoreFloat32:
		x = float64(types.Load[float32](v.Raw))
	case types.StoreFloat64:
		x = types.Load[float64](v.Raw)
	default:
		return 0, false
	}
	return x / math.Pow10(v.Type.Scale), math.Abs(x) < maxRows
}
