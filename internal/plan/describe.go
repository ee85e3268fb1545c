package plan

import (
	"fmt"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
)

var (
	joinNames   = [...]string{"Inner", "Left", "Right", "Full", "Single", "Semi", "Anti", "RightSemi", "RightAnti", "Mark"}
	phaseNames  = [...]string{"Aggregate", "PartialAggregate", "MergeAggregate"}
	routeNames  = [...]string{"to the broker", "to servers", "to every server", "kept in place"}
	setNames    = [...]string{"Union", "Intersect", "Except"}
	windowNames = [...]string{
		"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile",
		"lag", "lead", "first_value", "last_value", "nth_value",
	}
)

func (k JoinKind) String() string { return joinNames[k] }
func (k SetKind) String() string  { return setNames[k] }

// Describe returns a node's name and what it does, as one line of EXPLAIN.
func Describe(n Node) (name, detail string) {
	var d details
	switch n := n.(type) {
	case *Scan:
		name = "Scan"
		d.add("", n.Name)
		d.add("columns: ", list(n.Read, columnName))
		d.add("filter: ", conjunction(n.Filters))
	case *Values:
		name = "Values"
		d.add("rows: ", fmt.Sprint(len(n.Rows)))
	case *Filter:
		name = "Filter"
		d.add("", conjunction(n.Conditions))
	case *Project:
		name = "Project"
		d.add("", list(n.Defines, defineText))
	case *Aggregate:
		name = phaseNames[n.Phase]
		d.add("keys: ", list(n.Keys, defineText))
		d.add("sets: ", list(n.Sets, func(set []int) string {
			return "(" + list(set, func(key int) string { return n.Keys[key].Column.Name }) + ")"
		}))
		d.add("", list(n.Calls, func(c AggregateCall) string {
			return callText(c.Fn.Name, c.Distinct, c.Args, c.OrderBy, c.Filter)
		}))
	case *Sort:
		name = "Sort"
		d.add("", list(n.Keys, sortKeyText))
		d.addIf(n.Limit != NoLimit, "top: ", n.Limit)
	case *Limit:
		name = "Limit"
		d.addIf(n.Count != NoLimit, "", n.Count)
		d.addIf(n.Offset > 0, "offset: ", n.Offset)
	case *Unnest:
		name = "Unnest"
		d.add("", list(n.Arrays, defineText))
	case *Window:
		name = "Window"
		d.add("", list(n.Calls, windowCallText))
		d.add("partition: ", list(n.PartitionBy, expr.String))
		d.add("order: ", list(n.OrderBy, sortKeyText))
		d.addIf(n.TopN > 0, "top: ", n.TopN)
	case *Join:
		name = "Join"
		d.addJoin(n)
	case *SetOp:
		name = n.Kind.String()
		d.addIf(n.All, "", "all")
	case *With:
		name = "With"
		d.add("", n.Shared.Name)
	case *Recursive:
		name = "Recursive"
		d.add("", n.Shared.Name)
		d.addIf(n.All, "", "all")
	case *SharedScan:
		name = "SharedScan"
		d.add("", n.Shared.Name)
		d.add("columns: ", list(n.Output, columnName))
	case *Receive:
		name = "Receive"
		d.add("from stage ", fmt.Sprint(n.From.ID))
		d.add("merge: ", list(n.From.Order, sortKeyText))
	}
	return name, strings.Join(d, "; ")
}

// Describe says where a stage runs and where its rows go.
func (s *Stage) Describe() string {
	where := "the broker"
	if s.OnServers {
		where = "servers"
	}
	d := details{fmt.Sprintf("stage %d on %s, %s", s.ID, where, routeNames[s.Route])}
	d.add("hash: ", list(s.Keys, expr.String))
	return strings.Join(d, "; ")
}

// Format returns the plan under n, a node to a line, with inputs indented.
func Format(n Node) string {
	var text strings.Builder
	var write func(n Node, depth int)
	write = func(n Node, depth int) {
		name, detail := Describe(n)
		text.WriteString(strings.Repeat("  ", depth) + strings.TrimSpace(name+" "+detail) + "\n")
		for _, input := range n.Inputs() {
			write(*input, depth+1)
		}
	}
	write(n, 0)
	return text.String()
}

type details []string

func (d *details) add(label, text string) {
	if text != "" {
		*d = append(*d, label+text)
	}
}

func (d *details) addIf(wanted bool, label string, value any) {
	if wanted {
		d.add(label, fmt.Sprint(value))
	}
}

func (d *details) addJoin(n *Join) {
	if n.Kind == Inner && len(n.On) == 0 && n.AsOf == nil {
		d.add("", "Cross")
	} else {
		d.add("", n.Kind.String())
	}
	d.addIf(n.Lateral, "", "lateral")
	d.add("on: ", conjunction(n.On))
	if n.Test != nil {
		d.add("test: ", expr.String(n.Test))
	}
	if n.AsOf != nil {
		d.add("as of: ", expr.String(n.AsOf))
	}
}

func list[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func conjunction(conditions []expr.Expr) string {
	if len(conditions) == 0 {
		return ""
	}
	if len(conditions) == 1 {
		return expr.String(conditions[0])
	}
	return expr.String(&expr.And{Args: conditions})
}

func columnName(c *expr.Column) string { return c.Name }

func defineText(d Define) string {
	text := expr.String(d.Expr)
	if d.PassesThrough() || d.Column.Name == "" || d.Column.Name == text {
		return text
	}
	return text + " AS " + d.Column.Name
}

func sortKeyText(k SortKey) string {
	text := expr.String(k.Expr)
	if k.Descending {
		text += " DESC"
	}
	switch {
	case k.NullsFirst == k.Descending:
		return text
	case k.NullsFirst:
		return text + " NULLS FIRST"
	}
	return text + " NULLS LAST"
}

func windowCallText(c WindowCall) string {
	if c.Func == Aggregated {
		return callText(c.Aggregate.Name, c.Distinct, c.Args, c.OrderBy, c.Filter)
	}
	return callText(windowNames[c.Func], false, c.Args, nil, nil)
}

func callText(name string, distinct bool, args []expr.Expr, order []SortKey, filter expr.Expr) string {
	text := list(args, expr.String)
	if distinct {
		text = "DISTINCT " + text
	}
	if len(order) > 0 {
		text += " ORDER BY " + list(order, sortKeyText)
	}
	text = name + "(" + text + ")"
	if filter != nil {
		text += " FILTER (" + expr.String(filter) + ")"
	}
	return text
}
