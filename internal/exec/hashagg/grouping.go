package hashagg

import (
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
)

// grouping is the plan of one level of GROUP BY. It is immutable once compiled.
type grouping struct {
	keys   []types.Type
	layout *rows.Layout // Of a group: its key and all states.
	calls  []result
	lanes  []*lane // The first is lane stateLane.
}

// stateLane is the lane whose rows are whole groups, to be merged.
const stateLane = 0

// result is where the value of one call comes from.
type result struct {
	fn     *aggregate.Bound
	offset int // Of a Folder's state.
}

// lane is one kind of row that a grouping takes: keys, with the payload that some of its calls need.
type lane struct {
	layout  *rows.Layout
	columns []int // The payload, as columns of the batches that feed the lane.
	uses    []use
	singles int // Uses that have a single.

	// A gathering lane's rows are not folded, but kept, and sorted by group and then by order.
	gathers    bool
	order      []runs.Key
	filter     int
	dropsNulls bool
}

// use is a call that a lane serves. Its arguments and filter are places in the payload.
type use struct {
	call   int
	args   []int
	filter int
	single aggregate.SingleFolder // Its Folder, if that is one and it has no filter.
}

// feed is a lane with the source of its batches.
type feed struct {
	grouping *grouping
	lane     int
	keys     []int // Columns of the source.
	filter   int   // Only rows where this column is true are fed.
}

// distinct is the grouping that removes duplicates for the calls that share a DISTINCT.
// Its output is the main keys, then the columns on, then the columns carried.
type distinct struct {
	on, carried []int
	input       feed
	outputs     []feed
}

// program is a compiled Aggregate.
type program struct {
	main      *grouping
	inputs    []feed // From the operator's input.
	distincts []*distinct
}

// place returns where column is in *columns, adding it if need be.
func place(columns *[]int, column int) int {
	if column == NoFilter {
		return NoFilter
	}
	if !slices.Contains(*columns, column) {
		*columns = append(*columns, column)
	}
	return slices.Index(*columns, column)
}

func newGrouping(keys []types.Type, calls []Call) *grouping {
	g := &grouping{keys: keys}
	var state []types.Type
	offset := rows.NewAlignedLayout(keys, []types.Type{types.Long}).StateOffset
	for _, call := range calls {
		g.calls = append(g.calls, result{call.Fn, offset})
		if call.Fn.Folder != nil {
			for _, field := range call.Fn.Folder.State() {
				state, offset = append(state, field), offset+field.Width()
			}
		}
	}
	g.layout = rows.NewAlignedLayout(keys, state)
	g.lanes = []*lane{{layout: g.layout, columns: exec.FirstColumns(len(g.layout.Types))[len(keys):]}}
	return g
}

// addLanes adds the lanes through which one source serves the calls that are
// not nil, and returns their feeds. The first folds, and makes every row's group.
func (g *grouping) addLanes(source []types.Type, keys []int, calls []*Call) []feed {
	lanes := []*lane{{filter: NoFilter}}
	for c, call := range calls {
		if call == nil {
			continue
		}
		l, filter := lanes[0], call.Filter
		if gatherer := call.Fn.Gatherer; gatherer != nil {
			l, filter = gatherLane(&lanes, call, !gatherer.KeepsNulls), NoFilter
		}
		u := use{call: c}
		for _, arg := range call.Args {
			u.args = append(u.args, place(&l.columns, arg))
		}
		u.filter = place(&l.columns, filter)
		if single, ok := call.Fn.Folder.(aggregate.SingleFolder); ok && filter == NoFilter {
			u.single = single
			l.singles++
		}
		l.uses = append(l.uses, u)
	}
	var feeds []feed
	for _, l := range lanes {
		for k := range l.order {
			l.order[k].Column = place(&l.columns, l.order[k].Column)
		}
		l.layout = rows.NewLayout(g.keys, exec.Pick(source, l.columns), nil)
		feeds = append(feeds, feed{g, len(g.lanes), keys, l.filter})
		g.lanes = append(g.lanes, l)
	}
	return feeds
}

