package bind

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// table is a schema without rows.
type table struct {
	format.Table
	fields []types.Field
}

func (t table) Fields() []types.Field { return t.fields }

// catalog is an in-memory Catalog that remembers the files that it was asked for.
type catalog struct {
	relations map[string]Relation
	opened    []string
}

func (c *catalog) Lookup(name string) (Relation, bool) {
	r, ok := c.relations[fold(name)]
	return r, ok
}

func (c *catalog) Names() []string { return slices.Sorted(maps.Keys(c.relations)) }

func (c *catalog) OpenFiles(reader string, patterns []string, options map[string]types.Value) (format.Table, error) {
	c.opened = append(c.opened, fmt.Sprintf("%q %q %v", reader, patterns, options))
	return c.relations["u"].Table, nil
}

func (c *catalog) addTable(name string, fields ...types.Field) {
	c.relations[fold(name)] = Relation{Name: name, Table: table{fields: fields}}
}

func (c *catalog) addView(name, query string, columns ...string) {
	c.relations[fold(name)] = Relation{Name: name, ViewSQL: query, ViewColumns: columns}
}

func newCatalog() *catalog {
	c := &catalog{relations: map[string]Relation{}}
	col := func(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }
	c.addTable("t", col("k", types.Int), col("a", types.Long), col("Name", types.String))
	c.addTable("u", col("k", types.Long), col("b", types.Double))
	c.addTable("n", col("tags", types.Array(types.String)), col("day", types.Date), col("s", types.Struct(col("p", types.Struct(col("q", types.Int))))))
	c.addView("v", "SELECT k, a + 1 AS next FROM t", "id")
	c.addView("broken", "SELECT k, k, k, k, k, k, k, k, missing FROM t")
	c.addView("loop", "SELECT * FROM loop")
	return c
}

// bindText binds a query, and fails the test if that gives a malformed plan.
func bindText(t *testing.T, cat Catalog, env function.Env, text string) (*plan.Query, error) {
	t.Helper()
	parsed, err := sql.Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	q, err := Query(parsed.(*sql.Query), cat, env)
	if err != nil {
		return nil, err
	}
	if err := plan.Validate(q); err != nil {
		t.Errorf("%.200s: %v\n%s", text, err, plan.Format(q.Root))
	}
	return q, nil
}

func mustBind(t *testing.T, cat Catalog, env function.Env, text string) *plan.Query {
	t.Helper()
	q, err := bindText(t, cat, env, text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return q
}

var joinNames = map[plan.JoinKind]string{
	plan.Inner: "Inner", plan.Left: "Left", plan.Right: "Right", plan.Full: "Full", plan.Single: "Single", plan.Semi: "Semi", plan.Anti: "Anti", plan.Mark: "Mark",
}

// shape writes a plan's nodes, leaving out projections.
func shape(n plan.Node) string {
	name := reflect.TypeOf(n).Elem().Name()
	switch n := n.(type) {
	case *plan.Project:
		return shape(n.Input)
	case *plan.Scan:
		return n.Name
	case *plan.Join:
		if name = joinNames[n.Kind]; n.Lateral {
			name += "Lateral"
		}
		if n.AsOf != nil {
			name += "[" + expr.String(n.AsOf) + "]"
		}
	case *plan.Aggregate:
		name = fmt.Sprintf("Aggregate[%d keys, %d calls]", len(n.Keys), len(n.Calls))
		if n.Sets != nil {
			name += fmt.Sprint(n.Sets)
		}
	case *plan.Window:
		name += fmt.Sprintf("[%d]", len(n.Calls))
	}
	if inputs := mapped(n.Inputs(), func(in *plan.Node) string { return shape(*in) }); inputs != nil {
		name += "(" + strings.Join(inputs, ", ") + ")"
	}
	return name
}

func schema(q *plan.Query) string {
	return strings.Join(mapped(upTo(len(q.Names)), func(i int) string { return q.Names[i] + " " + q.Output[i].Of.String() }), ", ")
}
