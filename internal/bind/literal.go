package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// maxPinotDoubleDigits is the most digits of a fraction that Pinot reads as a DOUBLE.
const maxPinotDoubleDigits = 30

func (f *frame) literal(e *sql.Literal) types.Value {
	switch e.Kind {
	case sql.NullLit:
		return types.NullOf(types.Null)
	case sql.BoolLit:
		return types.BoolValue(e.Value == "true")
	case sql.StringLit:
		return types.StringValue(e.Value)
	case sql.BytesLit:
		return types.Value{Type: types.Bytes, Raw: []byte(e.Value)}
	case sql.FloatLit:
		return f.double(e)
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(e.Value, "-"), ".")
	digits := min(len(whole), max(1, len(strings.TrimLeft(whole, "0")))) + len(fraction)
	t := types.Decimal(digits, len(fraction))
	if e.Kind == sql.IntLit {
		if n, err := strconv.ParseInt(e.Value, 10, 64); err == nil && n == int64(int32(n)) {
			return types.FixedValue(types.Int, int32(n))
		} else if err == nil {
			return types.FixedValue(types.Long, n)
		}
		t = types.Decimal(types.MaxPrecision, 0)
	}
	switch {
	case f.env.Pinot && e.Kind == sql.DecimalLit && digits <= maxPinotDoubleDigits:
		return f.double(e)
	case digits <= types.MaxPrecision:
	case f.env.Pinot:
		t = types.BigDecimal
	case digits == types.MaxPrecision+1 && strings.Trim(whole, "0") == "":
		t.Precision--
	default:
		return f.double(e)
	}
	return f.convert(types.StringValue(e.Value), t, e.Pos())
}

func (f *frame) double(e *sql.Literal) types.Value {
	x, err := strconv.ParseFloat(e.Value, 64)
	if err != nil {
		f.invalid(e.Pos(), "the number is too large for a DOUBLE")
	}
	return types.FixedValue(types.Double, x)
}

func (f *frame) interval(e *sql.Interval) expr.Expr {
	pos := e.Pos()
	parse := func(s string) expr.Expr { return f.cast(text(s), types.Interval, pos) }
	lit, isLiteral := e.Value.(*sql.Literal)
	switch {
	case e.ToUnit != "" && isLiteral && lit.Kind == sql.StringLit:
		return parse(f.spellInterval(e, lit.Value))
	case e.ToUnit != "":
		f.invalid(pos, "an interval from %s to %s needs a string", e.Unit, e.ToUnit)
	case isLiteral && (lit.Kind == sql.StringLit || lit.Kind == sql.IntLit || lit.Kind == sql.DecimalLit):
		return parse(strings.TrimSpace(lit.Value + " " + e.Unit))
	}
	count := f.expr(e.Value)
	if !count.Type().IsNumeric() {
		count = f.cast(count, types.Long, pos)
	}
	return f.call("*", pos, parse("1 "+e.Unit), count)
}

var intervalUnits = []string{"year", "month", "day", "hour", "minute", "second"}

// spellInterval gives each number of '1 02:30' DAY TO MINUTE its unit.
func (f *frame) spellInterval(e *sql.Interval, value string) string {
	value = strings.TrimSpace(value)
	sign := ""
	if rest, negative := strings.CutPrefix(value, "-"); negative {
		sign, value = "-", rest
	}
	numbers := strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == ':' || r == '-' })
	from, to := slices.Index(intervalUnits, e.Unit), slices.Index(intervalUnits, e.ToUnit)
	if from < 0 || to <= from || len(numbers) != to-from+1 {
		f.invalid(e.Pos(), "%q is not an interval from %s to %s", sign+value, e.Unit, e.ToUnit)
	}
	for i, n := range numbers {
		numbers[i] = sign + n + " " + intervalUnits[from+i]
	}
	return strings.Join(numbers, " ")
}

// Type resolves a type's name.
func Type(t *sql.TypeName) (_ types.Type, err error) {
	defer catch(&err)
	return newStatement(noCatalog{}, function.Env{}).typeOf(t), nil
}

func (f *frame) typeOf(t *sql.TypeName) types.Type {
	elems := mapped(t.Elems, f.typeOf)
	switch {
	case t.Name == "ARRAY" && len(elems) == 1:
		return types.Array(elems[0])
	case t.Name == "MAP" && len(elems) == 2:
		return types.Map(elems[0], elems[1])
	case t.Name == "STRUCT" && len(elems) > 0:
		fields, seen := make([]types.Field, len(elems)), map[string]bool{}
		for i, name := range t.Fields {
			if seen[fold(name.Name)] {
				f.invalid(name.Pos, "the STRUCT has two fields called %q", name.Name)
			}
			fields[i], seen[fold(name.Name)] = types.Field{Name: name.Name, Type: elems[i]}, true
		}
		return types.Struct(fields...)
	}
	scalar, err := function.ParseTypeName(t.Name, t.Params)
	f.check(t.Pos(), err)
	return scalar
}
