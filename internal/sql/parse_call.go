package sql

import "strings"

// functionName drops the schema from a function's name. Anything else before a dot
// would be the call's first argument, and must not be dropped.
func (p *parser) functionName(parts []Ident) string {
	last := parts[len(parts)-1]
	if schema := upperASCII(parts[0].Name); len(parts) > 2 || len(parts) == 2 && schema != "PG_CATALOG" && schema != "MAIN" {
		p.unsupported(last.Pos, "calling a function with a dot")
	}
	return last.Name
}

// call reads a call from its opening parenthesis.
func (p *parser) call(at At, name string) Expr {
	c := &Call{At: at, Name: name}
	p.expect("(")
	if !p.is(")") && !p.specialArguments(c) {
		p.arguments(c)
	}
	p.expect(")")
	if p.accept("WITHIN", "GROUP") {
		p.expect("(", "ORDER", "BY")
		c.WithinGroup = list(p, p.orderItem)
		p.expect(")")
	}
	if p.accept("FILTER", "(") {
		p.accept("WHERE")
		c.Filter = p.expr()
		p.expect(")")
	}
	// In lag(f(x) IGNORE NULLS) the words are lag's, not f's.
	if p.next.key == "NULLS" && p.peek(2).key == "OVER" {
		p.nullTreatment(c)
	}
	if p.accept("OVER") {
		if p.is("(") {
			c.Over = p.window()
		} else {
			c.Over = &Window{At: p.at(), Base: p.name()}
		}
	}
	return c
}

func (p *parser) arguments(c *Call) {
	c.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
	if c.Star = p.accept("*"); !c.Star {
		c.Args, c.Named = p.argumentList(false)
	}
	p.nullTreatment(c)
	if p.accept("ORDER", "BY") {
		c.OrderBy = list(p, p.orderItem)
	}
	p.nullTreatment(c)
}

// argumentList reads positional and then named arguments. In a table function, a
// plain = names an argument too.
func (p *parser) argumentList(inFrom bool) (args []Expr, named []NamedArg) {
	for {
		switch sign := p.next.key; {
		case isLabel(p.tok) && (sign == ":=" || sign == "=>" || sign == "=" && inFrom):
			name := p.label()
			p.advance()
			named = append(named, NamedArg{Name: name, Value: p.expr()})
		case len(named) > 0:
			p.unexpected("a named argument, as one came before")
		case !inFrom && !p.is("*") && p.atStar():
			args = append(args, p.star())
		case p.is("SELECT"):
			args = append(args, &Subquery{At: p.at(), Query: p.query()})
		default:
			args = append(args, p.expr())
		}
		if !p.accept(",") || p.is(")") {
			return args, named
		}
	}
}

func (p *parser) nullTreatment(c *Call) {
	if !p.accept("RESPECT", "NULLS") && p.accept("IGNORE", "NULLS") {
		c.IgnoreNulls = true
	}
}

// specialArguments reads the arguments of the functions that may have keywords
// between them, and reports whether c is one.
func (p *parser) specialArguments(c *Call) bool {
	switch name := upperASCII(c.Name); name {
	case "EXTRACT":
		if !isLabel(p.tok) || p.next.key != "FROM" {
			return false
		}
		unit := p.unit()
		p.advance()
		c.Name, c.Args = "date_part", []Expr{unit, p.expr()}
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		if intervalUnit(p.tok) == "" || p.next.key != "," {
			return false
		}
		c.Args = []Expr{p.unit()}
	case "POSITION":
		c.Args = []Expr{p.exprAbove(precMatch)}
		p.keywordArgument(c, "IN")
	case "SUBSTRING", "SUBSTR":
		c.Args = []Expr{p.expr()}
		if p.is("FOR") || p.is("FROM") {
			p.substringRange(c)
		}
	case "OVERLAY":
		c.Args = []Expr{p.expr()}
		if p.keywordArgument(c, "PLACING") {
			p.expect("FROM")
			c.Args = append(c.Args, p.expr())
			p.keywordArgument(c, "FOR")
		}
	case "FLOOR", "CEIL", "CEILING":
		c.Args = []Expr{p.expr()}
		if p.accept("TO") {
			c.Name, c.Args = "date_ceil", []Expr{p.unit(), c.Args[0]}
			if name == "FLOOR" {
				c.Name = "date_trunc"
			}
		}
	case "TRIM":
		p.trimArguments(c)
	default:
		return false
	}
	if p.accept(",") && !p.is(")") {
		c.Args = append(c.Args, list(p, p.expr)...)
	}
	return true
}

