package sql

// Pivot groups the rows of Source, and gives each of Using a column for each
// combination of the values of On. PIVOT t ON ... is SELECT * FROM a Pivot.
type Pivot struct {
	At
	Source  TableRef
	On      []*PivotKey
	Using   []SelectItem // Empty for count(*).
	GroupBy []Ident      // Empty for the columns that On and Using do not name.
	Alias   Alias
}

// PivotKey is what a Pivot turns into columns. Its values are those of In, else
// those of Query, else all that the source has.
type PivotKey struct {
	Exprs []Expr // Several only with In, whose items are then rows of that length.
	In    []SelectItem
	Query *Query
}

func (*Pivot) tableRef() {}

// pivotQuery reads PIVOT t [ON ...] [USING ...] [GROUP BY ...].
func (p *parser) pivotQuery() QueryBody {
	v := &Pivot{At: At(p.advance().pos), Source: p.tableRef()}
	if !p.is("ON") && !p.is("USING") && !p.is("GROUP") {
		p.unexpected("ON, USING or GROUP BY")
	}
	if p.accept("ON") {
		v.On = list(p, p.pivotKey)
	}
	if p.accept("USING") {
		v.Using = list(p, p.selectItem)
	}
	v.GroupBy = p.pivotGroups()
	p.deepen()
	return selectAll(v).Body
}

// pivots reads each PIVOT (... FOR ...) that follows a table.
func (p *parser) pivots(t TableRef) TableRef {
	for at := p.at(); p.accept("PIVOT", "("); at = p.at() {
		p.deepen()
		v := &Pivot{At: at, Source: t, Using: list(p, p.selectItem)}
		p.expect("FOR")
		for len(v.On) == 0 || !p.is(")") && !p.is("GROUP") {
			key := p.pivotKey()
			if key.In == nil && key.Query == nil {
				p.unexpected("IN")
			}
			v.On = append(v.On, key)
		}
		v.GroupBy = p.pivotGroups()
		p.expect(")")
		v.Alias, t = p.alias(), v
	}
	return t
}

func (p *parser) pivotGroups() []Ident {
	if !p.accept("GROUP") {
		return nil
	}
	p.expect("BY")
	return list(p, p.name)
}

func (p *parser) pivotKey() *PivotKey {
	defer p.leave(p.enter())
	pos, x := p.tok.pos, p.pivotOperand()
	key := &PivotKey{Exprs: []Expr{x}}
	if p.accept("IN") {
		if startsQuery(p.next, p.peek(2)) {
			key.Query = p.parenQuery()
		} else {
			if row, ok := x.(*Row); ok {
				key.Exprs = row.Items
			}
			key.In = parenList(p, p.selectItem)
		}
	}
	if key.In == nil && p.inView {
		p.unsupported(pos, "in a view, PIVOT without its values listed by IN (...)")
	}
	return key
}

// pivotOperand reads an expression, perhaps a comparison, and stops before IN.
func (p *parser) pivotOperand() Expr {
	x := p.exprAbove(precMatch)
	if p.precedence() != precCompare {
		return x
	}
	p.deepen()
	at, op := p.at(), p.advance().key
	if usual, ok := usualSpelling[op]; ok {
		op = usual
	}
	return &Binary{At: at, Op: op, L: x, R: p.exprAbove(precMatch)}
}
