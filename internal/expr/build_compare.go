package expr

import (
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// Mirror returns the comparison that gives the same answer with the operands swapped.
func (op CompareOp) Mirror() CompareOp {
	return [...]CompareOp{Eq, Ne, Gt, Ge, Lt, Le, NotDistinct, Distinct}[op]
}

// Negate returns the comparison that gives the opposite answer.
func (op CompareOp) Negate() CompareOp {
	return [...]CompareOp{Ne, Eq, Ge, Gt, Le, Lt, Distinct, NotDistinct}[op]
}

func (op CompareOp) isOrdering() bool { return op >= Lt && op <= Ge }

// NewCompare compares l with r in a type that holds both exactly. A constant goes
// on the right and, where the answer stays the same, takes the other side's type.
func NewCompare(env function.Env, op CompareOp, l, r Expr, pos int) (Expr, error) {
	if isConst(l) && (!isConst(r) || ArgOf(l).Literal && l.Type().Kind == types.KindString) {
		op, l, r = op.Mirror(), r, l
	}
	if c, ok := r.(*Const); ok && !c.Value.Null && !c.Type().Equal(l.Type()) {
		value, err := function.Comparand(env, ArgOf(c), l.Type())
		if err != nil {
			return nil, fault.Locate(err, pos)
		}
		if place, ok := function.Place(value, l.Type()); ok {
			return simplify(compareWithPlace(op, settled(l), place)), nil
		}
		r = &Const{Value: value}
	}
	common, err := function.ComparisonType(env, l.Type(), r.Type(), op.isOrdering())
	if err != nil {
		return nil, fault.Locate(err, pos)
	}
	if l, err = convert(env, l, common, pos); err != nil {
		return nil, err
	}
	if r, err = convert(env, r, common, pos); err != nil {
		return nil, err
	}
	return simplify(&Compare{Op: op, Left: l, Right: r}), nil
}

// compareWithPlace compares e with a constant that may fall between the values of e's type.
func compareWithPlace(op CompareOp, e Expr, place function.Placement) Expr {
	against := func(op CompareOp, v types.Value) Expr { return &Compare{Op: op, Left: e, Right: &Const{Value: v}} }
	switch {
	case place.Exact:
		return against(op, place.Floor)
	case op == NotDistinct || op == Distinct:
		return Bool(op == Distinct)
	case op.isOrdering() && !place.Floor.Null:
		return against(either(op == Lt || op == Le, Le, Gt), place.Floor)
	}
	// The answer is the same for every value, but must still be NULL for NULL.
	return against(either(op == Ne || op == Gt || op == Ge, Le, Gt), place.Max)
}

// NewIn returns arg IN (list). The constants of the list become In tests, and the rest comparisons.
func NewIn(env function.Env, arg Expr, list []Expr, pos int) (Expr, error) {
	var sets []*In
	var others []Expr
	for _, item := range list {
		test, err := NewCompare(env, Eq, arg, item, pos)
		if err != nil {
			return nil, err
		}
		equal, ok := test.(*Compare)
		switch {
		case isNullConst(item) && !isConst(arg):
			sets = addToSets(sets, arg, types.NullOf(arg.Type()))
		case ok && equal.Op == Eq && isConst(equal.Right):
			sets = addToSets(sets, equal.Left, equal.Right.(*Const).Value)
		default:
			others = append(others, test)
		}
	}
	var tests []Expr
	for _, set := range sets {
		first := &Compare{Op: Eq, Left: set.Arg, Right: &Const{Value: set.Values[0]}}
		tests = append(tests, simplify(either[Expr](len(set.Values) == 1, first, set)))
	}
	return NewOr(append(tests, others...)...), nil
}

func addToSets(sets []*In, arg Expr, value types.Value) []*In {
	i := slices.IndexFunc(sets, func(set *In) bool { return Equal(set.Arg, arg) })
	if i < 0 {
		return append(sets, &In{Arg: arg, Values: []types.Value{value}})
	}
	sets[i].Values = append(sets[i].Values, value)
	return sets
}
