package rpc

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"sync"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/types"
)

// protocol rises whenever processes that differ in it could give a wrong answer together, although their
// plans have the same fields: with a change to pages, to the hash of a shuffle, or to an aggregate's state.
const protocol = 1

// task is what all of a query's servers are told alike.
type task struct {
	Stages                 []*plan.Stage
	LastColumn             expr.ColumnID
	Env                    function.Env
	Options                session.Options
	ServerBytes, SentBytes int64
	PageBytes              int64
}

// Plan is the servers' stages, encoded.
type Plan struct {
	Scans   []*plan.Scan // Each server is told its own table for each.
	encoded []byte
}

// EncodePlan encodes the servers' share of a query.
func EncodePlan(share *plan.Share, opts session.Options) (p *Plan, err error) {
	defer recoverCodec(&err)
	e := &encoder{seen: map[any]int{}}
	e.value(reflect.ValueOf(task{share.Stages, share.Query.IDs.Last(), share.Query.Env, opts, share.ServerBytes, share.SentBytes, share.PageBytes}))
	return &Plan{Scans: e.scans, encoded: e.out}, nil
}

// decode returns a task, and its scans, which have no tables yet.
func decode(encoded []byte) (t task, scans []*plan.Scan, err error) {
	defer recoverCodec(&err)
	d := &decoder{in: encoded}
	d.value(reflect.ValueOf(&t).Elem())
	return t, d.scans, nil
}

func recoverCodec(err *error) {
	if cause := recover(); cause != nil {
		*err = fault.New(fault.Internal, "cannot pass the plan to a server: %v", cause)
	}
}

// variants are the types that an interface in a plan may hold.
var variants = []reflect.Type{
	reflect.TypeFor[*plan.Scan](), reflect.TypeFor[*plan.Receive](), reflect.TypeFor[*plan.Values](), reflect.TypeFor[*plan.Filter](),
	reflect.TypeFor[*plan.Project](), reflect.TypeFor[*plan.Aggregate](), reflect.TypeFor[*plan.Sort](), reflect.TypeFor[*plan.Limit](),
	reflect.TypeFor[*plan.Unnest](), reflect.TypeFor[*plan.Window](), reflect.TypeFor[*plan.Join](), reflect.TypeFor[*plan.SetOp](),

	reflect.TypeFor[*expr.Column](), reflect.TypeFor[*expr.Const](), reflect.TypeFor[*expr.Call](), reflect.TypeFor[*expr.Cast](),
	reflect.TypeFor[*expr.Compare](), reflect.TypeFor[*expr.And](), reflect.TypeFor[*expr.Or](), reflect.TypeFor[*expr.Not](),
	reflect.TypeFor[*expr.IsNull](), reflect.TypeFor[*expr.In](), reflect.TypeFor[*expr.Case](), reflect.TypeFor[*expr.Coalesce](),
}

// binding stands for a function or an aggregate, which the server binds again.
type binding struct {
	Origin  function.Origin
	Ordered bool
	Name    string
	Result  types.Type
}

// standIn returns what is written in place of the thing that p points at.
func (e *encoder) standIn(p reflect.Value) reflect.Value {
	switch p := p.Interface().(type) {
	case *function.Bound:
		return reflect.ValueOf(binding{Origin: p.Origin, Name: p.Name, Result: p.Result})
	case *aggregate.Bound:
		return reflect.ValueOf(binding{p.Origin, p.Ordered, p.Name, p.Result})
	case *plan.Scan:
		e.scans = append(e.scans, p)
		return reflect.ValueOf(plan.Scan{Name: p.Name, Fields: p.Fields, Read: p.Read, Filters: p.Filters, Output: p.Output})
	case *plan.Stage:
		if !p.OnServers {
			return reflect.ValueOf(plan.Stage{ID: p.ID, Output: p.Output, Route: p.Route, Kept: p.Kept})
		}
	}
	return p.Elem()
}

// fill undoes standIn.
func (d *decoder) fill(p reflect.Value) {
	var b binding
	check := func(name string, result types.Type) {
		if name != b.Name || !result.Equal(b.Result) {
			panic(fmt.Sprintf("%s means %s here", b.Name, name))
		}
	}
	switch to := p.Interface().(type) {
	case *function.Bound:
		d.value(reflect.ValueOf(&b).Elem())
		*to = *must(function.Rebind(b.Origin, b.Result))
		check(to.Name, to.Result)
	case *aggregate.Bound:
		d.value(reflect.ValueOf(&b).Elem())
		*to = *must(aggregate.Bind(b.Origin.Env, b.Origin.Name, b.Origin.Args, b.Ordered))
		check(to.Name, to.Result)
	case *plan.Scan:
		d.scans = append(d.scans, to)
		d.value(p.Elem())
	default:
		d.value(p.Elem())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// version tells apart releases that would misread each other's plans.
var version = sync.OnceValue(func() uint64 {
	sum, seen := fnv.New64a(), map[reflect.Type]bool{}
	var describe func(t reflect.Type)
	describe = func(t reflect.Type) {
		if fmt.Fprint(sum, t, t.Kind()); seen[t] {
			return
		}
		switch seen[t] = true; t.Kind() {
		case reflect.Pointer, reflect.Slice:
			describe(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				fmt.Fprint(sum, field.Name)
				describe(field.Type)
			}
		}
	}
	for _, t := range append([]reflect.Type{reflect.TypeFor[task]()}, variants...) {
		describe(t)
	}
	return sum.Sum64() + protocol
})
