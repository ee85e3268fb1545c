package broker

import (
	"fmt"
	"strings"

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

// summarize runs one aggregation over the query, and unnests its one row into a row for each column.
func (s *statement) summarize(summary *sql.Summarize) error {
	bound, err := s.bind(summary.Query)
	if err != nil {
		return err
	}
	var args []sql.Argument
	var inputs, names, typeNames []string
	for i, output := range bound.Output {
		args = append(args, sql.Argument{Value: types.StringValue(bound.Names[i])}, sql.Argument{Value: types.StringValue(output.Of.String())})
		inputs = append(inputs, fmt.Sprintf("c%d", i))
		names, typeNames = append(names, fmt.Sprintf("$%d", 2*i+1)), append(typeNames, fmt.Sprintf("$%d", 2*i+2))
	}
	unnest := func(name string, cells []string) string {
		return fmt.Sprintf("unnest([%s]) AS %q", strings.Join(cells, ", "), name)
	}
	items := []string{unnest("column_name", names), unnest("column_type", typeNames)}
	for _, column := range summaryColumns {
		cells := make([]string, len(inputs))
		for i, input := range inputs {
			if cells[i] = "NULL::STRING"; column.suits == nil || column.suits(bound.Output[i].Of) {
				cells[i] = strings.ReplaceAll(column.expr, "@", input)
			}
		}
		items = append(items, unnest(column.name, cells))
	}
	parsed, err := sql.ParseWith(fmt.Sprintf("SELECT %s FROM (SELECT 1) summarized(%s)", strings.Join(items, ", "), strings.Join(inputs, ", ")), args)
	if err != nil {
		return err
	}
	q := parsed.(*sql.Query)
	q.Body.(*sql.Select).From[0].(*sql.Derived).Query = summary.Query
	return s.query(q)
}
