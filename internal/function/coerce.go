package function

import (
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

// What implicit conversions cost, beside widenings (see targetCost).
const (
	impossible   = -1
	costWildcard = 5    // So that an exact signature beats ANY or T.
	costLiteral  = 400  // A text literal read as another type.
	costLenient  = 1000 // What only the pinot dialect allows.
)

// The digits that integers need as decimals.
const (
	intDigits  = 10
	longDigits = 19
)

// targetCost ranks the types that a value may widen to.
func targetCost(to types.Kind) int {
	switch to {
	case types.KindLong:
		return 101
	case types.KindInt:
		return 102
	case types.KindDouble:
		return 104
	case types.KindDecimal:
		return 105
	case types.KindBigDecimal:
		return 106
	case types.KindString:
		return 108
	}
	return 110
}

func isTextLiteral(arg Arg) bool { return arg.Literal && arg.Type.Kind == types.KindString }

func isIntegerLiteral(arg Arg) bool {
	return arg.Literal && arg.Type.IsInteger() && arg.Const != nil && !arg.Const.Null
}

// CanCoerce reports whether arg converts to the type to without a CAST.
func CanCoerce(env Env, arg Arg, to types.Type) bool {
	return conversionCost(env, arg, to) != impossible
}

func conversionCost(env Env, arg Arg, to types.Type) int {
	from := arg.Type
	switch {
	case from.Equal(to):
		return 0
	case from.Kind == types.KindNull:
		return targetCost(to.Kind) - 100
	case from.IsNested() && from.Kind == to.Kind:
		return nestedCost(env, from, to)
	case widens(from.Kind, to.Kind):
		return targetCost(to.Kind)
	case isIntegerLiteral(arg) && to.Kind == types.KindInt && arg.Const.Int64() == int64(int32(arg.Const.Int64())):
		return targetCost(to.Kind)
	case isTextLiteral(arg) && isExact(to) && !spellsExactly(arg.Const, to):
		return impossible
	case isTextLiteral(arg) && to.Kind != types.KindNull:
		if to.Kind == types.KindDouble || to.Kind == types.KindTimestamp {
			return costLiteral // These lose the least of what the text may hold.
		}
		return costLiteral + targetCost(to.Kind) - 100
	case env.Pinot && lenient(from, to):
		if from.Kind == types.KindString && to.Kind != types.KindDouble {
			return 2*costLenient + targetCost(to.Kind)
		}
		return costLenient + targetCost(to.Kind)
	}
	return impossible
}

// spellsExactly reports whether text is a number that the exact type t holds without rounding.
func spellsExactly(text *types.Value, t types.Type) bool {
	if text == nil || text.Null {
		return true
	}
	x, exact, ok := types.ParseDecimalExact(text.Raw, types.MaxPrecision, t.Scale)
	return ok && exact && holdsExact(t, x)
}

// nestedCost lets a STRUCT gain fields unasked, but never lose one.
func nestedCost(env Env, from, to types.Type) int {
	sources := fieldSources(from, to)
	highest, kept := 1, 0
	for i, source := range sources {
		if source < 0 {
			continue
		}
		cost := conversionCost(env, Arg{Type: from.Item(source)}, to.Item(i))
		if cost == impossible {
			return impossible
		}
		highest, kept = max(highest, cost), kept+1
	}
	if sources == nil || kept < len(from.Fields) {
		return impossible
	}
	return highest
}

// fieldSources returns, for each field of to, the field of from that fills it, or -1: by name
// if they share a name, and otherwise by position. It returns nil if neither will do.
func fieldSources(from, to types.Type) []int {
	byName, byPosition := make([]int, len(to.Fields)), make([]int, len(to.Fields))
	for i, field := range to.Fields {
		byPosition[i] = i
		byName[i] = fieldNamed(from, field.Name)
	}
	switch {
	case len(byName) > 0 && slices.Max(byName) >= 0:
		return byName
	case len(from.Fields) == len(to.Fields):
		return byPosition
	}
	return nil
}

// numericRank orders the numbers so that each widens to those after it.
var numericRank = [types.KindMap + 1]int{
	types.KindInt: 1, types.KindLong: 2, types.KindDecimal: 3, types.KindBigDecimal: 4, types.KindFloat: 5, types.KindDouble: 6,
}

func widens(from, to types.Kind) bool {
	switch from {
	case types.KindDate:
		return to == types.KindTimestamp
	case types.KindJSON:
		return to == types.KindString
	case types.KindString:
		return to == types.KindJSON
	}
	return numericRank[from] > 0 && numericRank[from] <= numericRank[to]
}

// lenient reports whether the pinot dialect converts from to to unasked.
func lenient(from, to types.Type) bool {
	switch {
	case from.IsNested() || to.IsNested() || to.Kind == types.KindNull:
		return false
	case from.Kind == types.KindString:
		return to.Kind != types.KindDecimal
	case to.Kind == types.KindString:
		return true
	case from.Kind == types.KindTimestamp:
		return to.Kind == types.KindLong || to.Kind == types.KindDouble
	case to.Kind == types.KindTimestamp:
		return from.IsInteger()
	case from.Kind == types.KindBoolean:
		return to.IsNumeric()
	}
	return from.IsNumeric() && (to.IsInteger() || to.Kind == types.KindBoolean)
}

// asDecimal returns the narrowest DECIMAL that holds every value of arg.
func asDecimal(arg Arg) types.Type {
	switch {
	case arg.Type.Kind == types.KindDecimal:
		return arg.Type
	case isIntegerLiteral(arg):
		digits := 1
		for !types.Widen(arg.Const.Int64()).FitsPrecision(digits) {
			digits++
		}
		return types.Decimal(digits, 0)
	case arg.Type.Kind == types.KindLong:
		return types.Decimal(longDigits, 0)
	case arg.Type.Kind == types.KindString:
		return defaultDecimal
	}
	return types.Decimal(intDigits, 0)
}

// defaultDecimal is what DECIMAL means without a precision.
var defaultDecimal = types.Decimal(18, 3)

// Common returns the type that CASE, COALESCE, UNION, VALUES and IN bring args to.
func Common(env Env, args []Arg) (types.Type, error) {
	common, hasText := types.Null, false
	for _, arg := range args {
		if isTextLiteral(arg) {
			hasText = true
			continue
		}
		t, ok := commonOfTwo(env, common, arg.Type)
		if !ok {
			return t, fault.New(fault.Validation, "%s and %s have no common type; add a CAST", common, arg.Type)
		}
		common = t
	}
	if hasText && (common.Kind == types.KindNull || env.Pinot && common.IsNumeric()) {
		return types.String, nil
	}
	return common, nil
}

func commonOfTwo(env Env, a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindNull:
		return b, true
	case a.Equal(b):
		return a, true
	case a.IsNested() && a.Kind == b.Kind:
		return commonNested(env, a, b)
	case b.Kind == types.KindDecimal && (a.IsInteger() || a.Kind == types.KindDecimal):
		return commonDecimal(asDecimal(Arg{Type: a}), b), true
	case widens(b.Kind, a.Kind):
		return a, true
	case widens(a.Kind, b.Kind), a.Kind == types.KindBoolean && b.IsNumeric():
		return b, true
	case !env.Pinot || b.IsNested():
		return types.Null, false
	case a.Kind == types.KindString || b.Kind == types.KindString:
		return types.String, true
	}
	return b, a.IsInteger() && b.Kind == types.KindTimestamp
}

// commonDecimal keeps every fractional digit. Where 38 digits are then too few
// for a value, its cast fails; nothing is rounded.
func commonDecimal(a, b types.Type) types.Type {
	scale := max(a.Scale, b.Scale)
	return types.Decimal(min(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, types.MaxPrecision), scale)
}

// commonNested gives a STRUCT every named field of either, and pairs other fields by position.
func commonNested(env Env, a, b types.Type) (types.Type, bool) {
	byName := hasFieldNames(a) && hasFieldNames(b)
	if !byName && len(a.Fields) != len(b.Fields) {
		return types.Null, false
	}
	common := types.Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
	for i, field := range b.Fields {
		if byName {
			if i = fieldNamed(a, field.Name); i < 0 {
				common.Fields = append(common.Fields, field)
				continue
			}
		}
		t, ok := commonOfTwo(env, a.Item(i), field.Type)
		if !ok {
			return types.Null, false
		}
		if common.Fields[i].Type = t; common.Fields[i].Name == "" {
			common.Fields[i].Name = field.Name
		}
	}
	return common, true
}

func hasFieldNames(t types.Type) bool {
	return t.Kind == types.KindStruct && len(t.Fields) > 0 && t.Fields[0].Name != ""
}
