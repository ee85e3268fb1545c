package sql

import (
	"strconv"
	"strings"
)

// primary reads an expression that has no operator at its top.
func (p *parser) primary() Expr {
	at := p.at()
	switch p.tok.kind {
	case tokNumber:
		return numberLiteral(p.advance())
	case tokString:
		return p.stringLiteral()
	case tokBytes:
		return &Literal{At: at, Kind: BytesLit, Value: p.advance().text}
	case tokParam:
		return p.param()
	default:
	}
	if x := p.keywordForm(); x != nil {
		return x
	}
	if !isName(p.tok) {
		p.unexpectedName("an expression")
	}
	if p.atTypedLiteral() {
		cast := &Cast{At: at, Type: p.typeName()}
		if p.tok.kind != tokString {
			p.unexpected("a string")
		}
		cast.X = p.stringLiteral()
		return cast
	}
	parts := p.dottedName()
	if p.is("(") {
		return p.call(at, p.functionName(parts))
	}
	p.refuseLambda(parts[0])
	return &ColumnRef{At: at, Parts: parts}
}

// keywordForm reads an expression that begins with a keyword or a bracket, or
// returns nil if none does.
func (p *parser) keywordForm() Expr {
	at := p.at()
	switch {
	case p.is("("):
		return p.parenthesized()
	case p.accept("NULL"):
		return &Literal{At: at, Kind: NullLit}
	case p.accept("TRUE"), p.accept("FALSE"):
		return &Literal{At: at, Kind: BoolLit, Value: strings.ToLower(p.prev.key)}
	case p.is("CASE"):
		return p.caseExpr()
	case p.is("CAST", "("), p.is("TRY_CAST", "("):
		return p.cast()
	case p.is("EXISTS", "("):
		p.advance()
		return &Exists{At: at, Query: p.parenQuery()}
	case p.atInterval():
		return p.interval()
	case p.accept("ROW", "("):
		return &Row{At: at, Items: listUntil(p, ")", p.expr)}
	case p.accept("["), p.accept("ARRAY", "["):
		return &Array{At: at, Items: listUntil(p, "]", p.arrayItem)}
	case p.accept("ARRAY", "(", ")"):
		return &Array{At: at}
	case p.is("ARRAY", "("):
		p.advance()
		items, query := p.listOrQuery()
		return &Array{At: at, Items: items, Query: query}
	case p.accept("{"):
		s := &Struct{At: at}
		s.Names, s.Values = pairs(p, p.label, ":", "}")
		return s
	case p.accept("MAP", "{"):
		m := &Map{At: at}
		m.Keys, m.Values = pairs(p, p.expr, ":", "}")
		return m
	case p.is("MAP", "["):
		return p.bracketMap()
	case niladic[p.tok.key] && p.next.key != "(":
		return &Call{At: at, Name: strings.ToLower(p.advance().key)}
	case p.is("COLUMNS", "("):
		p.unsupported(p.tok.pos, "COLUMNS(...)")
	case p.is("LAMBDA") && isName(p.next) && (p.peek(2).key == ":" || p.peek(2).key == "," && p.peek(4).key == ":"):
		p.unsupported(p.tok.pos, "a lambda function")
	}
	return nil
}

func numberLiteral(t token) *Literal {
	kind := IntLit
	if strings.ContainsAny(t.text, "eE") {
		kind = FloatLit
	} else if strings.Contains(t.text, ".") {
		kind = DecimalLit
	}
	return &Literal{At: At(t.pos), Kind: kind, Value: t.text}
}

// stringLiteral joins strings that have a line break between them, as the standard asks.
func (p *parser) stringLiteral() *Literal {
	at, parts := p.at(), []string{p.advance().text}
	for p.tok.kind == tokString && strings.Contains(p.lex.src[p.prev.end:p.tok.pos], "\n") {
		parts = append(parts, p.advance().text)
	}
	return &Literal{At: at, Kind: StringLit, Value: strings.Join(parts, "")}
}

func (p *parser) param() Expr {
	t := p.advance()
	param, style := &Param{At: At(t.pos)}, byte('?')
	switch {
	case t.text == "":
		p.paramCount++
		param.Index = p.paramCount
	case isDigit(t.text[0]):
		n, err := strconv.Atoi(t.text)
		if err != nil || n < 1 || n > MaxParams {
			p.fail(t.pos, "parameters are numbered from $1 to $%d", MaxParams)
		}
		param.Index, style = n, '1'
	default:
		key := strings.ToLower(t.text)
		if p.params == nil {
			p.params = map[string]int{}
		}
		if p.params[key] == 0 {
			p.paramCount++
			p.params[key] = p.paramCount
		}
		param.Index, param.Name, style = p.params[key], t.text, 'n'
	}
	if p.paramStyle != 0 && p.paramStyle != style {
		p.fail(t.pos, "a statement cannot mix the parameter styles ?, $1 and $name")
	}
	p.paramStyle, p.placeholders = style, append(p.placeholders, param)
	return param
}

