package sql

import "strings"

func (p *parser) statement() Statement {
	at := p.at()
	switch {
	case p.accept("SET"):
		return p.set(at)
	case p.accept("RESET"):
		p.settingScope()
		return &Reset{At: at, Name: p.settingName()}
	case p.accept("EXPLAIN"):
		return p.explain(at)
	case p.accept("CREATE"):
		return p.create(at)
	case p.accept("INSERT"):
		return p.insert(at)
	case p.accept("DELETE"):
		return p.delete(at)
	case p.accept("TRUNCATE"):
		return p.truncate(at)
	case p.accept("UPDATE"):
		return p.update(at)
	case p.accept("ALTER"):
		return p.alter(at)
	case p.atCopyFrom():
		return p.copyFrom(at)
	case p.accept("DROP"):
		return p.drop(at)
	case p.accept("DESCRIBE"), p.accept("DESC"):
		if p.atQuery() || p.is("(") || p.is("TABLE") {
			return &Describe{At: at, Query: p.outerQuery()}
		}
		return &Describe{At: at, Query: selectAll(p.table())}
	case p.accept("COPY"):
		return p.copyTo(at)
	case p.accept("SUMMARIZE"):
		return p.summarize(at)
	case p.accept("SHOW", "TABLES"), p.accept("SHOW", "ALL", "TABLES"):
		return &ShowTables{At: at}
	case p.accept("SHOW", "STATS", "FOR"):
		return &ShowStats{At: at, Table: p.dottedName()}
	case p.is("SHOW"):
		p.unsupported(p.tok.pos, "SHOW, other than SHOW TABLES and SHOW STATS FOR a table,")
	case unsupportedStatements[p.tok.key]:
		p.unsupported(p.tok.pos, p.tok.key)
	case !p.atQuery() && !p.is("(") && !p.is("TABLE") && !p.is("VALUES"):
		p.unexpected("a statement")
	}
	return p.outerQuery()
}

// outerQuery reads a query that ends a statement, and its options.
func (p *parser) outerQuery() *Query {
	q := p.query()
	for p.accept("OPTION") {
		q.Options = append(q.Options, parenList(p, p.option)...)
	}
	return q
}

func (p *parser) option() Option {
	o := Option{At: p.at(), Name: p.settingName()}
	p.expect("=")
	o.Value = p.settingValue()
	return o
}

func (p *parser) set(at At) Statement {
	p.settingScope()
	name := "TimeZone"
	if !p.accept("TIME", "ZONE") {
		name = p.settingName()
		p.expectOne("=", "TO")
	}
	if p.accept("DEFAULT") {
		return &Reset{At: at, Name: name}
	}
	return &Set{At: at, Name: name, Value: strings.Join(list(p, p.settingValue), ", ")}
}

// settingScope passes SESSION, the only scope that there is.
func (p *parser) settingScope() {
	if !isLabel(p.next) || p.next.key == "TO" {
		return
	}
	if p.is("GLOBAL") || p.is("LOCAL") || p.is("VARIABLE") || p.is("TRANSACTION") {
		p.unsupported(p.tok.pos, p.prev.key+" "+p.tok.key)
	}
	p.accept("SESSION")
}

func (p *parser) settingName() string {
	parts := []string{p.label().Name}
	for p.accept(".") {
		parts = append(parts, p.label().Name)
	}
	return strings.Join(parts, ".")
}

// settingValue reads a quoted value, or tokens with no space between them: -1, 128MB, a.b.
func (p *parser) settingValue() string {
	if p.tok.kind == tokString || p.tok.kind == tokQuoted {
		return p.advance().text
	}
	atEnd := func() bool { return p.tok.kind == tokEnd || p.is(",") || p.is(")") || p.is(";") }
	if atEnd() || p.tok.kind == tokParam {
		p.unexpected("a value")
	}
	start := p.advance().pos
	for !atEnd() && p.tok.pos == p.prev.end {
		p.advance()
	}
	return p.textFrom(start)
}

func (p *parser) explain(at At) Statement {
	e := &Explain{At: at, Analyze: p.accept("ANALYZE") || p.accept("ANALYSE") || p.accept("(", "ANALYZE", ")")}
	if p.is("(", "FORMAT") || p.is("(", "ANALYZE") {
		p.unsupported(p.tok.pos, "a list of EXPLAIN options")
	}
	// There is one kind of plan, so Pinot's words that choose among its own change nothing.
	if p.accept("PLAN") || p.accept("IMPLEMENTATION", "PLAN") {
		if p.acceptOne("INCLUDING", "EXCLUDING") != "" {
			p.accept("ALL")
			p.expect("ATTRIBUTES")
		}
		if p.acceptOne("WITH", "WITHOUT") != "" {
			p.expect("IMPLEMENTATION")
		}
		p.expect("FOR")
	}
	if p.is("EXPLAIN") {
		p.unexpected("a statement to explain")
	}
	e.Statement = p.statement()
	return e
}

// objectKind reads TABLE or VIEW after verb, and reports whether it was VIEW.
func (p *parser) objectKind(verb string) (view bool) {
	if _, typo := nearKeyword(p.tok); p.tok.kind == tokWord && !p.is("TABLE") && !p.is("VIEW") && !typo {
		p.unsupported(p.tok.pos, verb+" "+brief(p.tok.key))
	}
	return p.expectOne("TABLE", "VIEW") == "VIEW"
}

func (p *parser) create(at At) Statement {
	orReplace := p.accept("OR", "REPLACE")
	temp := p.acceptOne("TEMP", "TEMPORARY") != ""
	view := p.objectKind("CREATE")
	ifNotExists := p.accept("IF", "NOT", "EXISTS")
	if orReplace && ifNotExists {
		p.fail(at.Pos(), "OR REPLACE and IF NOT EXISTS cannot be used together")
	}
	name := p.dottedName()
	if view {
		v := &CreateView{At: at, Name: name, OrReplace: orReplace, Temp: temp, IfNotExists: ifNotExists, Columns: p.optionalNames()}
		p.expect("AS")
		start := p.tok.pos
		p.inView = true
		v.Query = p.query()
		v.Text = p.textFrom(start)
		return v
	}
	t := &CreateTable{At: at, Name: name, OrReplace: orReplace, Temp: temp, IfNotExists: ifNotExists}
	if after := p.peek(2).key; p.is("(") && after != "," && after != ")" {
		t.Columns = parenList(p, p.columnDef)
		if t.Options = p.tableOptions(); p.is("AS") {
			p.unsupported(p.tok.pos, "CREATE TABLE with both column types and AS")
		}
		return t
	}
	for _, column := range p.optionalNames() {
		t.Columns = append(t.Columns, ColumnDef{Name: column})
	}
	if t.Options = p.tableOptions(); !p.accept("AS") {
		p.unexpected("columns with types, or AS and a query")
	}
	t.Query = p.outerQuery()
	return t
}

func (p *parser) insert(at At) Statement {
	p.expect("INTO")
	s := &Insert{At: at, Table: p.dottedName()}
	if p.next.key != "(" && !startsQuery(p.next, p.peek(2)) {
		s.Columns = p.optionalNames()
	}
	s.Query = p.outerQuery()
	return s
}

func (p *parser) drop(at At) Statement {
	d := &Drop{At: at, View: p.objectKind("DROP"), IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName()}
	if p.is("CASCADE") {
		p.unsupported(p.tok.pos, "DROP with CASCADE")
	}
	p.accept("RESTRICT")
	return d
}
