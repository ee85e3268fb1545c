package sql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
)

const (
	// MaxStatementBytes is the length of the longest text that is parsed.
	MaxStatementBytes = 16 << 20
	// MaxDepth is the deepest nesting that is parsed. Each link of a chain such as
	// a + b + c or a JOIN b JOIN c is a level. Lists are one level however long,
	// and so are chains of AND, of OR and of one set operation.
	MaxDepth = 1000
	// MaxParams is the greatest n of a parameter $n.
	MaxParams = 65535
)

// Parse parses one statement, which may end in semicolons.
func Parse(text string) (Statement, error) {
	return parseAll(text, (*parser).onlyStatement)
}

func (p *parser) onlyStatement() Statement {
	s := p.statement()
	ended := false
	for p.accept(";") {
		ended = true
	}
	if ended && p.tok.kind != tokEnd {
		p.fail(p.tok.pos, "expected one statement, found a second")
	}
	return s
}

// ParseExpr parses one expression.
func ParseExpr(text string) (Expr, error) { return parseAll(text, (*parser).expr) }

func parseAll[T any](text string, rule func(*parser) T) (T, error) {
	var none, node T
	if len(text) > MaxStatementBytes {
		return none, fault.New(fault.Syntax, "the statement has %d bytes; the limit is %d MiB", len(text), MaxStatementBytes>>20)
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return none, fault.At(i, fault.Syntax, "the statement is not valid UTF-8")
		}
	}
	err := run(lexer{src: text}, func(p *parser) {
		node = rule(p)
		if p.tok.kind != tokEnd {
			p.unexpected("")
		}
	})
	if err != nil {
		return none, err
	}
	return node, nil
}

// parser reads tokens once, from left to right, and never backs up. Its rules
// report an error by panicking with a bailout, which run recovers.
type parser struct {
	lex             lexer // Stands after next.
	prev, tok, next token

	depth int // How many levels enclose the current token.
	peak  int // The depth of the deepest node in the innermost level.

	bareAlias   token          // The latest alias without AS: it may be a misspelled keyword.
	arrowSource string         // The name before the -> whose right side is being read.
	params      map[string]int // The indexes of named parameters.
	paramCount  int
	paramStyle  byte
	inView      bool // The statement is CREATE VIEW.

	placeholders []*Param
}

type bailout struct{ err error }

func run(l lexer, rule func(*parser)) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case bailout:
			err = r.err
		default:
			panic(r)
		}
	}()
	p := &parser{lex: l}
	p.next = p.lex.scan()
	p.advance()
	rule(p)
	return nil
}

// advance passes the current token and returns it.
func (p *parser) advance() token {
	p.prev, p.tok, p.next = p.tok, p.next, p.lex.scan()
	if p.tok.kind == tokBad {
		p.fail(p.tok.pos, "%s", p.tok.text)
	}
	return p.prev
}

// peek returns the token n places after the current one, for n of 1 or more.
func (p *parser) peek(n int) token {
	t, l := p.next, p.lex
	for range n - 1 {
		t = l.scan()
	}
	return t
}

func (p *parser) at() At { return At(p.tok.pos) }

// textFrom returns the source from pos to the end of the last token passed.
func (p *parser) textFrom(pos int) string { return p.lex.src[pos:p.prev.end] }

// is reports whether the coming tokens are the given keywords or symbols.
func (p *parser) is(first string, rest ...string) bool {
	if p.tok.key != first {
		return false
	}
	for i, key := range rest {
		if p.peek(i+1).key != key {
			return false
		}
	}
	return true
}

// accept passes the given keywords or symbols if all of them come next.
func (p *parser) accept(first string, rest ...string) bool {
	if !p.is(first, rest...) {
		return false
	}
	for range 1 + len(rest) {
		p.advance()
	}
	return true
}

// acceptOne passes and returns whichever of keys comes next, or returns "".
func (p *parser) acceptOne(keys ...string) string {
	for _, key := range keys {
		if p.accept(key) {
			return key
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if p.accept(key) {
			continue
		}
		if !isLetter(rune(key[0])) {
			key = `"` + key + `"`
		}
		p.unexpected(key)
	}
}

// expectOne passes and returns one of two or more keywords.
func (p *parser) expectOne(keys ...string) string {
	key := p.acceptOne(keys...)
	if last := len(keys) - 1; key == "" {
		p.unexpected(strings.Join(keys[:last], ", ") + " or " + keys[last])
	}
	return key
}

// enter begins a level of nesting. Its result is for leave.
func (p *parser) enter() (outerPeak int) {
	outerPeak, p.peak = p.peak, p.depth
	p.depth++
	p.deepen()
	return outerPeak
}

func (p *parser) leave(outerPeak int) {
	p.depth--
	p.peak = max(p.peak, outerPeak)
}

// deepen records that all that this level has read goes under a new node. It is
// what bounds a left-deep chain, which a loop builds with no recursion.
func (p *parser) deepen() {
	if p.peak++; p.peak > MaxDepth {
		p.fail(p.tok.pos, "the statement nests more than %d levels deep; each link of a chain of operators or joins is a level", MaxDepth)
	}
}

// list reads one or more items with commas between them, and perhaps after them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") && !p.atListEnd() {
		items = append(items, item())
	}
	return items
}

