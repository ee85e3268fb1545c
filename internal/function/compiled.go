package function

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Limits on patterns, formats, paths and the like.
const (
	maxPatternBytes    = 1 << 20
	maxCachedPatterns  = 128      // For each call and worker.
	maxCachedTextBytes = 16 << 10 // Of those patterns together.
)

// compiler turns some text arguments into a form that is safe for concurrent use.
type compiler[P any] struct {
	at      []int // The arguments' places. Those that a call leaves out are not passed.
	compile func(texts []string) (P, error)
}

// from returns a compiler for the arguments at the given places.
func from[P any](compile func(texts []string) (P, error), at ...int) compiler[P] {
	return compiler[P]{at, compile}
}

// textOr returns texts[i], or absent if the call left it out.
func textOr(texts []string, i int, absent string) string {
	if i < len(texts) {
		return texts[i]
	}
	return absent
}

func (c compiler[P]) run(count int, text func(k int) []byte) (p P, err error) {
	var texts []string
	for _, k := range c.at {
		if k >= count {
			continue
		}
		if len(text(k)) > maxPatternBytes {
			return p, badValue("%s is longer than the %d bytes that a pattern may take", quoted(text(k)), maxPatternBytes)
		}
		texts = append(texts, string(text(k)))
	}
	return c.compile(texts)
}

// constant compiles the arguments if they are all constants.
func (c compiler[P]) constant(args []Arg) (p P, ok bool, err error) {
	for _, k := range c.at {
		if k < len(args) && !isConstantText(args[k]) {
			return p, false, nil
		}
	}
	if p, err = c.run(len(args), func(k int) []byte { return args[k].Const.Raw }); err != nil {
		return p, false, badCall("%v", err)
	}
	return p, true, nil
}

func isConstantText(arg Arg) bool {
	return arg.Const != nil && !arg.Const.Null && arg.Type.Kind == types.KindString
}

// cached returns one worker's way to the compiled form of each row's arguments.
func (c compiler[P]) cached() func(r row) (P, error) {
	var key []byte
	cache, held := map[string]P{}, 0
	return func(r row) (P, error) {
		key = key[:0]
		for _, k := range c.at {
			if r.has(k) {
				text := r.raw(k)
				key = append(binary.AppendUvarint(key, uint64(len(text))), text[:min(len(text), maxPatternBytes)]...)
			}
		}
		if p, ok := cache[string(key)]; ok {
			return p, nil
		}
		p, err := c.run(len(r.args), r.raw)
		if err == nil {
			if held += len(key); len(cache) == maxCachedPatterns || held > maxCachedTextBytes {
				clear(cache)
				held = len(key)
			}
			cache[string(key)] = p
		}
		return p, err
	}
}

// bind makes f the implementation of b. Constants are compiled now, so only other arguments can fail later.
func (c compiler[P]) bind(args []Arg, b *Bound, f func(w *sink, r row, p P) error) error {
	p, ok, err := c.constant(args)
	if err != nil {
		return err
	}
	if ok {
		return b.useRows(func(w *sink, r row) error { return f(w, r, p) })
	}
	b.CanFail = true
	b.New = func() Kernel {
		get := c.cached()
		return sinkKernel(func(w *sink, r row) error {
			for _, k := range c.at {
				if r.has(k) && r.isNull(k) {
					return errNull
				}
			}
			p, err := get(r)
			if err != nil {
				return err
			}
			return f(w, r, p)
		})
	}
	return nil
}

// perRow declares an overload whose rows are computed with the compiled form.
func (c compiler[P]) perRow(signature string, f func(w *sink, r row, p P) error) Overload {
	return onBind(signature, func(_ Env, args []Arg, b *Bound) error { return c.bind(args, b, f) })
}

// valuesOf returns the first argument's values and the result's, for a kernel
// whose other arguments, if any, are constants.
func valuesOf[A, R any](out *vector.Vector, args []*vector.Vector) ([]A, []R) {
	results := vector.Values[R](out)
	return vector.Values[A](args[0])[:len(results)], results
}

// one wraps a single overload.
func one(o Overload) []Overload { return []Overload{o} }

// named wraps the aliases of a row.
func named(aliases ...string) []string { return aliases }
