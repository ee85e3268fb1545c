package querygen

import (
	"fmt"
	"strings"
)

// A kind is a family of SQL types that mix without rounding.
type kind int

const (
	intKind kind = iota
	bigintKind
	doubleKind
	decimalKind // Scale 2.
	wideKind    // Scale 4, and too large for 64 bits.
	boolKind
	stringKind
	blobKind
	dateKind
	timestampKind
	arrayKind
	structKind
	listKind // An aggregate's array of any kind; only ever an output.
)

var kinds = [...]struct {
	typeName string
	feature  Feature
	// limit is the greatest bound that arithmetic may produce. For doubles it
	// keeps sums exact, and for narrow decimals within 18 digits.
	limit float64
	// literals are also the most common values of columns, so that comparisons match.
	literals []string
}{
	intKind:     {"INTEGER", "", 2e9, []string{"0", "1", "2", "3", "5", "-1", "-4", "7"}},
	bigintKind:  {"BIGINT", "", 9e18, []string{"0", "1", "2", "-3", "5", "7"}},
	doubleKind:  {"DOUBLE", Doubles, 1e9, []string{"0", "1", "-1.5", "0.25", "2", "5.75"}},
	decimalKind: {"DECIMAL(9, 2)", Decimals, 1e13, []string{"0.00", "1.00", "-0.01", "2.50", "-1.50", "3.33"}},
	wideKind:    {"DECIMAL(28, 4)", Decimals, 1e30, []string{"0.0000", "1.0000", "-0.0001", "2.5000"}},
	boolKind:    {"BOOLEAN", "", 0, []string{"TRUE", "FALSE"}},
	stringKind: {"VARCHAR", "", 0, []string{
		"''", "'a'", "'A'", "'ab'", "'b'", "' a '", "'it''s'", "'é'", "'日本'", "'null'", "'twelve bytes'", "'twelve bytes+'",
	}},
	blobKind: {"BLOB", Blobs, 0, []string{"''", "'a'", "'ab'", `'a\x00'`, `'\xFF\x00'`, "'more than twelve bytes'"}},
	dateKind: {"DATE", Dates, 0, []string{"'1969-12-31'", "'1970-01-01'", "'2000-02-29'", "'2024-02-29'", "'2024-03-01'"}},
	timestampKind: {"TIMESTAMP", Timestamps, 0, []string{
		"'1969-12-31 23:59:59.5'", "'1970-01-01 00:00:00'", "'2024-02-29 12:30:00'", "'2024-02-29 12:30:00.000001'",
	}},
	arrayKind: {"INTEGER[]", Arrays, 0, []string{"[]", "[1]", "[1, 2]", "[2, 1]", "[1, NULL]", "[NULL]", "[1, 2, 3]", "[0]"}},
	structKind: {"STRUCT(x INTEGER, y VARCHAR)", Structs, 0, []string{
		"{'x': 1, 'y': 'a'}", "{'x': 1, 'y': 'b'}", "{'x': 2, 'y': ''}", "{'x': NULL, 'y': 'a'}", "{'x': 1, 'y': NULL}",
		"{'x': NULL, 'y': NULL}", "{'x': 0, 'y': 'more than twelve bytes'}",
	}},
	listKind: {feature: Arrays},
}

// literalBound exceeds the magnitude of every numeric literal, element and field.
const literalBound = 10

func (k kind) numeric() bool { return k <= wideKind }
func (k kind) integer() bool { return k <= bigintKind }
func (k kind) scalar() bool  { return k < arrayKind }

// typed gives the text of a literal the kind's type.
func (k kind) typed(literal string) string {
	switch {
	case literal != "NULL" && (k == boolKind || k == stringKind):
		return literal
	case literal != "NULL" && k == intKind && len(literal) < 4:
		return parenthesizeNegative(literal)
	case literal != "NULL" && (k == dateKind || k == timestampKind):
		return kinds[k].typeName + " " + literal
	}
	return fmt.Sprintf("CAST(%s AS %s)", literal, kinds[k].typeName)
}

func parenthesizeNegative(number string) string {
	if strings.HasPrefix(number, "-") {
		return "(" + number + ")"
	}
	return number
}

// An expr is the text of an expression and what is known of its values.
type expr struct {
	sql     string
	kind    kind
	bound   float64 // No finite value has a greater magnitude.
	special bool    // It may be NaN or infinite.
	rounded bool    // Engines may differ in its last digits.
}

// with returns an expression like e, with other text.
func (e expr) with(format string, args ...any) expr {
	e.sql = fmt.Sprintf(format, args...)
	return e
}

// or returns e, widened to cover the values of other too.
func (e expr) or(other expr) expr {
	e.bound = max(e.bound, other.bound)
	e.special = e.special || other.special
	return e
}

// String returns the text, so that an expr may be given to a format.
func (e expr) String() string { return e.sql }

func newExpr(k kind, bound float64, format string, args ...any) expr {
	return expr{kind: k, bound: bound}.with(format, args...)
}

func boolExpr(format string, args ...any) expr { return newExpr(boolKind, 0, format, args...) }

func roundedExpr(format string, args ...any) expr {
	return expr{kind: doubleKind, rounded: true}.with(format, args...)
}

// reusable reports whether e may be an operand, a key or a derived table's column.
func (e expr) reusable() bool { return !e.rounded && e.kind != listKind }

func list(exprs []expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = e.sql
	}
	return strings.Join(texts, ", ")
}

func filter(exprs []expr, keep func(expr) bool) []expr {
	var kept []expr
	for _, e := range exprs {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func isInteger(e expr) bool { return e.kind.integer() }

func ofKind(k kind) func(expr) bool {
	return func(e expr) bool { return e.kind == k }
}

// finiteUpTo accepts numbers that are always finite and within the bound.
func finiteUpTo(bound float64) func(expr) bool {
	return func(e expr) bool { return e.kind.numeric() && !e.special && e.bound <= bound }
}
