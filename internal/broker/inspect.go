package broker

import (
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
)

var pinotExplain = lazy.Regexp(`^(?i)EXPLAIN\s+(IMPLEMENTATION\s+)?PLAN\b`)

func (s *statement) explain(e *sql.Explain) error {
	if _, describes := e.Statement.(*sql.Describe); describes || queryOf(e) == nil && asUpdate(e.Statement) == nil {
		return fault.At(e.Statement.Pos(), fault.Unsupported, "EXPLAIN is not supported for a statement that runs no query")
	}
	var lines []string
	if e.Analyze {
		tree, err := s.analyze(e.Statement)
		if err != nil {
			return err
		}
		lines = append(result.PlanLines(tree, true), "Total time: "+result.Milliseconds(time.Since(s.result.Started)))
	} else {
		planned, err := s.planOf(e.Statement)
		if err != nil {
			return err
		}
		tree, err := s.server.Explain(planned, s.opts)
		if err != nil {
			return err
		}
		lines = result.PlanLines(tree, false)
	}
	for _, boundary := range s.result.Boundaries {
		lines = append(lines, boundary.String())
	}
	if pinotExplain().MatchString(s.text[e.Pos():]) {
		s.result.SetText([]string{"SQL", "PLAN"}, [][]string{{s.text, "Execution Plan\n" + strings.Join(lines, "\n") + "\n"}})
		return nil
	}
	s.result.SetText([]string{"plan"}, column(lines))
	s.result.Prose = true
	return nil
}

// planOf plans the query that a statement would run.
func (s *statement) planOf(parsed sql.Statement) (_ *plan.Query, err error) {
	if u := asUpdate(parsed); u != nil {
		return s.planChange(u)
	}
	q := queryOf(parsed)
	if summary, ok := parsed.(*sql.Summarize); ok {
		if q, err = s.summaryOf(summary.Query); err != nil {
			return nil, err
		}
	}
	return s.plan(q)
}

// analyze runs a statement to its end, and drops its rows.
func (s *statement) analyze(parsed sql.Statement) (*opstats.Node, error) {
	s.opts.Cursor = false
	if err := s.run(parsed); err != nil {
		return nil, err
	}
	if s.result.Stats == nil {
		return &opstats.Node{Name: "Nothing to do"}, nil
	}
	rows := result.Result{Source: s.result.Source, RowsLimit: s.result.RowsLimit}
	s.result.Source, s.result.RowsLimit = nil, 0
	for rows.Next(s.ctx) != nil {
	}
	return s.result.Stats, rows.Err()
}

func (s *statement) describe(d *sql.Describe) error {
	bound, err := s.bind(d.Query)
	if err != nil {
		return err
	}
	notNull := s.notNullColumns(d.Query)
	rows := make([][]string, len(bound.Output))
	for i, output := range bound.Output {
		if rows[i] = []string{bound.Names[i], output.Of.String(), "YES"}; notNull[bound.Names[i]] {
			rows[i][2] = "NO"
		}
	}
	s.result.SetText([]string{"column_name", "column_type", "null"}, rows)
	return nil
}

// notNullColumns returns the columns that are declared NOT NULL, if q is the whole of one table.
func (s *statement) notNullColumns(q *sql.Query) map[string]bool {
	body, ok := q.Body.(*sql.Select)
	if !ok || len(q.With)+len(body.GroupBy) > 0 || len(body.From) != 1 || len(body.Items) != 1 || body.Items[0].Text != "*" {
		return nil
	}
	from, ok := body.From[0].(*sql.Table)
	if !ok || from.File || len(from.Alias.Columns) > 0 {
		return nil
	}
	notNull := map[string]bool{}
	if table, _ := s.names.sides(from.Name[len(from.Name)-1].Name); table != nil {
		for _, c := range table.Columns {
			notNull[c.Name] = c.NotNull
		}
	}
	return notNull
}

func (s *statement) showTables() error {
	s.result.SetText([]string{"name"}, column(s.names.Names()))
	return nil
}

func column(values []string) [][]string {
	rows := make([][]string, len(values))
	for i := range values {
		rows[i] = values[i : i+1]
	}
	return rows
}
