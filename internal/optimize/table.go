package optimize

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// unknownTableRows is the least that is guessed of a table whose size nobody knows. It is also
	// taken to be as large as any other in the query, as it costs more to think a table too small.
	unknownTableRows = 1e6

	sparseKeyFactor = 8 // How far an integer key's range may overstate its number of values.
)

// tables is what is known of the tables that a query scans.
type tables struct {
	profiles map[*plan.Scan]profile
	largest  float64
	inRange  map[timeRange]tablestats.Stat[int64]

	// keyDomains holds the fewest rows of any table with a column of a given range.
	// Columns of the very same range are taken to hold the same keys, however sparse.
	keyDomains map[[2]float64]float64
}

type timeRange struct {
	table string
	tablestats.Range
}

func newTables(root plan.Node) *tables {
	t := &tables{
		profiles: map[*plan.Scan]profile{}, largest: unknownTableRows,
		inRange: map[timeRange]tablestats.Stat[int64]{}, keyDomains: map[[2]float64]float64{},
	}
	var scans []*plan.Scan
	plan.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			rows, _ := sizeOfTable(scan).Get()
			scans, t.largest = append(scans, scan), max(t.largest, float64(rows))
		}
	})
	for _, scan := range scans {
		t.profiles[scan] = t.describe(scan)
		for _, c := range t.profiles[scan].columns {
			span := [2]float64{c.low, c.high}
			if known := t.keyDomains[span]; c.ranged && (known == 0 || c.sourceRows < known) {
				t.keyDomains[span] = c.sourceRows
			}
		}
	}
	return t
}

// sizeOfTable takes a stored table's rows from its statistics alone, and a file's from the file.
func sizeOfTable(scan *plan.Scan) tablestats.Stat[int64] {
	if scan.Stats != nil {
		return scan.Stats.Summary().Rows
	}
	if rows := scan.Table.Rows(); rows > 0 { // Zero may only mean that nobody counted.
		return estimated(rows)
	}
	return tablestats.Stat[int64]{}
}

func estimated[T any](value T) tablestats.Stat[T] {
	return tablestats.Stat[T]{Value: value, Confidence: tablestats.Estimated}
}

// columnOfTable is sizeOfTable for a field.
func columnOfTable(scan *plan.Scan, field int) (c tablestats.Column) {
	if scan.Stats != nil {
		return scan.Stats.Column(field)
	}
	e := scan.Table.Estimate(field)
	if e.Min != nil && e.Max != nil {
		c.Min, c.Max = estimated(*e.Min), estimated(*e.Max)
	}
	if e.NoNulls {
		c.Nulls = estimated[int64](0)
	}
	if e.Distinct > 0 {
		c.Distinct = estimated(e.Distinct)
	}
	if e.Width > 0 {
		c.Width = estimated(float64(e.Width))
	}
	return c
}

func (t *tables) describe(scan *plan.Scan) profile {
	size := sizeOfTable(scan)
	rows, sized := size.Get()
	p := newProfile(float64(rows))
	if p.confidence, p.empty = size.Confidence, size.Confidence == tablestats.Exact && rows == 0; !sized {
		p.rows, p.confidence = t.largest, tablestats.Low
	}
	for i, column := range scan.Read {
		c := p.of(column)
		c.origin = scan.Read[0].ID
		c.learn(columnOfTable(scan, scan.Fields[i]), column.Of, sized)
		p.columns[column.ID] = c
	}
	return p
}

// learn takes in the statistics that may be trusted. Counts of rows mean nothing unless the table is sized.
func (c *columnProfile) learn(known tablestats.Column, t types.Type, sized bool) {
	if width, ok := known.Width.Get(); ok && c.width > 0 {
		c.width = max(width, 1)
	}
	least, hasLeast := known.Min.Get()
	if most, ok := known.Max.Get(); ok && hasLeast {
		low, lowOK := position(least)
		high, highOK := position(most)
		c.low, c.high, c.ranged = low, high, lowOK && highOK && low <= high
	}
	if c.ranged && isDiscrete(t) {
		c.domain, c.guessed = min(c.high-c.low+1, c.domain), false
	} else if t.Kind == types.KindBoolean {
		c.domain, c.guessed = 2, false
	}
	if distinct, ok := known.Distinct.Get(); ok {
		// A count that is as near to the most possible as a sketch can tell is taken to be that.
		const sketchError = 0.1
		if known.Distinct.Confidence == tablestats.Exact || float64(distinct) < c.domain*(1-sketchError) {
			c.domain = min(max(float64(distinct), 1), c.domain)
		}
		c.guessed = false
	}
	if !sized {
		return
	}
	if nulls, ok := known.Nulls.Get(); ok {
		c.nulls, c.countedNulls = min(float64(nulls)/c.sourceRows, 1), true
	}
	frequent, _ := known.Frequent.Get()
	for _, f := range frequent {
		c.frequent = append(c.frequent, frequency{f.Value, min(float64(f.Rows)/c.sourceRows, c.rare())})
	}
}

