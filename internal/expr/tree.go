package expr

import (
	"encoding/binary"
	"slices"

	"github.com/spillway-db/spillway/internal/types"
)

// Children returns e's operands in the order written. The caller must not change the slice.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Call:
		return e.Args
	case *Cast:
		return []Expr{e.Arg}
	case *Compare:
		return []Expr{e.Left, e.Right}
	case *And:
		return e.Args
	case *Or:
		return e.Args
	case *Not:
		return []Expr{e.Arg}
	case *IsNull:
		return []Expr{e.Arg}
	case *In:
		return []Expr{e.Arg}
	case *Case:
		children := make([]Expr, 0, 2*len(e.Whens)+1)
		for _, w := range e.Whens {
			children = append(children, w.If, w.Then)
		}
		return append(children, e.Else)
	case *Coalesce:
		return e.Args
	}
	return nil
}

// WithChildren returns a copy of e with other operands of the same types. It keeps the slice.
func WithChildren(e Expr, children []Expr) Expr {
	switch e := e.(type) {
	case *Call:
		return &Call{Fn: e.Fn, Args: children, Pos: e.Pos}
	case *Cast:
		return &Cast{Fn: e.Fn, Arg: children[0], Try: e.Try, Pos: e.Pos}
	case *Compare:
		return &Compare{Op: e.Op, Left: children[0], Right: children[1]}
	case *And:
		return &And{Args: children}
	case *Or:
		return &Or{Args: children}
	case *Not:
		return &Not{Arg: children[0]}
	case *IsNull:
		return &IsNull{Arg: children[0], Negated: e.Negated}
	case *In:
		return &In{Arg: children[0], Values: e.Values}
	case *Case:
		whens := make([]When, len(children)/2)
		for i := range whens {
			whens[i] = When{If: children[2*i], Then: children[2*i+1]}
		}
		return &Case{Whens: whens, Else: children[len(children)-1]}
	case *Coalesce:
		return &Coalesce{Args: children}
	}
	return e
}

// Walk visits e and, where visit returns true, its operands.
func Walk(e Expr, visit func(Expr) bool) {
	if visit(e) {
		for _, child := range Children(e) {
			Walk(child, visit)
		}
	}
}

// Rewrite replaces each node, from the leaves up, with what f returns for it.
// Parts that do not change are shared with e.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	children := Children(e)
	var changed []Expr
	for i, child := range children {
		if rewritten := Rewrite(child, f); rewritten != child {
			if changed == nil {
				changed = slices.Clone(children)
			}
			changed[i] = rewritten
		}
	}
	if changed != nil {
		e = WithChildren(e, changed)
	}
	return f(e)
}

// Columns returns the distinct columns that es read, in order of first use.
func Columns(es ...Expr) []*Column {
	var columns []*Column
	seen := map[ColumnID]bool{}
	for _, e := range es {
		Walk(e, func(e Expr) bool {
			if c, ok := e.(*Column); ok && !seen[c.ID] {
				seen[c.ID] = true
				columns = append(columns, c)
			}
			return true
		})
	}
	return columns
}

func contains(e Expr, match func(Expr) bool) (found bool) {
	Walk(e, func(e Expr) bool {
		found = found || match(e)
		return !found
	})
	return found
}

func isVolatileCall(e Expr) bool {
	call, ok := e.(*Call)
	return ok && call.Fn.Volatile
}

// IsVolatile reports whether e may differ between evaluations on one row.
func IsVolatile(e Expr) bool { return contains(e, isVolatileCall) }

// CanFail reports whether evaluating e may be an error for some values.
func CanFail(e Expr) bool {
	return contains(e, func(e Expr) bool {
		switch e := e.(type) {
		case *Call:
			return e.Fn.CanFail
		case *Cast:
			return e.Fn.CanFail
		}
		return false
	})
}

// Equal reports whether a and b are the same computation.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	var x, y [64]byte
	return string(appendHead(x[:0], a)) == string(appendHead(y[:0], b)) && slices.EqualFunc(Children(a), Children(b), Equal)
}

// Key returns a string that two expressions share exactly when they are Equal.
func Key(e Expr) string { return string(appendKey(nil, e)) }

func appendKey(dst []byte, e Expr) []byte {
	dst = appendHead(dst, e)
	for _, child := range Children(e) {
		dst = appendKey(dst, child)
	}
	return append(dst, ')')
}

// appendHead identifies a node without its operands. No head is a prefix of another.
func appendHead(dst []byte, e Expr) []byte {
	switch e := e.(type) {
	case *Column:
		return binary.AppendVarint(append(dst, '#'), int64(e.ID))
	case *Const:
		return appendValue(appendSized(append(dst, 'k'), e.Value.Type.String()), e.Value)
	case *Call: // A view keeps its dialect, so one plan may have both dialects' functions of a name.
		return appendSized(appendSized(append(dst, 'f', bit(e.Fn.Origin.Env.Pinot)), e.Fn.Name), e.Fn.Result.String())
	case *Cast:
		return appendSized(appendSized(append(dst, 'c', bit(e.Try)), e.Fn.Name), e.Fn.Result.String())
	case *Compare:
		return append(dst, '=', byte(e.Op))
	case *And:
		return append(dst, '&')
	case *Or:
		return append(dst, '|')
	case *Not:
		return append(dst, '!')
	case *IsNull:
		return append(dst, '0', bit(e.Negated))
	case *In:
		dst = binary.AppendUvarint(append(dst, 'i'), uint64(len(e.Values)))
		for _, v := range e.Values {
			dst = appendValue(dst, v)
		}
		return dst
	case *Case:
		return append(dst, '?')
	case *Coalesce:
		return append(dst, ':')
	}
	panic("expr: unknown kind of expression")
}

func appendSized[T string | []byte](dst []byte, s T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendValue(dst []byte, v types.Value) []byte {
	return appendSized(append(dst, bit(v.Null)), v.Raw)
}

// bit returns 1 for true and 0 for false, without a branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
