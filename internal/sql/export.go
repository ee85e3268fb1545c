package sql

// CopyTo is COPY (Query) TO Target (Options). COPY t (a, b) TO is COPY (SELECT a, b FROM t) TO.
type CopyTo struct {
	At
	Query   *Query
	Target  Expr // A string or a parameter.
	Options []CopyToOption
}

// CopyToOption is a name and what follows it: nothing, one value, or a list in parentheses.
type CopyToOption struct {
	Name   Ident
	Values []Ident
}

// Summarize is SUMMARIZE Query. SUMMARIZE t is SUMMARIZE SELECT * FROM t.
type Summarize struct {
	At
	Query *Query
}

func (*CopyTo) statement()    {}
func (*Summarize) statement() {}

func (p *parser) copyTo(at At) Statement {
	c := &CopyTo{At: at}
	if p.accept("(") {
		c.Query = p.outerQuery()
		p.expect(")")
	} else {
		c.Query = p.copiedTable()
	}
	p.expect("TO")
	switch p.tok.kind {
	case tokString:
		c.Target = p.stringLiteral()
	case tokParam:
		c.Target = p.param()
	default:
		p.unexpected("a path in single quotes")
	}
	if p.accept("WITH") || p.is("(") {
		c.Options = parenList(p, p.copyToOption)
	}
	return c
}

func (p *parser) copiedTable() *Query {
	table := &Table{At: p.at(), File: p.tok.kind == tokString}
	if table.File {
		table.Name = []Ident{p.label()}
	} else {
		table.Name = p.dottedName()
	}
	q := selectAll(table)
	if columns := p.optionalNames(); columns != nil {
		body := q.Body.(*Select)
		body.Items = nil
		for _, column := range columns {
			body.Items = append(body.Items, SelectItem{Expr: &ColumnRef{At: At(column.Pos), Parts: []Ident{column}}, Text: column.Name})
		}
	}
	return q
}

func (p *parser) copyToOption() CopyToOption {
	value := func() Ident {
		if !isLabel(p.tok) && p.tok.kind != tokNumber {
			p.unexpected("a value")
		}
		return identOf(p.advance())
	}
	o := CopyToOption{Name: p.label()}
	switch assigned := p.accept("="); {
	case p.is("("):
		o.Values = parenList(p, value)
	case p.accept("["):
		o.Values = list(p, value)
		p.expect("]")
	case assigned || !p.is(",") && !p.is(")"):
		o.Values = []Ident{value()}
	}
	return o
}

func (p *parser) summarize(at At) Statement {
	if p.atQuery() || p.is("(") || p.is("TABLE") {
		return &Summarize{At: at, Query: p.outerQuery()}
	}
	return &Summarize{At: at, Query: selectAll(p.table())}
}