// keywordArgument adds the argument after keyword, if that comes next.
func (p *parser) keywordArgument(c *Call, keyword string) bool {
	x := p.exprAfter(keyword)
	if x != nil {
		c.Args = append(c.Args, x)
	}
	return x != nil
}

func (p *parser) unit() Expr {
	return &Literal{At: p.at(), Kind: StringLit, Value: strings.ToLower(p.label().Name)}
}

// substringRange reads FROM and FOR, in either order.
func (p *parser) substringRange(c *Call) {
	c.Name = "substring"
	length := p.exprAfter("FOR")
	if !p.keywordArgument(c, "FROM") {
		c.Args = append(c.Args, &Literal{At: c.At, Kind: IntLit, Value: "1"})
	}
	if length != nil {
		c.Args = append(c.Args, length)
	} else {
		p.keywordArgument(c, "FOR")
	}
}

func (p *parser) trimArguments(c *Call) {
	if p.next.key != ")" && p.next.key != "," {
		switch p.acceptOne("BOTH", "LEADING", "TRAILING") {
		case "LEADING":
			c.Name = "ltrim"
		case "TRAILING":
			c.Name = "rtrim"
		}
	}
	if !p.is("FROM") {
		c.Args = []Expr{p.expr()}
	}
	if p.accept("FROM") {
		c.Args = append([]Expr{p.expr()}, c.Args...)
	}
}

// window reads a window's definition, in parentheses.
func (p *parser) window() *Window {
	w := &Window{At: p.at()}
	p.expect("(")
	atFrame := func() bool { return p.is("ROWS") || p.is("RANGE") || p.is("GROUPS") }
	if isName(p.tok) && !p.is("PARTITION") && p.next.key != "BY" && !atFrame() {
		w.Base = p.name()
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.PartitionBy = list(p, p.expr)
	}
	if p.accept("ORDER") {
		p.expect("BY")
		w.OrderBy = list(p, p.orderItem)
	}
	if atFrame() {
		w.Frame = p.frame()
	}
	p.expect(")")
	return w
}

func (p *parser) frame() *Frame {
	unit := p.advance()
	f := &Frame{At: At(unit.pos), Unit: unit.key, End: FrameBound{Kind: CurrentRow}}
	between := p.accept("BETWEEN")
	f.Start = p.frameBound()
	if between {
		p.expect("AND")
		f.End = p.frameBound()
	}
	switch {
	case f.Start.Kind == UnboundedFollowing:
		p.fail(unit.pos, "a frame cannot start at UNBOUNDED FOLLOWING")
	case f.End.Kind == UnboundedPreceding:
		p.fail(unit.pos, "a frame cannot end at UNBOUNDED PRECEDING")
	case f.Start.Kind > f.End.Kind:
		p.fail(unit.pos, "a frame cannot end before it starts")
	}
	if p.accept("EXCLUDE") {
		switch what := p.expectOne("CURRENT", "GROUP", "TIES", "NO"); what {
		case "CURRENT":
			p.expect("ROW")
			f.Exclude = "CURRENT ROW"
		case "NO":
			p.expect("OTHERS")
		default:
			f.Exclude = what
		}
	}
	return f
}

func (p *parser) frameBound() FrameBound {
	switch {
	case p.accept("CURRENT", "ROW"):
		return FrameBound{Kind: CurrentRow}
	case p.accept("UNBOUNDED", "PRECEDING"):
		return FrameBound{Kind: UnboundedPreceding}
	case p.accept("UNBOUNDED", "FOLLOWING"):
		return FrameBound{Kind: UnboundedFollowing}
	}
	bound := FrameBound{Kind: Preceding, Offset: p.exprAbove(precAnd)}
	if p.expectOne("PRECEDING", "FOLLOWING") == "FOLLOWING" {
		bound.Kind = Following
	}
	return bound
}