func (p *parser) atListEnd() bool {
	switch p.tok.key {
	case "GROUP", "ORDER":
		return p.next.key == "BY"
	case "WINDOW":
		return isName(p.next) && p.peek(2).key == "AS"
	case "OFFSET":
		return p.next.kind == tokNumber || p.next.kind == tokParam
	}
	return p.tok.kind == tokEnd || endsList[p.tok.key]
}

// parenList reads a list in parentheses.
func parenList[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// listUntil reads a list that may be empty, and the symbol that closes it.
func listUntil[T any](p *parser, closer string, item func() T) []T {
	var items []T
	if !p.is(closer) {
		items = list(p, item)
	}
	p.expect(closer)
	return items
}

func isName(t token) bool { return t.kind == tokQuoted || t.kind == tokWord && !reserved[t.key] }

// isLabel reports whether t can be a name where nothing else could stand.
func isLabel(t token) bool { return t.kind == tokWord || t.kind == tokQuoted || t.kind == tokString }

func identOf(t token) Ident { return Ident{Name: t.text, Quoted: t.kind != tokWord, Pos: t.pos} }

func (p *parser) name() Ident {
	if !isName(p.tok) {
		p.unexpectedName("a name")
	}
	return identOf(p.advance())
}

// label reads a name that may be a reserved word or a string.
func (p *parser) label() Ident {
	if !isLabel(p.tok) || p.tok.text == "" {
		p.unexpected("a name")
	}
	return identOf(p.advance())
}

// dottedName reads a.b.c, and stops before .*.
func (p *parser) dottedName() []Ident {
	parts := []Ident{p.name()}
	for !p.is(".", "*") && p.accept(".") {
		parts = append(parts, p.label())
	}
	return parts
}

// optionalNames reads (a, b) if it comes next.
func (p *parser) optionalNames() []Ident {
	if !p.is("(") {
		return nil
	}
	return parenList(p, p.name)
}

func (p *parser) fail(pos int, format string, args ...any) {
	panic(bailout{fault.At(pos, fault.Syntax, "syntax error: "+format, args...)})
}

func (p *parser) unsupported(pos int, what string) {
	panic(bailout{fault.At(pos, fault.Unsupported, "%s is not supported", what)})
}

// unexpected fails at the current token, with the best explanation at hand. The
// description of what was wanted may be empty.
func (p *parser) unexpected(wanted string) {
	p.refuseKnownClause()
	if p.prev.kind == tokWord && p.prev == p.bareAlias {
		if keyword, ok := nearKeyword(p.prev); ok {
			p.fail(p.prev.pos, "unexpected %s; did you mean %s?", describe(p.prev), keyword)
		}
	}
	message := "unexpected " + describe(p.tok)
	if wanted != "" {
		message = fmt.Sprintf("expected %s, found %s", wanted, describe(p.tok))
	}
	if keyword, ok := nearKeyword(p.tok); ok {
		message += "; did you mean " + keyword + "?"
	}
	p.fail(p.tok.pos, "%s", message)
}

// unexpectedName is unexpected for a place where a name could stand.
func (p *parser) unexpectedName(wanted string) {
	if reserved[p.tok.key] && (p.next.kind == tokSymbol && p.next.key != "(" || p.next.key == "FROM") {
		p.fail(p.tok.pos, "expected %s, found the keyword %s; as a name it needs double quotes", wanted, p.tok.key)
	}
	p.unexpected(wanted)
}

// refuseKnownClause fails if the parser has stopped at, or one word into, a clause
// that is valid elsewhere.
func (p *parser) refuseKnownClause() {
	for _, pair := range [][2]token{{p.tok, p.next}, {p.prev, p.tok}} {
		if unsupportedClauses[pair[0].key+"_"+pair[1].key] {
			p.unsupported(pair[0].pos, pair[0].key+" "+pair[1].key)
		}
	}
	if unsupportedClauses[p.tok.key] {
		p.unsupported(p.tok.pos, p.tok.key)
	}
}

// nearKeyword returns the keyword that t seems to be a misspelling of.
func nearKeyword(t token) (string, bool) {
	if t.kind != tokWord || len(t.key) < 3 || reserved[t.key] || needsAS[t.key] {
		return "", false
	}
	keyword, ok := fault.Nearest(t.key, suggestedKeywords)
	return keyword, ok && keyword != t.key
}

func describe(t token) string {
	switch t.kind {
	case tokEnd:
		return "end of input"
	case tokString, tokBytes:
		return fmt.Sprintf("string %q", brief(t.text))
	case tokParam:
		return "parameter"
	default:
		return fmt.Sprintf("%q", brief(t.text))
	}
}

// brief shortens text for a message.
func brief(text string) string {
	if short := fmt.Sprintf("%.40s", text); len(short) < len(text) {
		return short + "..."
	}
	return text
}
