package function

import (
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/types"
)

// signature is the parsed form of a text such as "STRING, LONG, LONG? -> STRING".
//
// A parameter is a kind's name, which "[]" may follow; or ANY, ARRAY, STRUCT,
// MAP or DECIMAL, which take such an argument as it is; or T or T[], where T
// is the common type of all that it stands for. "?" marks a parameter that may
// be left out, and "..." a last one that may come once or more ("?..." also not
// at all). A result of DECIMAL is that of the first argument; one of ANY, ARRAY,
// STRUCT or MAP is for the overload's binder to set.
type signature struct {
	params   []parameter
	result   parameter
	required int
	variadic bool
}

type parameter struct {
	kind    types.Kind
	any     bool // ANY.
	generic bool // T.
	depth   int  // How many "[]" follow.
}

var signatures sync.Map

func parseSignature(text string) *signature {
	if s, ok := signatures.Load(text); ok {
		return s.(*signature)
	}
	params, result, _ := strings.Cut(text, "->")
	s := &signature{result: parseParameter(strings.TrimSpace(result))}
	for word := range strings.FieldsSeq(strings.ReplaceAll(params, ",", " ")) {
		word, s.variadic = strings.CutSuffix(word, "...")
		word, optional := strings.CutSuffix(word, "?")
		if s.params = append(s.params, parseParameter(word)); !optional {
			s.required = len(s.params)
		}
	}
	signatures.Store(text, s)
	return s
}

func parseParameter(word string) parameter {
	name := strings.TrimRight(word, "[]")
	p := parameter{any: name == "ANY", generic: name == "T", depth: (len(word) - len(name)) / 2}
	if p.any || p.generic {
		return p
	}
	for p.kind = range types.KindMap + 1 {
		if p.kind.String() == name {
			return p
		}
	}
	panic("function: no type " + word + " for a signature")
}

func (s *signature) param(i int) parameter { return s.params[min(i, len(s.params)-1)] }

// match returns the types of a call with args and what its conversions cost, or nil.
func (s *signature) match(env Env, args []Arg) (*Bound, int) {
	if len(args) < s.required || len(args) > len(s.params) && !s.variadic {
		return nil, 0
	}
	generic, ok := s.genericType(env, args)
	if !ok {
		return nil, 0
	}
	b, total := &Bound{Args: make([]types.Type, len(args))}, 0
	for i, arg := range args {
		p := s.param(i)
		b.Args[i] = p.resolve(arg, generic)
		cost := conversionCost(env, arg, b.Args[i])
		if cost == impossible || b.Args[i].IsNested() && b.Args[i].Fields == nil {
			return nil, 0
		}
		if total += cost; p.any || p.generic {
			total += costWildcard
		}
	}
	var first Arg
	if len(args) > 0 {
		first.Type = b.Args[0]
	}
	b.Result = s.result.resolve(first, generic)
	return b, total
}

func (s *signature) genericType(env Env, args []Arg) (types.Type, bool) {
	var members []Arg
	for i, arg := range args {
		p := s.param(i)
		if !p.generic || p.depth > 0 && isTextLiteral(arg) {
			continue
		}
		for range p.depth {
			if arg.Type.Kind == types.KindArray {
				arg = Arg{Type: arg.Type.Item(0)}
			} else if arg.Type.Kind != types.KindNull {
				return types.Null, false
			}
		}
		members = append(members, arg)
	}
	t, err := Common(env, members)
	return t, err == nil
}

// resolve returns the type that p wants arg to have.
func (p parameter) resolve(arg Arg, generic types.Type) types.Type {
	t := types.Type{Kind: p.kind}
	switch {
	case p.any:
		return arg.Type
	case p.generic:
		t = generic
	case p.kind == arg.Type.Kind && p.depth == 0:
		t = arg.Type
	case p.kind == types.KindDecimal:
		t = asDecimal(Arg{Type: arg.Type})
	case arg.Type.Kind == types.KindNull && p.kind == types.KindArray:
		t = types.Array(types.Null)
	case arg.Type.Kind == types.KindNull && p.kind == types.KindMap:
		t = types.Map(types.Null, types.Null)
	}
	for range p.depth {
		t = types.Array(t)
	}
	return t
}
