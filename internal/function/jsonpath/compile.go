package jsonpath

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Pointer reads a JSON pointer, such as /a/0.
func Pointer(text string) *Path {
	p, unescape := &Path{}, strings.NewReplacer("~1", "/", "~0", "~")
	for name := range strings.SplitSeq(strings.TrimPrefix(text, "/"), "/") {
		s := step{kind: byKeyOrIndex, keys: []string{unescape.Replace(name)}, from: math.MaxInt}
		if i, err := strconv.Atoi(name); err == nil && i >= 0 {
			s.from = i
		}
		p.steps = append(p.steps, s)
	}
	return p
}

type parser struct {
	rest     string
	anyChild bool
	inFilter bool
}

// Compile reads a path such as $.a[0], $."a b"[#-1], $['a'][1:3], $..a or
// $.a[?(@.b > 1)].c. With anyChild, .* and [*] both take arrays and objects alike.
func Compile(text string, anyChild bool) (*Path, error) {
	p := parser{rest: text, anyChild: anyChild}
	if !p.take("$") {
		return nil, errors.New("it must start with $")
	}
	path, ok := p.path()
	switch {
	case !ok || p.rest != "":
		return nil, fmt.Errorf("it cannot be read at byte %d", len(text)-len(p.rest))
	case len(path.steps) > MaxDepth:
		return nil, fmt.Errorf("it has more than %d steps", MaxDepth)
	}
	return path, nil
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// token is take for what spaces may come before.
func (p *parser) token(text string) bool {
	p.rest = strings.TrimLeft(p.rest, " ")
	return p.take(text)
}

func (p *parser) upTo(stops string) (text string) {
	end := strings.IndexAny(p.rest, stops)
	if end < 0 {
		end = len(p.rest)
	}
	text, p.rest = p.rest[:end], p.rest[end:]
	return text
}

func (p *parser) path() (*Path, bool) {
	path, descents := &Path{}, 0
	for {
		var s step
		var ok bool
		switch {
		case p.take("..") || p.take(".**"):
			// Each further descent would multiply the work by the document's depth.
			if descents++; descents > 2 || p.inFilter {
				return nil, false
			}
			path.steps, path.Many = append(path.steps, step{kind: descend}), true
			if p.rest == "" || p.rest[0] == '[' || p.rest[0] == '.' {
				continue
			}
			s, ok = p.dotted()
		case p.take("[") || p.take(".["):
			s, ok = p.bracketed()
			ok = ok && p.token("]")
		case p.take("."):
			s, ok = p.dotted()
		default:
			return path, true
		}
		if !ok {
			return nil, false
		}
		path.steps, path.Many = append(path.steps, s), path.Many || s.many()
	}
}

func (p *parser) wildcard(kind stepKind) step {
	if p.anyChild {
		kind = children
	}
	return step{kind: kind, to: math.MaxInt}
}

func (p *parser) dotted() (step, bool) {
	switch {
	case p.take("*"):
		return p.wildcard(members), true
	case p.take("length()") || p.take("size()"):
		return step{kind: length}, true
	case strings.HasPrefix(p.rest, `"`):
		key, ok := p.quoted()
		return step{kind: byKey, keys: []string{key}}, ok
	}
	stops := ".["
	if p.inFilter {
		stops += " =!<>)&|"
	}
	key := p.upTo(stops)
	return step{kind: byKey, keys: []string{key}}, key != "" && !strings.HasSuffix(key, "()")
}

func (p *parser) atQuote() bool {
	return p.token("") && p.rest != "" && (p.rest[0] == '"' || p.rest[0] == '\'')
}

func (p *parser) quoted() (string, bool) {
	var text []byte
	for i := 1; i < len(p.rest); i++ {
		if p.rest[i] == p.rest[0] {
			p.rest = p.rest[i+1:]
			return string(text), true
		}
		if p.rest[i] == '\\' && i+1 < len(p.rest) {
			i++
		}
		text = append(text, p.rest[i])
	}
	return "", false
}

func (p *parser) bracketed() (s step, ok bool) {
	switch {
	case p.token("*"):
		return p.wildcard(items), true
	case !p.inFilter && p.take("?("):
		return p.filter()
	case p.atQuote():
		for more := true; more; more = p.token(",") && p.atQuote() {
			key, closed := p.quoted()
			if !closed {
				return s, false
			}
			s.keys = append(s.keys, key)
		}
		return s, true
	}
	p.take("#")
	place := func(absent int) (n int, given, ok bool) {
		text := strings.TrimSpace(p.upTo(":]"))
		if text == "" {
			return absent, false, true
		}
		n, err := strconv.Atoi(text)
		return n, true, err == nil
	}
	from, given, ok := place(0)
	if !ok || !p.take(":") {
		return step{kind: byIndex, from: from}, ok && given
	}
	to, _, ok := place(math.MaxInt)
	return step{kind: items, from: from, to: to}, ok
}

func (p *parser) filter() (step, bool) {
	p.inFilter = true
	defer func() { p.inFilter = false }()
	s := step{kind: filtered, filter: [][]test{nil}}
	for {
		t, ok := p.test()
		last := len(s.filter) - 1
		s.filter[last] = append(s.filter[last], t)
		switch {
		case ok && p.token("||"):
			s.filter = append(s.filter, nil)
		case !ok || !p.token("&&"):
			return s, ok && p.token(")")
		}
	}
}

func (p *parser) test() (t test, ok bool) {
	if !p.token("@") {
		return t, false
	}
	if t.path, ok = p.path(); !ok {
		return t, false
	}
	for _, operator := range []string{"==", "!=", "<=", ">=", "<", ">"} {
		if !p.token(operator) {
			continue
		}
		if t.operator = operator; p.atQuote() {
			t.operand.Type = gjson.String
			t.operand.Str, ok = p.quoted()
			return t, ok
		}
		text := p.upTo(" )&|[{")
		t.operand = gjson.Parse(text)
		return t, gjson.Valid(text)
	}
	return t, true
}