// gatherLane returns a lane that has the rows of call in its order, so that p50 and p99 sort once.
func gatherLane(lanes *[]*lane, call *Call, dropsNulls bool) *lane {
	for _, l := range *lanes {
		if l.gathers && l.columns[0] == call.Args[0] && l.filter == call.Filter &&
			l.dropsNulls == dropsNulls && slices.Equal(l.order, call.Order) {
			return l
		}
	}
	l := &lane{gathers: true, columns: []int{call.Args[0]}, order: slices.Clone(call.Order), filter: call.Filter, dropsNulls: dropsNulls}
	*lanes = append(*lanes, l)
	return l
}

func compile(a *Aggregate) (*program, error) {
	p := &program{main: newGrouping(exec.Pick(a.Types, a.Keys), a.Calls)}
	if a.Mode.readsStates() {
		p.inputs = []feed{{p.main, stateLane, a.Keys, NoFilter}}
		return p, nil
	}
	plain, done := make([]*Call, len(a.Calls)), make([]bool, len(a.Calls))
	groupsAreMade := false
	for c := range a.Calls {
		switch call := &a.Calls[c]; {
		case call.DistinctOn == nil:
			plain[c] = call
		case !done[c]:
			d, err := p.compileDistinct(a, call, done)
			if err != nil {
				return nil, err
			}
			p.distincts, p.inputs = append(p.distincts, d), append(p.inputs, d.input)
			groupsAreMade = groupsAreMade || call.Filter == NoFilter && !call.Unnests
		}
	}
	if !groupsAreMade || slices.ContainsFunc(plain, func(call *Call) bool { return call != nil }) {
		p.inputs = append(p.inputs, p.main.addLanes(a.Types, a.Keys, plain)...)
	}
	return p, nil
}

// compileDistinct plans the DISTINCT of first, for all calls that share it, and marks those done.
func (p *program) compileDistinct(a *Aggregate, first *Call, done []bool) (*distinct, error) {
	d := &distinct{on: first.DistinctOn}
	output := func(column int) int {
		if at := slices.Index(d.on, column); at >= 0 {
			return len(a.Keys) + at
		}
		return len(a.Keys) + len(d.on) + place(&d.carried, column)
	}
	calls := make([]*Call, len(a.Calls))
	for c, call := range a.Calls {
		if call.DistinctOn == nil || !slices.Equal(call.DistinctOn, d.on) || call.Filter != first.Filter {
			continue
		}
		done[c], calls[c] = true, &Call{Fn: call.Fn, Filter: NoFilter}
		for _, arg := range call.Args {
			calls[c].Args = append(calls[c].Args, output(arg))
		}
		for _, key := range call.Order {
			key.Column = output(key.Column)
			calls[c].Order = append(calls[c].Order, key)
		}
	}

	carriers, carry := make([]Call, len(d.carried)), make([]*Call, len(d.carried))
	for i, column := range d.carried {
		fn, err := AnyValue(a.Types[column])
		if err != nil {
			return nil, err
		}
		carriers[i] = Call{Fn: fn, Args: []int{column}, Filter: NoFilter}
		carry[i] = &carriers[i]
	}
	keys := slices.Concat(a.Keys, d.on)
	d.input = newGrouping(exec.Pick(a.Types, keys), carriers).addLanes(a.Types, keys, carry)[0]
	d.input.filter = first.Filter
	d.outputs = p.main.addLanes(exec.Pick(a.Types, slices.Concat(keys, d.carried)), exec.FirstColumns(len(a.Keys)), calls)
	return d, nil
}

// AnyValue returns the aggregate that carries a value of type t along with its key form.
func AnyValue(t types.Type) (*aggregate.Bound, error) {
	return aggregate.Bind(function.Env{}, "any_value", []function.Arg{{Type: t}}, false)
}

// outputTypes returns the keys' types, then those of the states or of the results.
func (g *grouping) outputTypes(states bool) []types.Type {
	if states {
		return g.layout.Types
	}
	output := slices.Clone(g.keys)
	for _, call := range g.calls {
		output = append(output, call.fn.Result)
	}
	return output
}

func (g *grouping) gatherLanes() (n int) {
	for _, l := range g.lanes {
		if l.gathers {
			n++
		}
	}
	return n
}
