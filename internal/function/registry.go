package function

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
)

// Dialect says whose function a row describes. It matters only where names clash.
type Dialect uint8

// The dialects.
const (
	Shared   Dialect = iota
	Standard         // Hidden from the pinot dialect by a Pinot row of that name.
	Pinot            // Hidden from the standard dialect by any other row of that name.
)

// Def is a row of the registry. Rows that share a name pool their overloads.
type Def struct {
	Name      string
	Aliases   []string
	Dialect   Dialect
	Category  string // The manual's heading; register fills it in.
	Help      string // One line.
	Overloads []Overload
}

// Overload is one signature of a function, with its implementation.
type Overload struct {
	Signature string // See signature for the grammar.

	nulls    NullMode
	canFail  bool
	volatile bool
	finish   binder
}

// binder completes b, whose name, flags and types are filled in from the
// overload. It sets b.New, and may change anything else.
type binder func(env Env, args []Arg, b *Bound) error

// errNoMatch is what a binder returns to pass the call on to the next cheapest overload.
var errNoMatch = errors.New("the overload does not fit")

// on declares a Strict overload that cannot fail, with a kernel that keeps no state.
func on(signature string, kernel Kernel) Overload {
	return onNew(signature, func() Kernel { return kernel })
}

// onNew is on for a kernel that keeps buffers, and so is made for each worker.
func onNew(signature string, newKernel func() Kernel) Overload {
	return onBind(signature, func(_ Env, _ []Arg, b *Bound) error {
		b.New = newKernel
		return nil
	})
}

// onBind is on for an overload that depends on its arguments' types or constant values.
func onBind(signature string, finish binder) Overload {
	return Overload{Signature: signature, finish: finish}
}

func (o Overload) failing() Overload   { o.canFail = true; return o }
func (o Overload) total() Overload     { o.nulls = StrictTotal; return o }
func (o Overload) seesNulls() Overload { o.nulls = SeesNulls; return o }
func (o Overload) varying() Overload   { o.volatile = true; return o }

// use makes kernel, which keeps no state, the implementation of b. It returns
// nil, so that a binder may end with it.
func (b *Bound) use(kernel Kernel) error {
	b.New = func() Kernel { return kernel }
	return nil
}

type table struct {
	category string
	rows     func() []Def
}

var tables []table

// register adds rows under a heading, as in var _ = register("Text", textFunctions).
// They are not built until a function is first looked up.
func register(category string, rows func() []Def) struct{} {
	tables = append(tables, table{category, rows})
	return struct{}{}
}

type registry struct {
	rows   []Def
	byName map[string][]*Def
}

var index = sync.OnceValue(func() *registry {
	r := &registry{byName: make(map[string][]*Def, 1024)}
	for _, t := range tables {
		for _, def := range t.rows() {
			def.Category = t.category
			r.rows = append(r.rows, def)
		}
	}
	for i := range r.rows {
		def := &r.rows[i]
		r.add(def.Name, def)
		for _, alias := range def.Aliases {
			r.add(alias, def)
		}
	}
	return r
})

func (r *registry) add(name string, def *Def) {
	if key := FoldName(name); !slices.Contains(r.byName[key], def) {
		r.byName[key] = append(r.byName[key], def)
	}
}

// FoldName returns what all spellings of a function's name have in common.
func FoldName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// lookup returns the rows that a name means in env's dialect, in tiers: the
// dialect's own, and then the shared ones. The other dialect's serve only if
// there are neither.
func lookup(env Env, name string) [][]*Def {
	var rows [3][]*Def
	for _, def := range index().byName[FoldName(name)] {
		rows[def.Dialect] = append(rows[def.Dialect], def)
	}
	own, other := rows[Standard], rows[Pinot]
	if env.Pinot {
		own, other = other, own
	}
	switch {
	case len(own)+len(rows[Shared]) > 0:
		return [][]*Def{own, rows[Shared]}
	case len(other) > 0:
		return [][]*Def{other}
	}
	return nil
}

// Exists reports whether name is a scalar function or an operator.
func Exists(env Env, name string) bool { return lookup(env, name) != nil }

// Names returns the names and aliases of all functions, sorted, without the operators.
func Names(Env) []string {
	var names []string
	for _, def := range index().rows {
		names = append(append(names, def.Name), def.Aliases...)
	}
	names = slices.DeleteFunc(names, IsOperator)
	slices.Sort(names)
	return slices.Compact(names)
}

// IsOperator reports whether name is a symbol, such as "+".
func IsOperator(name string) bool { return name != "" && strings.Contains("+-*/%^|&<>~@!=", name[:1]) }

// All returns every row, by category and then by name, for the manual.
func All() []Def {
	rows := slices.Clone(index().rows)
	slices.SortStableFunc(rows, func(a, b Def) int {
		return cmp.Or(cmp.Compare(a.Category, b.Category), cmp.Compare(FoldName(a.Name), FoldName(b.Name)))
	})
	return rows
}

// Bind resolves a call to the overload whose implicit conversions cost least.
// Among equals, the one declared first wins.
func Bind(env Env, name string, args []Arg) (*Bound, error) {
	tiers := lookup(env, name)
	if tiers == nil {
		return nil, fault.New(fault.Validation, "unknown function %q%s", name, fault.DidYouMean(name, Names(env)))
	}
	for _, rows := range tiers {
		for _, c := range candidates(env, rows, args) {
			if err := c.finish(env, args, c.bound); err == nil {
				c.bound.Origin = Origin{Env: env, Name: name, Args: args}
				return c.bound, nil
			} else if !errors.Is(err, errNoMatch) {
				return nil, err
			}
		}
	}
	return nil, mismatch(name, slices.Concat(tiers...), args)
}

type candidate struct {
	bound  *Bound
	finish binder
	cost   int
}

func candidates(env Env, rows []*Def, args []Arg) []candidate {
	var found []candidate
	for _, def := range rows {
		for _, o := range def.Overloads {
			if b, cost := parseSignature(o.Signature).match(env, args); b != nil {
				b.Name, b.Nulls, b.CanFail, b.Volatile = def.Name, o.nulls, o.canFail, o.volatile
				found = append(found, candidate{b, o.finish, cost})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	return found
}

func mismatch(name string, rows []*Def, args []Arg) error {
	given := make([]string, len(args))
	for i, arg := range args {
		given[i] = arg.Type.String()
	}
	var accepted []string
	for _, def := range rows {
		for _, o := range def.Overloads {
			params, _, _ := strings.Cut(o.Signature, "->")
			if params = "(" + strings.TrimSpace(params) + ")"; !slices.Contains(accepted, params) {
				accepted = append(accepted, params)
			}
		}
	}
	what := "function"
	if IsOperator(name) {
		what = "operator"
	}
	return fault.New(fault.Validation, "%s %s does not take (%s); it takes %s",
		what, name, strings.Join(given, ", "), strings.Join(accepted, ", "))
}
