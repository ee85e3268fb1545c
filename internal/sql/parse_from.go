package sql

var joinKinds = map[string]JoinKind{
	"INNER": InnerJoin, "LEFT": LeftJoin, "RIGHT": RightJoin, "FULL": FullJoin,
	"CROSS": CrossJoin, "SEMI": SemiJoin, "ANTI": AntiJoin,
}

// tableRef reads a table and the joins that follow it.
func (p *parser) tableRef() TableRef {
	defer p.leave(p.enter())
	return p.joins(p.table())
}

func (p *parser) joins(left TableRef) TableRef {
	for startsJoin[p.tok.key] {
		p.deepen()
		j := p.joinKeywords()
		conditional := j.Kind != CrossJoin && !j.Natural
		outer := p.enter()
		j.Left, j.Right = left, p.table()
		if conditional { // In a JOIN b JOIN c ON x ON y, b and c are joined first.
			j.Right = p.joins(j.Right)
		}
		p.leave(outer)
		if conditional {
			p.joinCondition(j)
		}
		left = p.pivots(j)
	}
	return left
}

func (p *parser) joinKeywords() *Join {
	j := &Join{At: p.at(), Natural: p.accept("NATURAL")}
	j.AsOf = p.accept("ASOF")
	if p.is("LEFT", "SEMI") || p.is("LEFT", "ANTI") {
		p.advance()
	}
	if kind, ok := joinKinds[p.tok.key]; ok {
		j.Kind = kind
		p.advance()
	}
	if j.Kind == LeftJoin || j.Kind == RightJoin || j.Kind == FullJoin {
		p.accept("OUTER")
	}
	j.AsOf = j.AsOf || p.accept("ASOF")
	if j.Kind == RightJoin && (p.is("SEMI") || p.is("ANTI")) {
		p.unsupported(j.Pos(), "RIGHT "+p.tok.key+" JOIN")
	}
	p.expect("JOIN")
	if j.Kind == CrossJoin && (j.Natural || j.AsOf) || j.Natural && j.AsOf {
		p.fail(j.Pos(), "a join can be only one of CROSS, NATURAL and ASOF")
	}
	return j
}

func (p *parser) joinCondition(j *Join) {
	if j.AsOf && p.accept("MATCH_CONDITION") {
		j.Match = p.expr()
	}
	switch {
	case p.accept("ON"):
		j.On = p.expr()
	case p.accept("USING"):
		j.Using = parenList(p, p.name)
	case j.Match == nil:
		p.unexpected("ON or USING")
	}
}

// table reads one operand of a join.
func (p *parser) table() TableRef {
	t := p.pivots(p.wholeTable())
	if at := p.at(); p.accept("TABLESAMPLE") {
		return p.pivots(p.sample(at, t))
	}
	return t
}

func (p *parser) wholeTable() TableRef {
	at, lateral := p.at(), p.accept("LATERAL")
	switch {
	case p.is("("):
		return p.parenTable(at, lateral)
	case p.is("VALUES", "("):
		return &Derived{At: at, Query: &Query{At: at, Body: p.values()}, Lateral: lateral, Alias: p.alias()}
	case p.accept("TABLE", "("):
		f := p.tableFunc(at, p.dottedName(), lateral)
		p.expect(")")
		f.Alias = p.alias()
		return f
	}
	t := &Table{At: at, File: p.tok.kind == tokString}
	switch {
	case t.File:
		t.Name = []Ident{p.label()}
	case isName(p.tok):
		t.Name = p.dottedName()
	default:
		p.unexpectedName("a table")
	}
	if lateral || p.is("(") && !t.File {
		f := p.tableFunc(at, t.Name, lateral)
		f.Alias = p.alias()
		return f
	}
	t.Hints = p.hints()
	if t.Alias = p.alias(); t.Alias.Name.Name != "" {
		t.Hints = append(t.Hints, p.hints()...)
	}
	return t
}

func (p *parser) tableFunc(at At, name []Ident, lateral bool) *TableFunc {
	p.expect("(")
	f := &TableFunc{At: at, Name: p.functionName(name), Lateral: lateral}
	if !p.is(")") {
		f.Args, f.Named = p.argumentList(true)
	}
	p.expect(")")
	f.Ordinality = p.accept("WITH", "ORDINALITY")
	return f
}

// parenTable reads a query or a join in parentheses. As in listOrQuery, an inner
// query is first read as a table, and may turn out to begin a larger query.
func (p *parser) parenTable(at At, lateral bool) TableRef {
	p.expect("(")
	d := &Derived{At: at, Lateral: lateral}
	var inner TableRef
	if p.atQuery() {
		d.Query = p.query()
	} else {
		inner = p.tableRef()
		if first, ok := inner.(*Derived); ok && first.Alias.Name.Name == "" {
			d.Query, d.Lateral = p.continueQuery(first.Query), lateral || first.Lateral
		}
	}
	p.expect(")")
	d.Alias = p.alias()
	if d.Query == nil {
		if d.Alias.Name.Name == "" && !lateral {
			return inner
		}
		p.deepen()
		d.Query = selectAll(inner)
	}
	return d
}

func (p *parser) alias() Alias {
	name := p.aliasName()
	if name.Name == "" {
		return Alias{}
	}
	return Alias{Name: name, Columns: p.optionalNames()}
}
