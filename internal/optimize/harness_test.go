package optimize

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// table has estimates, and perhaps rows for the interpreter, but cannot be scanned.
type table struct {
	format.Table
	fields    []types.Field
	count     int64
	estimates []format.Estimate
	rows      [][]types.Value
	stats     tablestats.Table // Nil for a file.
}

func (t *table) Fields() []types.Field              { return t.fields }
func (t *table) Rows() int64                        { return t.count }
func (t *table) Estimate(field int) format.Estimate { return t.estimates[field] }

// newTable takes columns as "name TYPE", where a LONG may be followed by its largest value.
func newTable(count int64, columns ...string) *table {
	t := &table{count: count}
	kinds := map[string]types.Type{
		"INT": types.Int, "LONG": types.Long, "STRING": types.String, "DATE": types.Date, "LONG[]": types.Array(types.Long),
	}
	for _, column := range columns {
		words := strings.Fields(column)
		var estimate format.Estimate
		var largest int64
		if _, err := fmt.Sscan(words[len(words)-1], &largest); err == nil {
			estimate.Min, estimate.Max = new(types.FixedValue(types.Long, int64(1))), new(types.FixedValue(types.Long, largest))
		}
		t.fields, t.estimates = append(t.fields, types.Field{Name: words[0], Type: kinds[words[1]]}), append(t.estimates, estimate)
	}
	return t
}

type catalog map[string]format.Table

func (c catalog) Lookup(name string) (bind.Relation, bool) {
	t, ok := c[name].(*table)
	if !ok {
		return bind.Relation{}, false
	}
	return bind.Relation{Name: name, Table: t, Stats: t.stats}, true
}

func (c catalog) Names() []string { return slices.Sorted(maps.Keys(c)) }

func (catalog) OpenFiles(string, []string, map[string]types.Value) (format.Table, error) {
	return nil, errors.New("no files here")
}

func bindText(c bind.Catalog, text string) (*plan.Query, error) {
	parsed, err := sql.Parse(text)
	if err != nil {
		return nil, err
	}
	return bind.Query(parsed.(*sql.Query), c, function.Env{})
}

// optimizeChecked validates the plan after every pass, and that the executor could run the last.
func optimizeChecked(q *plan.Query) (*Estimates, error) {
	check := func(pass string) error {
		if err := plan.Validate(q); err != nil {
			return fmt.Errorf("after %q: %w\n%s", pass, err, plan.Format(q.Root))
		}
		return nil
	}
	if err := check("bind"); err != nil {
		return nil, err
	}
	estimates, err := run(q, check)
	if err == nil && anyNode(q.Root, func(n plan.Node) bool {
		j, isJoin := n.(*plan.Join)
		s, isSet := n.(*plan.SetOp)
		return isJoin && j.Lateral || isSet && (s.Kind != plan.Union || !s.All)
	}) {
		return nil, fmt.Errorf("the executor cannot run\n%s", plan.Format(q.Root))
	}
	return estimates, err
}
