package sql

// tableOptions reads WITH (name = 'value', ...), if that comes next.
func (p *parser) tableOptions() []Option {
	if !p.is("WITH", "(") {
		return nil
	}
	p.advance()
	return parenList(p, p.option)
}

func (p *parser) columnDef() ColumnDef {
	if p.is("CONSTRAINT") || p.next.key == "KEY" || constraints[p.tok.key] && p.next.key == "(" {
		p.unsupported(p.tok.pos, "a table constraint")
	}
	c := ColumnDef{Name: p.name(), Type: p.typeName()}
	for {
		switch {
		case p.accept("NOT", "NULL"):
			c.NotNull = true
		case p.accept("NULL"):
		case c.Default == nil && p.accept("DEFAULT"):
			start := p.tok.pos
			c.Default = p.exprAbove(precIs) // So that NOT NULL may follow.
			c.DefaultText = p.textFrom(start)
		case constraints[p.tok.key]:
			p.unsupported(p.tok.pos, p.tok.key+" on a column")
		default:
			return c
		}
	}
}

func (p *parser) delete(at At) Statement {
	p.expect("FROM")
	d := &Delete{At: at, Table: p.dottedName(), Alias: p.aliasName()}
	if p.accept("USING") {
		d.Using = list(p, p.tableRef)
	}
	d.Where = p.exprAfter("WHERE")
	return d
}

func (p *parser) truncate(at At) Statement {
	p.accept("TABLE")
	return &Delete{At: at, Table: p.dottedName()}
}

func (p *parser) update(at At) Statement {
	u := &Update{At: at, Table: p.dottedName()}
	if !p.is("SET") {
		u.Alias = p.aliasName()
	}
	p.expect("SET")
	u.Set = list(p, func() NamedArg {
		if p.is("(") {
			p.unsupported(p.tok.pos, "SET with a list of columns")
		}
		name := p.name()
		p.expect("=")
		return NamedArg{Name: name, Value: p.expr()}
	})
	if p.accept("FROM") {
		u.From = list(p, p.tableRef)
	}
	u.Where = p.exprAfter("WHERE")
	return u
}

func (p *parser) alter(at At) Statement {
	const others = "ALTER, other than ALTER TABLE ... ADD COLUMN,"
	if !p.accept("TABLE") {
		p.unsupported(at.Pos(), others)
	}
	a := &AddColumn{At: at, IfExists: p.accept("IF", "EXISTS"), Table: p.dottedName()}
	if !p.accept("ADD") {
		p.unsupported(p.tok.pos, others)
	}
	p.accept("COLUMN")
	a.IfNotExists, a.Column = p.accept("IF", "NOT", "EXISTS"), p.columnDef()
	return a
}

// atCopyFrom tells COPY ... FROM from COPY ... TO, which may begin alike.
func (p *parser) atCopyFrom() bool {
	if !p.is("COPY") || !isName(p.next) {
		return false
	}
	ahead := *p
	for ahead.advance(); isName(ahead.tok) || ahead.is(".") || ahead.is("(") || ahead.is(",") || ahead.is(")"); {
		ahead.advance()
	}
	return ahead.is("FROM")
}

func (p *parser) copyFrom(at At) Statement {
	p.expect("COPY")
	c := &CopyFrom{At: at, Table: p.dottedName(), Columns: p.optionalNames()}
	if p.expect("FROM"); p.tok.kind != tokString {
		p.unexpected("a path in single quotes")
	}
	c.Path = p.label()
	if p.accept("WITH") || p.is("(") {
		c.Options = parenList(p, p.readOption)
	}
	return c
}

func (p *parser) readOption() NamedArg {
	name := p.label()
	if p.is(",") || p.is(")") {
		return NamedArg{Name: name, Value: &Literal{At: At(name.Pos), Kind: BoolLit, Value: "true"}}
	}
	p.accept("=")
	return NamedArg{Name: name, Value: p.expr()}
}