func (p *parser) atTypedLiteral() bool {
	if p.is("TIME") || p.is("TIMESTAMP") {
		if p.next.key == "WITHOUT" || p.next.key == "WITH" && (p.peek(2).key == "TIME" || p.peek(2).key == "LOCAL") {
			return true
		}
	}
	return p.tok.kind == tokWord && p.next.kind == tokString || p.is("DOUBLE", "PRECISION")
}

// parenthesized reads (x), a row or a subquery.
func (p *parser) parenthesized() Expr {
	at := p.at()
	items, query := p.listOrQuery()
	switch {
	case query != nil:
		return &Subquery{At: at, Query: query}
	case len(items) == 1:
		return items[0]
	}
	return &Row{At: at, Items: items}
}

// listOrQuery reads parentheses that hold either expressions or a query. Which of
// them ((SELECT 1) ... begins shows only after the inner query, so that is read
// as an expression and then, if need be, taken as the start of a larger query.
func (p *parser) listOrQuery() (items []Expr, query *Query) {
	p.expect("(")
	if p.atQuery() {
		query = p.query()
	} else {
		items = list(p, p.expr)
		if sub, ok := items[0].(*Subquery); ok && len(items) == 1 && p.prev.key == ")" {
			items, query = nil, p.continueQuery(sub.Query)
		}
	}
	p.expect(")")
	return items, query
}

func (p *parser) caseExpr() Expr {
	c := &Case{At: At(p.advance().pos)}
	if !p.is("WHEN") {
		c.Operand = p.expr()
	}
	for len(c.Whens) == 0 || p.is("WHEN") {
		p.expect("WHEN")
		cond := p.expr()
		p.expect("THEN")
		c.Whens = append(c.Whens, When{Cond: cond, Then: p.expr()})
	}
	c.Else = p.exprAfter("ELSE")
	p.expect("END")
	return c
}

func (p *parser) cast() Expr {
	word := p.advance()
	p.expect("(")
	c := &Cast{At: At(word.pos), Try: word.key == "TRY_CAST", X: p.expr()}
	p.expect("AS")
	c.Type = p.typeName()
	p.expect(")")
	return c
}

func (p *parser) arrayItem() Expr {
	x := p.expr()
	if p.is("FOR") {
		p.unsupported(p.tok.pos, "a list comprehension")
	}
	return x
}

// pairs reads keys and values up to closer.
func pairs[K any](p *parser, key func() K, separator, closer string) (keys []K, values []Expr) {
	values = listUntil(p, closer, func() Expr {
		keys = append(keys, key())
		p.expect(separator)
		return p.expr()
	})
	return keys, values
}

// bracketMap reads MAP[k, v, ...]. With one item it is a subscript of a column named map.
func (p *parser) bracketMap() Expr {
	word, bracket := p.advance(), p.advance()
	items := listUntil(p, "]", p.expr)
	if len(items) == 1 {
		return &Subscript{At: At(bracket.pos), X: &ColumnRef{At: At(word.pos), Parts: []Ident{identOf(word)}}, Index: items[0]}
	}
	if len(items)%2 != 0 {
		p.fail(word.pos, "MAP[...] needs a value for each key")
	}
	m := &Map{At: At(word.pos)}
	for i := 0; i < len(items); i += 2 {
		m.Keys, m.Values = append(m.Keys, items[i]), append(m.Values, items[i+1])
	}
	return m
}

// intervalUnit returns the unit that t names, or "".
func intervalUnit(t token) string {
	switch t.key {
	case "CENTURIES":
		return "century"
	case "MILLENNIA":
		return "millennium"
	}
	if unit := strings.TrimSuffix(t.key, "S"); intervalUnits[unit] {
		return strings.ToLower(unit)
	}
	return ""
}

// atInterval tells an interval from a column named interval.
func (p *parser) atInterval() bool {
	if !p.is("INTERVAL") {
		return false
	}
	switch next := p.next; {
	case next.key == "-" || next.key == "+":
		return intervalUnit(p.peek(3)) != ""
	case isName(next):
		return intervalUnit(p.peek(2)) != "" || p.peek(2).key == "." && intervalUnit(p.peek(4)) != ""
	default:
		return next.key == "(" || next.kind == tokString || next.kind == tokNumber || next.kind == tokParam
	}
}

func (p *parser) interval() Expr {
	iv := &Interval{At: At(p.advance().pos)}
	if p.tok.kind == tokString {
		iv.Value = p.stringLiteral()
		if intervalUnit(p.tok) == "" {
			return iv
		}
	} else {
		iv.Value = p.exprAbove(precPostfix)
	}
	iv.Unit = p.intervalField()
	if p.is("TO") && intervalUnit(p.next) != "" {
		p.advance()
		iv.ToUnit = p.intervalField()
	}
	return iv
}

// intervalField reads a unit, and passes a precision such as that of DAY(3).
func (p *parser) intervalField() string {
	unit := intervalUnit(p.tok)
	if unit == "" {
		p.unexpected("a unit of time, such as DAY")
	}
	p.advance()
	if p.is("(") {
		parenList(p, p.typeParam)
	}
	return unit
}
