package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func must(e Expr, err error) Expr {
	if err != nil {
		panic(err)
	}
	return e
}

func call(name string, args ...Expr) Expr { return must(NewCall(function.Env{}, name, args, nil, 7)) }
func compare(l Expr, op CompareOp, r Expr) Expr {
	return must(NewCompare(function.Env{}, op, l, r, 7))
}
func cast(e Expr, to types.Type) Expr { return must(NewCast(function.Env{}, e, to, false, 7)) }
func text(s string) Expr              { return &Const{Value: types.StringValue(s), Literal: true} }
func number(n int32) Expr             { return &Const{Value: Int(n).Value, Literal: true} }

func valuesOf(t types.Type, texts ...string) (values []types.Value) {
	for _, s := range texts {
		values = append(values, cast(text(s), t).(*Const).Value)
	}
	return append(values, types.NullOf(t))
}

// domains holds the values of the generated columns. Each ends with NULL.
var domains = [][]types.Value{
	valuesOf(types.Int, "0", "1", "-1", "2", "3", "7", "-20", "100"),
	valuesOf(types.Int, "0", "5", "2147483647", "-2147483648"),
	valuesOf(types.Long, "0", "1", "-3", "7", "4294967296", "-9223372036854775808", "9223372036854775807"),
	valuesOf(types.Decimal(15, 2), "0", "0.05", "1", "-2.5", "99999.99"),
	valuesOf(types.Decimal(30, 3), "0", "1", "-2.5", "100000000000000000000.001"),
	valuesOf(types.Double, "0", "-0", "1", "2.5", "-7", "nan", "inf"),
	valuesOf(types.String, "", "1", "7", "a", "a string that is not inline", "a string that is not inline!"),
	valuesOf(types.BigDecimal, "0", "1.0", "1", "-2.5"),
	valuesOf(types.Boolean, "true", "false"),
}

// generator makes random expressions, and batches of every form for them.
type generator struct {
	*rand.Rand
	columns []*Column
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	for i, domain := range domains {
		g.columns = append(g.columns, &Column{ID: ColumnID(i + 1), Of: domain[0].Type})
	}
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// leaf returns a column or a constant from one of the first domains.
func (g *generator) leaf(kinds int) Expr {
	if i := g.IntN(kinds); g.IntN(3) > 0 {
		return g.columns[i]
	}
	return &Const{Value: pick(g, domains[g.IntN(kinds)]...)}
}

func (g *generator) number(depth int) Expr {
	const numericDomains = 6
	if depth == 0 {
		return g.leaf(pick(g, 1, numericDomains))
	}
	a, b := g.number(g.IntN(depth)), g.number(g.IntN(depth))
	switch g.IntN(6) {
	case 0:
		whens := []When{{g.condition(depth - 1), a}, {g.condition(0), g.number(0)}}
		if subject := g.number(depth - 1); g.IntN(2) == 0 {
			whens[0].If, whens[1].If = compare(subject, Eq, number(0)), compare(subject, Gt, number(1))
		}
		return must(NewCase(function.Env{}, whens[:1+g.IntN(2)], b, 7))
	case 1:
		return call(pick(g, "coalesce", "greatest"), a, b, g.number(0))
	case 2:
		return must(NewCast(function.Env{}, pick(g, a, g.leaf(len(domains))), pick(g, domains[:numericDomains]...)[0].Type, g.IntN(2) == 0, 7))
	case 3:
		return call(pick(g, "abs", "-", "round"), a)
	}
	return call(pick(g, "+", "-", "*", "/", "%", "nullif"), a, b)
}

func (g *generator) condition(depth int) Expr {
	op, i := CompareOp(g.IntN(8)), g.IntN(len(domains))
	constant := func() Expr { return &Const{Value: pick(g, domains[i]...)} }
	switch kind := g.IntN(4 + 4*min(depth, 1)); kind {
	case 0:
		return pick[Expr](g, &Compare{op, g.columns[i], constant()}, &Compare{op, constant(), g.columns[i]})
	case 1:
		return compare(g.number(depth), op, g.number(depth))
	case 2:
		list := make([]Expr, 1+g.IntN(8))
		for j := range list {
			list[j] = constant()
		}
		return must(NewIn(function.Env{}, g.columns[i], list, 7))
	case 3:
		return pick[Expr](g, g.columns[len(domains)-1], &IsNull{g.number(depth), g.IntN(2) == 0})
	case 4:
		return &Not{g.condition(depth - 1)}
	default:
		return pick(g, NewAnd, NewOr)(g.condition(depth-1), g.condition(depth-1), g.condition(0))
	}
}

func flatOf(values []types.Value) *vector.Vector {
	v := vector.New(values[0].Type, nil)
	v.Reset(len(values))
	for i, value := range values {
		v.SetValue(i, value)
	}
	return v
}

func (g *generator) batch(rows int) *vector.Batch {
	b := &vector.Batch{Rows: rows}
	for _, domain := range domains {
		entries := flatOf(domain[:len(domain)-g.IntN(2)])
		v, used := vector.New(entries.Type(), nil), pick(g, 2, entries.Len(), entries.Len())
		codes := v.SetDictionary(entries, rows)
		for i := range codes {
			codes[i] = uint32(g.IntN(used))
		}
		switch g.IntN(6) {
		case 0:
			v.SetConstant(pick(g, domain...), rows)
		case 1, 2:
			v = v.Flat()
		case 3, 4:
			entries.Freeze()
		}
		b.Cols = append(b.Cols, v)
	}
	return b
}

// reference evaluates e for one row, with the logic spelled out. Only functions of constants go through a Program.
func reference(e Expr, b *vector.Batch, row int) (types.Value, error) {
	switch e := e.(type) {
	case *Column:
		return b.Cols[e.ID-1].Value(row), nil
	case *Case:
		for _, w := range e.Whens {
			if v, err := reference(w.If, b, row); err != nil {
				return v, err
			} else if v.Bool() {
				return reference(w.Then, b, row)
			}
		}
		return reference(e.Else, b, row)
	}
	_, isAnd := e.(*And)
	_, isOr := e.(*Or)
	_, isCoalesce := e.(*Coalesce)
	var args []Expr
	for _, child := range Children(e) {
		v, err := reference(child, b, row)
		if err != nil || !v.Null && (isCoalesce || (isAnd || isOr) && v.Bool() == isOr) {
			return v, err
		}
		args = append(args, &Const{Value: v})
	}
	return referenceOf(e, args)
}

func referenceOf(e Expr, args []Expr) (types.Value, error) {
	hasNull, arg := slices.ContainsFunc(args, isNullConst), func(i int) types.Value { return args[i].(*Const).Value }
	truth := func(b, null bool) (types.Value, error) {
		return either(null, types.NullOf(types.Boolean), types.BoolValue(b)), nil
	}
	switch e := e.(type) {
	case *And:
		return truth(true, hasNull)
	case *Or:
		return truth(false, hasNull)
	case *Compare:
		order := int(bit(arg(0).Null != arg(1).Null))
		if !hasNull {
			order = types.Compare(arg(0), arg(1))
		}
		return truth([]bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0, order == 0, order != 0}[e.Op], hasNull && e.Op < NotDistinct)
	case *In:
		found := !hasNull && slices.ContainsFunc(e.Values, func(v types.Value) bool { return !v.Null && types.Compare(v, arg(0)) == 0 })
		return truth(found, hasNull || !found && slices.ContainsFunc(e.Values, func(v types.Value) bool { return v.Null }))
	}
	return Eval(WithChildren(e, args))
}

