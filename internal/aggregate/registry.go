package aggregate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// Dialect says where a name is known.
type Dialect uint8

// The dialects of a Def.
const (
	Both Dialect = iota
	StandardOnly
	PinotOnly
)

// Def is one row of the registry.
type Def struct {
	Name    string
	Aliases []string
	Dialect Dialect

	// Signatures list the parameters of each form, separated by commas. They also
	// settle how many arguments a call may have; a parameter that ends in "..." repeats.
	Signatures []string
	Help       string

	// MultiValue says that Name+"MV" is the same aggregate over the elements of arrays.
	MultiValue bool

	bind func(c *call) (*Bound, error)
}

// Defs returns the registry, in order of name.
func Defs() []Def {
	defs := slices.Concat(sumDefs, extremeDefs, pickDefs, reduceDefs, momentDefs, quantileDefs, collectDefs, approxDefs, thetaDefs)
	slices.SortStableFunc(defs, func(a, b Def) int { return strings.Compare(normalize(a.Name), normalize(b.Name)) })
	return defs
}

func (d *Def) knownIn(env function.Env) bool {
	return d.Dialect == Both || env.Pinot == (d.Dialect == PinotOnly)
}

func (d *Def) takes(count int) bool {
	return slices.ContainsFunc(d.Signatures, func(signature string) bool {
		want := strings.Count(signature, ",") + 1
		if signature == "*" {
			want = 0
		}
		return count == want || count > want && strings.Contains(signature, "...")
	})
}

// entry is one name of a Def.
type entry struct {
	def        *Def
	name       string
	multiValue bool
}

var index = sync.OnceValue(func() map[string][]entry {
	byName := map[string][]entry{}
	add := func(e entry) { byName[normalize(e.name)] = append(byName[normalize(e.name)], e) }
	for _, def := range Defs() {
		for _, name := range append([]string{def.Name}, def.Aliases...) {
			add(entry{&def, name, false})
		}
		if def.MultiValue {
			add(entry{&def, def.Name + "MV", true})
		}
	}
	return byName
})

func normalize(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// lookup finds a name. Pinot also writes a percentile into it, as in
// percentileEst95MV; that comes back as the argument that it stands for.
func lookup(env function.Env, name string) (found entry, implied []function.Arg, ok bool) {
	key := normalize(name)
	if at := strings.IndexAny(key, "0123456789"); at >= 0 && strings.HasPrefix(key, "percentile") {
		digits, multiValue := strings.CutSuffix(key[at:], "mv")
		percent, err := strconv.Atoi(digits)
		if err != nil {
			return entry{}, nil, false
		}
		if key = key[:at]; multiValue {
			key += "mv"
		}
		value := types.FixedValue(types.Long, int64(percent))
		implied = []function.Arg{{Type: value.Type, Const: &value}}
	}
	for _, e := range index()[key] {
		if e.def.knownIn(env) {
			return e, implied, true
		}
	}
	return entry{}, nil, false
}

// Exists reports whether name is an aggregate. Case and underscores are ignored.
func Exists(env function.Env, name string) bool {
	_, _, ok := lookup(env, name)
	return ok
}

// Names returns every aggregate's names, sorted.
func Names(env function.Env) []string {
	var names []string
	for _, entries := range index() {
		for _, e := range entries {
			if e.def.knownIn(env) {
				names = append(names, e.name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// Bind resolves a call; count(*) is count with no arguments. ordered says that
// the call has an ORDER BY. If the result is a Folder, that order does not matter.
func Bind(env function.Env, name string, args []function.Arg, ordered bool) (*Bound, error) {
	e, implied, ok := lookup(env, name)
	if !ok {
		return nil, fault.New(fault.Validation, "there is no aggregate function %q%s", name, fault.DidYouMean(name, Names(env)))
	}
	c := &call{env: env, name: e.name, args: slices.Concat(args, implied), ordered: ordered}
	if !e.def.takes(len(c.args)) {
		return nil, c.invalid("takes (%s), but was given %d arguments", strings.Join(e.def.Signatures, ") or ("), len(c.args))
	}
	bind := e.def.bind
	if e.multiValue {
		bind = overElements(bind)
	}
	b, err := bind(c)
	if err = cmp.Or(c.err, err); err != nil {
		return nil, err
	}
	b.Origin, b.Ordered = function.Origin{Env: env, Name: name, Args: args}, ordered
	if b.Name = e.def.Name; e.multiValue {
		b.Name = e.name
	}
	if len(c.params) > 0 {
		b.Name += "[" + strings.Join(c.params, ", ") + "]"
	}
	if b.Inputs == nil {
		for i := range b.Args {
			b.Inputs = append(b.Inputs, i)
		}
	}
	return b, nil
}
