package sql

func (p *parser) selectBody() *Select {
	s := &Select{At: p.at()}
	if p.accept("FROM") {
		s.From, s.Items = list(p, p.tableRef), onlyStar(s.At)
	}
	if p.accept("SELECT") {
		p.selectList(s)
		if s.From == nil && p.accept("FROM") {
			s.From = list(p, p.tableRef)
		}
	}
	s.Where = p.exprAfter("WHERE")
	if p.accept("GROUP") {
		p.expect("BY")
		if s.GroupByAll = p.accept("ALL"); !s.GroupByAll {
			s.GroupBy = list(p, p.grouping)
		}
	}
	s.Having = p.exprAfter("HAVING")
	s.Qualify = p.exprAfter("QUALIFY")
	if p.accept("WINDOW") {
		s.Windows = list(p, p.namedWindow)
	}
	if s.Qualify == nil {
		s.Qualify = p.exprAfter("QUALIFY")
	}
	if at := p.at(); p.accept("USING", "SAMPLE") {
		s.From = []TableRef{p.sample(at, s.From...)}
	}
	return s
}

func (p *parser) selectList(s *Select) {
	s.Hints = p.hints()
	s.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
	if s.Distinct && p.accept("ON") {
		s.DistinctOn = parenList(p, p.expr)
	}
	if p.is("TOP") && p.next.kind == tokNumber {
		p.fail(p.tok.pos, "there is no SELECT TOP; end the query with LIMIT %s", brief(p.next.text))
	}
	s.Items = list(p, p.selectItem)
}

func (p *parser) selectItem() SelectItem {
	start := p.tok.pos
	if p.atStar() {
		star := p.star()
		return SelectItem{Expr: star, Text: p.textFrom(start)}
	}
	item := SelectItem{Expr: p.expr()}
	item.Text = p.textFrom(start)
	item.Alias = p.aliasName()
	return item
}

// aliasName reads [AS] name, if it comes next.
func (p *parser) aliasName() Ident {
	switch {
	case p.is("AS", "FROM") && p.peek(2).key != "FROM" && isLabel(p.peek(2)):
		p.fail(p.next.pos, "expected a name after AS, found FROM")
	case p.accept("AS"):
		return p.label()
	case !isName(p.tok) || needsAS[p.tok.key] || p.is("OPTION", "("):
		return Ident{}
	case p.prev.kind == tokNumber && p.tok.kind == tokWord && p.prev.end == p.tok.pos:
		p.fail(p.prev.pos, "%s is neither a number nor a name; a name that begins with a digit needs double quotes",
			brief(p.lex.src[p.prev.pos:p.tok.end]))
	}
	p.bareAlias = p.tok
	return p.name()
}

// atStar reports whether * or a.b.* comes next.
func (p *parser) atStar() bool {
	t, after, ahead := p.tok, p.next, p.lex
	for isLabel(t) && after.key == "." {
		t, after = ahead.scan(), ahead.scan()
	}
	return t.key == "*"
}

func (p *parser) star() *Star {
	s := &Star{At: p.at()}
	if !p.is("*") {
		s.Qualifier = p.dottedName()
		p.expect(".")
	}
	p.expect("*")
	if p.accept("EXCLUDE") {
		s.Exclude = oneOrParenList(p, p.dottedName)
	}
	if p.accept("REPLACE") {
		s.Replace = oneOrParenList(p, p.replacement)
	}
	if p.is("RENAME") || p.is("LIKE") || p.is("ILIKE") || p.is("SIMILAR") {
		p.unsupported(p.tok.pos, "* "+p.tok.key)
	}
	return s
}

func oneOrParenList[T any](p *parser, item func() T) []T {
	if p.is("(") {
		return parenList(p, item)
	}
	return []T{item()}
}

func (p *parser) replacement() SelectItem {
	start := p.tok.pos
	item := SelectItem{Expr: p.expr()}
	item.Text = p.textFrom(start)
	p.expect("AS")
	item.Alias = p.label()
	return item
}

func (p *parser) grouping() Grouping {
	at := p.at()
	switch {
	case p.is("ROLLUP", "("):
		p.advance()
		return Grouping{At: at, Kind: GroupRollup, Items: parenList(p, p.groupKeys)}
	case p.is("CUBE", "("):
		p.advance()
		return Grouping{At: at, Kind: GroupCube, Items: parenList(p, p.groupKeys)}
	case p.accept("GROUPING", "SETS"):
		defer p.leave(p.enter())
		return Grouping{At: at, Kind: GroupSets, Items: parenList(p, p.grouping)}
	}
	return p.groupKeys()
}

func (p *parser) groupKeys() Grouping {
	g := Grouping{At: p.at(), Kind: GroupKeys}
	if p.accept("(", ")") {
		return g
	}
	inParens := p.is("(")
	g.Exprs = []Expr{p.expr()}
	if row, ok := g.Exprs[0].(*Row); ok && inParens {
		g.Exprs = row.Items
	}
	return g
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{Name: name, Window: p.window()}
}

// hints reads the hint comment before the current token, if there is one.
func (p *parser) hints() []Hint {
	comment := p.tok.hint
	if comment.end == 0 {
		return nil
	}
	var hints []Hint
	// Hints are advice, and other engines' are comments: keep those before the first fault.
	_ = run(lexer{src: p.lex.src[:comment.end], off: comment.pos}, func(p *parser) {
		for p.tok.kind != tokEnd {
			hint := Hint{Name: p.label().Name}
			if p.accept("(") {
				hint.Options = listUntil(p, ")", p.hintOption)
			}
			hints = append(hints, hint)
			p.accept(",")
		}
	})
	return hints
}

func (p *parser) hintOption() Option {
	if p.next.key == "," || p.next.key == ")" {
		return Option{At: p.at(), Name: p.settingValue()}
	}
	return p.option()
}