// scanned returns the profile of the rows of scan that pass its filters and the given ones.
func (t *tables) scanned(scan *plan.Scan, conditions []expr.Expr) profile {
	whole, ok := t.profiles[scan]
	if !ok {
		whole = t.describe(scan)
	}
	conditions = slices.Concat(scan.Filters, conditions)
	p := newProfile(whole.rows, whole)
	p.empty = whole.empty
	for id, c := range p.columns {
		if fewest := t.keyDomains[[2]float64{c.low, c.high}]; c.ranged && fewest > 0 && fewest*sparseKeyFactor >= c.domain {
			c.domain = min(c.domain, fewest)
			p.columns[id] = c
		}
	}
	if rows, tests, others := t.during(scan, conditions); tests != nil {
		least := whole.rows / whole.of(subjectOf(tests[0])).domain
		p.restrict(tests)
		p.rows, conditions = min(max(rows, least), whole.rows), others
	}
	p.rows = clampRows(p.rows * p.restrict(conditions))
	for id, c := range p.columns {
		c.originRows = p.rows
		p.columns[id] = c
	}
	return p
}

// during returns the rows that pass those of the conditions which bound the table's time column, if they
// are known. Segments have ranges of their own, so this holds where rows are not spread evenly over time.
func (t *tables) during(scan *plan.Scan, conditions []expr.Expr) (_ float64, tests, others []expr.Expr) {
	if scan.Stats == nil || len(conditions) == 0 {
		return 0, nil, nil
	}
	field, instant, ok := scan.Stats.TimeField()
	at := slices.Index(scan.Fields, field)
	if !ok || at < 0 {
		return 0, nil, nil
	}
	key := timeRange{scan.Name, tablestats.Range{First: math.MinInt64, Last: math.MaxInt64}}
	for _, c := range conditions {
		if cmp, ok := withoutOrNull(c, scan.Read[at]).(*expr.Compare); ok && isColumn(cmp.Left, scan.Read[at]) && narrowTo(&key.Range, cmp, instant) {
			tests = append(tests, cmp)
		} else {
			others = append(others, c)
		}
	}
	if _, asked := t.inRange[key]; !asked && tests != nil {
		t.inRange[key] = scan.Stats.RowsIn(key.Range)
	}
	rows, ok := t.inRange[key].Get()
	if !ok {
		return 0, nil, nil
	}
	return float64(rows), tests, others
}

// withoutOrNull returns x if c is "x OR column IS NULL", as on each side of a hybrid table, and otherwise c.
func withoutOrNull(c expr.Expr, column *expr.Column) expr.Expr {
	if or, ok := c.(*expr.Or); ok && len(or.Args) == 2 && expr.Equal(or.Args[1], &expr.IsNull{Arg: column}) {
		return or.Args[0]
	}
	return c
}

// narrowTo narrows r to the instants that pass cmp, and reports whether it could.
func narrowTo(r *tablestats.Range, cmp *expr.Compare, instant func(types.Value) (int64, bool)) bool {
	bound, ok := cmp.Right.(*expr.Const)
	if !ok || bound.Value.Null {
		return false
	}
	switch millis, ok := instant(bound.Value); {
	case !ok || millis == math.MinInt64 || millis == math.MaxInt64:
		return false
	case cmp.Op == expr.Lt:
		r.Last = min(r.Last, millis-1)
	case cmp.Op == expr.Le:
		r.Last = min(r.Last, millis)
	case cmp.Op == expr.Gt:
		r.First = max(r.First, millis+1)
	case cmp.Op == expr.Ge:
		r.First = max(r.First, millis)
	default:
		return false
	}
	return true
}
