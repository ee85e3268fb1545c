// Package jsonpath finds values in JSON text without building a tree. Values
// keep their text, so no number is rounded. Malformed JSON is harmless, but
// what is found in it is undefined.
package jsonpath

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is how many steps a path may have, and how far .. descends.
const MaxDepth = 1000

// ErrTooDeep is the error of a search that met a value nested beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)

type stepKind uint8

const (
	byKey stepKind = iota
	byIndex
	byKeyOrIndex // A step of a JSON pointer.
	members
	items
	children
	filtered
	descend
	length
)

type step struct {
	kind     stepKind
	keys     []string
	from, to int      // A range of items; negative places count from the end.
	filter   [][]test // Any of these must have all its tests pass.
}

type test struct {
	path     *Path
	operator string // Empty if the path need only exist.
	operand  gjson.Result
}

// Path is a compiled path, which is safe for concurrent use.
type Path struct {
	steps []step
	Many  bool // It may find more than one value.
}

// Key returns the path of one member.
func Key(name string) *Path { return &Path{steps: []step{{kind: byKey, keys: []string{name}}}} }

// Item returns item i of an array, counted from 0 or back from -1.
func Item(array gjson.Result, i int) (item gjson.Result) {
	if i < 0 {
		i += Len(array)
	}
	if array.IsArray() && i >= 0 {
		array.ForEach(func(_, value gjson.Result) bool {
			if i--; i < 0 {
				item = value
			}
			return i >= 0
		})
	}
	return item
}

// Len returns the number of an array's items or an object's members.
func Len(value gjson.Result) (n int) {
	if value.Type == gjson.JSON {
		value.ForEach(func(_, _ gjson.Result) bool { n++; return true })
	}
	return n
}

// First returns the first value that p finds, which may not exist.
func (p *Path) First(root gjson.Result) (first gjson.Result, err error) {
	err = p.Each(root, false, func(value gjson.Result, _ string) bool {
		first = value
		return false
	})
	return first, err
}

// Each calls yield with each value that p finds until it returns false, and if
// located is set, with where it lies, as in $['a'][0].
func (p *Path) Each(root gjson.Result, located bool, yield func(value gjson.Result, where string) bool) error {
	s := search{yield: yield, located: located}
	s.walk(root, p.steps, "$", 0)
	return s.err
}

type search struct {
	yield   func(gjson.Result, string) bool
	located bool
	err     error
}

func (s *search) walk(value gjson.Result, steps []step, where string, depth int) (more bool) {
	switch {
	case depth > MaxDepth:
		s.err = ErrTooDeep
		return false
	case len(steps) == 0:
		return !value.Exists() || s.yield(value, where)
	case value.Type != gjson.JSON:
		return true
	case steps[0].kind == length:
		return s.walk(gjson.Parse(strconv.Itoa(Len(value))), steps[1:], where, depth+1)
	}
	at, rest, isArray := steps[0], steps[1:], value.IsArray()
	if at.kind == descend {
		if !s.walk(value, rest, where, depth) {
			return false
		}
		rest = steps
	}
	if isArray && (at.from < 0 || at.to < 0) {
		at.countFromStart(Len(value))
	}
	i, more := -1, true
	value.ForEach(func(key, child gjson.Result) bool {
		if i++; !at.takes(isArray, i, key.Str, child) {
			return true
		}
		more = s.walk(child, rest, s.below(where, isArray, i, key.Str), depth+1)
		return more && at.many()
	})
	return more
}

func (s *search) below(where string, isArray bool, i int, key string) string {
	switch {
	case !s.located:
		return ""
	case isArray:
		return where + "[" + strconv.Itoa(i) + "]"
	}
	return where + "['" + key + "']"
}

func (s *step) countFromStart(n int) {
	if s.from < 0 {
		s.from += n
	}
	if s.to < 0 {
		s.to += n
	}
}

func (s *step) many() bool { return s.kind > byKeyOrIndex && s.kind != length || len(s.keys) > 1 }

func (s *step) takes(isArray bool, i int, key string, child gjson.Result) bool {
	switch s.kind {
	case byKey:
		return !isArray && slices.Contains(s.keys, key)
	case byIndex:
		return isArray && i == s.from
	case byKeyOrIndex:
		return isArray && i == s.from || !isArray && key == s.keys[0]
	case members:
		return !isArray
	case items:
		return isArray && i >= s.from && i < s.to
	case filtered:
		return slices.ContainsFunc(s.filter, func(all []test) bool {
			return !slices.ContainsFunc(all, func(t test) bool { return !t.passes(child) })
		})
	}
	return true
}

func (t test) passes(item gjson.Result) bool {
	value, _ := t.path.First(item) // A test's path does not descend.
	if t.operator == "" {
		return value.Exists()
	}
	if !value.Exists() || value.Type != t.operand.Type {
		return t.operator == "!="
	}
	order := cmp.Or(cmp.Compare(value.Num, t.operand.Num), strings.Compare(value.Str, t.operand.Str))
	if order == 0 && math.Abs(value.Num) >= 1<<53 {
		order = cmp.Compare(value.Int(), t.operand.Int())
	}
	if t.operator == "!=" {
		return order != 0
	}
	return strings.IndexByte(t.operator, "<=>"[order+1]) >= 0
}