func TestProgramAgreesWithRows(t *testing.T) {
	const seeds = 1500
	compared := 0
	for seed := range uint64(seeds) {
		g := newGenerator(seed)
		e := pick(g, g.number, g.condition, g.condition)(1 + g.IntN(3))
		program, predicate := NewProgram([]Expr{e}, g.columns, nil), NewPredicate([]Expr{e}, g.columns, nil)
		for _, rows := range []int{70, 1, 0, 20} {
			if b := g.batch(rows); checkBatch(t, e, b, program, predicate) {
				compared++
			}
			if g.IntN(4) == 0 {
				program.Release()
				predicate.Release()
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d: %s", seed, String(e))
		}
	}
	if compared < 3*seeds {
		t.Errorf("only %d batches had answers", compared)
	}
}

// checkBatch reports whether every row had an answer.
func checkBatch(t *testing.T, e Expr, b *vector.Batch, program *Program, predicate *Predicate) bool {
	out, err := program.Eval(b)
	var passing []uint32
	for row := range b.Rows {
		want, wantErr := reference(e, b, row)
		if wantErr != nil {
			if !CanFail(e) {
				t.Errorf("CanFail is false, but: %v", wantErr)
			}
			return false // A Program may spare a row an error, as by trying the safe operand of AND first.
		}
		if err != nil {
			continue
		}
		got := out.Cols[0].Value(row)
		if got.Null != want.Null || !got.Null && types.Compare(got, want) != 0 {
			t.Errorf("row %d is %s, want %s", row, got, want)
		}
		if got.Null && slices.Max(append([]byte{0}, out.Cols[0].Raw(row)...)) != 0 {
			t.Errorf("row %d is NULL, but not zero", row)
		}
		if want.Type.Kind == types.KindBoolean && want.Bool() {
			passing = append(passing, uint32(row))
		}
	}
	if err != nil || out.Cols[0].Len() != b.Rows {
		t.Errorf("no row fails, but the batch does: %v", err)
	}
	if e.Type().Kind == types.KindBoolean {
		if sel, err := predicate.Select(b); err != nil || !slices.Equal(sel, passing) {
			t.Errorf("Select = %v, %v; want %v", sel, err, passing)
		}
	}
	return true
}

func TestConstantsTakeTheColumnsType(t *testing.T) {
	day, n, price := &Column{1, "day", types.Date}, &Column{2, "n", types.Int}, &Column{3, "price", types.Decimal(15, 2)}
	for want, e := range map[string]Expr{
		"day <= DATE '2020-01-01'": compare(day, Lt, text("2020-01-01 10:00")),
		"day < DATE '2020-01-01'":  compare(cast(text("2020-01-01"), types.Timestamp), Gt, day),
		"n = 5":                    compare(n, Eq, Long(5)),
		"n > -2":                   compare(n, Ge, cast(text("-1.5"), types.Decimal(2, 1))),
		"n <= 2147483647":          compare(n, Lt, Long(math.MaxInt64)),
		"n > 2147483647":           compare(n, Eq, text("0.5")),
		"price < 24.00":            compare(price, Lt, number(24)),
		"price IN (1.00, 2.50)":    must(NewIn(function.Env{}, price, []Expr{number(1), text("2.5")}, 0)),
	} {
		if got := String(e); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if Fold(e) != e {
			t.Errorf("Fold changed %s", want)
		}
	}
}

func TestErrorsPointAtTheirNode(t *testing.T) {
	n := &Column{1, "n", types.Int}
	b := &vector.Batch{Rows: 2, Cols: []*vector.Vector{flatOf(valuesOf(types.Int, "1", "0")[:2])}}
	risky := compare(call("//", number(1), n), Eq, number(1))
	if _, err := NewProgram([]Expr{risky}, []*Column{n}, nil).Eval(b); fault.PosOf(err) != 7 || fault.CodeOf(err) != fault.Runtime {
		t.Errorf("got %v at %d", err, fault.PosOf(err))
	}
	// However costly the guard, what can fail stays behind it.
	guarded := NewPredicate([]Expr{compare(call("sqrt", call("sqrt", n)), Gt, number(0)), risky}, []*Column{n}, nil)
	for range 2 * reorderEvery {
		if sel, err := guarded.Select(b); err != nil || !slices.Equal(sel, []uint32{0}) {
			t.Fatalf("Select = %v, %v", sel, err)
		}
	}
}

func TestWorkIsShared(t *testing.T) {
	s, rows := &Column{1, "s", types.String}, 0
	counted := &function.Bound{Name: "counted", Args: []types.Type{types.String}, Result: types.Int, New: func() function.Kernel {
		return func(out *vector.Vector, _ []*vector.Vector) error {
			rows += out.Len()
			clear(out.Data())
			return nil
		}
	}}
	entries, coded := flatOf(valuesOf(types.String, "a", "b")), vector.New(types.String, nil)
	entries.Freeze()
	clear(coded.SetDictionary(entries, 100))
	p := NewProgram([]Expr{&Call{Fn: counted, Args: []Expr{s}}, &Call{Fn: counted, Args: []Expr{s}}, call("random"), call("random")}, []*Column{s}, nil)
	for i, want := range []int{2, 2, 102} {
		out, err := p.Eval(&vector.Batch{Rows: 100, Cols: []*vector.Vector{either(i < 2, coded, coded.Flat())}})
		if err != nil || rows != want {
			t.Fatalf("after batch %d the kernel saw %d rows, want %d (%v)", i, rows, want, err)
		}
		if _, results := out.Cols[0].Codes(); i < 2 && results.ID() == 0 {
			t.Error("the result's entries are not frozen")
		}
		if slices.Equal(out.Cols[2].Data(), out.Cols[3].Data()) {
			t.Error("two calls of random() agree")
		}
	}
}

func TestNoAllocationPerBatch(t *testing.T) {
	g := newGenerator(1)
	n, price, s, b := g.columns[0], g.columns[3], g.columns[6], g.batch(500)
	low := NewOr(compare(price, Lt, n), must(NewIn(function.Env{}, s, []Expr{text("a"), text("7")}, 0)))
	choice := must(NewCase(function.Env{}, []When{{low, call("*", price, call("-", number(1), price))}}, call("coalesce", n, price), 0))
	program := NewProgram([]Expr{choice, cast(n, types.String), call("%", number(5), call("nullif", n, number(0)))}, g.columns, nil)
	predicate := NewPredicate([]Expr{compare(n, Gt, number(0)), low}, g.columns, nil)
	if allocations := testing.AllocsPerRun(5, func() {
		_, evalErr := program.Eval(b)
		if _, err := predicate.Select(b); err != nil || evalErr != nil {
			t.Fatal(evalErr, err)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for each batch", allocations)
	}
}
