package querygen

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Row holds values that are each nil, a bool, a Number, a float64, a string,
// a []any (an array) or a map[string]any (a struct). Dates, timestamps and
// bytes are strings, as the broker's response spells them.
type Row []any

// A Number is an integer or a decimal. Equal numbers are equal values, whatever their scales.
type Number struct {
	text    string
	nearest float64
}

// ParseNumber reads decimal digits with an optional sign and point.
func ParseNumber(text string) (Number, error) {
	nearest, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "-.0123456789") != "" {
		return Number{}, fmt.Errorf("%q is not an exact number", text)
	}
	if nearest == 0 {
		return Number{text: "0"}, nil
	}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return Number{text, nearest}, nil
}

func (n Number) String() string { return n.text }

// tolerance is both relative and, near zero, absolute.
const tolerance = 1e-9

// Close reports whether two floating-point results differ only by rounding. NaN equals NaN.
func Close(a, b float64) bool {
	if a == b || math.IsNaN(a) && math.IsNaN(b) {
		return true
	}
	difference := math.Abs(a - b)
	return !math.IsInf(difference, 0) && difference <= tolerance*max(1, math.Abs(a), math.Abs(b))
}

// Equal reports whether two rows are the same, up to rounding in floating-point values.
func (r Row) Equal(other Row) bool { return slices.EqualFunc(r, other, equalValues) }

func equalValues(a, b any) bool {
	_, aRounded := a.(float64)
	_, bRounded := b.(float64)
	if aRounded || bRounded {
		x, xNumeric := nearest(a)
		y, yNumeric := nearest(b)
		return xNumeric && yNumeric && Close(x, y)
	}
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equalValues)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equalValues)
	default:
		return a == b
	}
}

func nearest(value any) (float64, bool) {
	if n, ok := value.(Number); ok {
		return n.nearest, true
	}
	f, ok := value.(float64)
	return f, ok
}

func (r Row) String() string { return formatValue([]any(r)) }

func formatValue(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return strconv.Quote(value)
	case []any:
		for _, element := range value {
			parts = append(parts, formatValue(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, name+": "+formatValue(value[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

// Compare returns an error that shows how two answers differ, or nil if they
// agree: as sequences if ordered is set, else as multisets. It changes neither.
func Compare(got, want []Row, ordered bool) error {
	if slices.EqualFunc(got, want, Row.Equal) {
		return nil
	}
	extra, missing := unmatched(got, want)
	if len(extra)+len(missing) > 0 {
		return fmt.Errorf("got %d rows, want %d%s%s", len(got), len(want), showRows("unexpected", extra), showRows("missing", missing))
	}
	for i := range got {
		if ordered && !got[i].Equal(want[i]) {
			return fmt.Errorf("the right rows in the wrong order: row %d is %.500s, want %.500s", i+1, got[i], want[i])
		}
	}
	return nil
}

func showRows(label string, rows []Row) string {
	const shown = 3
	var text strings.Builder
	for _, row := range rows[:min(len(rows), shown)] {
		fmt.Fprintf(&text, "\n  %s: %.500s", label, row)
	}
	if len(rows) > shown {
		fmt.Fprintf(&text, "\n  %s: %d more", label, len(rows)-shown)
	}
	return text.String()
}

// unmatched returns the rows of each side that have no partner on the other.
// Rows can match only if they agree outside the columns that hold rounded values.
func unmatched(got, want []Row) (extra, missing []Row) {
	rounded := map[int]bool{}
	for _, row := range slices.Concat(got, want) {
		for column, value := range row {
			if holdsFloat(value) {
				rounded[column] = true
			}
		}
	}
	exactPart := func(row Row) string {
		var text strings.Builder
		for column, value := range row {
			if !rounded[column] {
				text.WriteString(formatValue(value) + ",")
			}
		}
		return text.String()
	}
	// With both sides sorted, a row's partner is nearly always the first candidate.
	candidates := map[string][]Row{}
	for _, row := range sortedByNumbers(want) {
		key := exactPart(row)
		candidates[key] = append(candidates[key], row)
	}
	for _, row := range sortedByNumbers(got) {
		key := exactPart(row)
		rows := candidates[key]
		i := slices.IndexFunc(rows, row.Equal)
		if i < 0 {
			extra = append(extra, row)
			continue
		}
		copy(rows[1:i+1], rows[:i])
		candidates[key] = rows[1:]
	}
	for _, key := range slices.Sorted(maps.Keys(candidates)) {
		missing = append(missing, candidates[key]...)
	}
	return extra, missing
}

func holdsFloat(value any) bool {
	switch value := value.(type) {
	case float64:
		return true
	case []any:
		return slices.ContainsFunc(value, holdsFloat)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsFloat)
	default:
		return false
	}
}

func sortedByNumbers(rows []Row) []Row {
	return slices.SortedFunc(slices.Values(rows), func(a, b Row) int {
		return slices.CompareFunc(a, b, func(a, b any) int {
			x, _ := nearest(a)
			y, _ := nearest(b)
			return cmp.Compare(x, y)
		})
	})
}
