package broker

import (
	"fmt"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// summaryColumns are the outputs of SUMMARIZE. In each expression, @ stands for the column that a row describes.
var summaryColumns = []struct {
	name, expr string
	suits      func(types.Type) bool // Nil if it suits every type.
}{
	{"min", "min(@)::STRING", nil},
	{"max", "max(@)::STRING", nil},
	{"distinct_count", "count(DISTINCT @)", nil},
	{"avg", "avg(@::DOUBLE)::STRING", types.Type.IsNumeric},
	{"std", "(CASE WHEN bool_and(abs(@::DOUBLE) < 1e140) THEN stddev_samp(@::DOUBLE) FILTER (WHERE abs(@::DOUBLE) < 1e140) END)::STRING", types.Type.IsNumeric},
	{"q25", "quantile_disc(@, [0.25, 0.5, 0.75])[1]::STRING", hasQuartiles},
	{"q50", "quantile_disc(@, [0.25, 0.5, 0.75])[2]::STRING", hasQuartiles},
	{"q75", "quantile_disc(@, [0.25, 0.5, 0.75])[3]::STRING", hasQuartiles},
	{"count", "count(*)", nil},
	{"null_percentage", "(100e0 * (count(*) - count(@)) / nullif(count(*), 0))::DECIMAL(9,2)", nil},
}

func hasQuartiles(t types.Type) bool {
	return t.IsNumeric() || t.Kind == types.KindDate || t.Kind == types.KindTime || t.Kind == types.KindTimestamp
}

// summaryWidth is the most columns that one aggregation summarizes. Each keeps its distinct values apart, which takes memory.
const summaryWidth = 64

func (s *statement) summarize(summary *sql.Summarize) error {
	q, err := s.summaryOf(summary.Query)
	if err != nil {
		return err
	}
	return s.query(q)
}

// summaryOf returns a query that aggregates source, and unnests that one row into a row for each column.
func (s *statement) summaryOf(source *sql.Query) (*sql.Query, error) {
	bound, err := s.bind(source)
	if err != nil {
		return nil, err
	}
	var args []sql.Argument // Names never become text.
	var inputs, parts []string
	for i, output := range bound.Output {
		args = append(args, sql.Argument{Value: types.StringValue(bound.Names[i])}, sql.Argument{Value: types.StringValue(output.Of.String())})
		inputs = append(inputs, fmt.Sprint("c", i))
	}
	for from := 0; from < len(inputs); from += summaryWidth {
		parts = append(parts, summaryText(bound.Output[from:min(from+summaryWidth, len(inputs))], from))
	}
	text := fmt.Sprintf("WITH summarized(%s) AS (SELECT 1) %s", strings.Join(inputs, ", "), strings.Join(parts, " UNION ALL "))
	parsed, err := sql.ParseWith(text, args)
	if err != nil {
		return nil, err
	}
	q := parsed.(*sql.Query)
	q.With[0].Query, q.With[0].Materialized = source, len(parts) > 1
	return q, nil
}

// summaryText returns the SELECT for some columns, of which the first has the given number.
func summaryText(columns []*expr.Column, first int) string {
	var items []string
	add := func(name string, cell func(number int, t types.Type) string) {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = cell(first+i, column.Of)
		}
		items = append(items, fmt.Sprintf("unnest([%s]) AS %q", strings.Join(cells, ", "), name))
	}
	add("column_name", func(number int, _ types.Type) string { return fmt.Sprint("$", 2*number+1) })
	add("column_type", func(number int, _ types.Type) string { return fmt.Sprint("$", 2*number+2) })
	for _, output := range summaryColumns {
		add(output.name, func(number int, t types.Type) string {
			if output.suits != nil && !output.suits(t) {
				return "NULL::STRING"
			}
			return strings.ReplaceAll(output.expr, "@", fmt.Sprint("c", number))
		})
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM summarized"
}
