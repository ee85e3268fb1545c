package sql

// atQuery reports whether a query begins here with a keyword.
func (p *parser) atQuery() bool { return startsQuery(p.tok, p.next) }

func startsQuery(first, second token) bool {
	switch first.key {
	case "SELECT", "FROM", "WITH":
		return true
	case "VALUES": // Also a common name for a column.
		return second.key == "(" || second.key == "ROW" || second.kind == tokNumber || second.kind == tokString
	case "PIVOT", "UNPIVOT", "SUMMARIZE", "DESCRIBE": // All but PIVOT are for queryTerm to refuse.
		if first.key == "PIVOT" && second.key == "(" {
			return true
		}
		return isName(second) && !needsAS[second.key] || second.kind == tokString || startsQuery(second, token{})
	}
	return false
}

func (p *parser) parenQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) query() *Query {
	defer p.leave(p.enter())
	q := &Query{At: p.at()}
	if p.accept("WITH") {
		q.Recursive = p.accept("RECURSIVE")
		q.With = list(p, p.cte)
	}
	return p.finishQuery(q, p.queryTerm())
}

// continueQuery reads the rest of a query whose first term, in parentheses, was first.
func (p *parser) continueQuery(first *Query) *Query {
	if !continuesQuery[p.tok.key] {
		return first
	}
	p.deepen()
	return p.finishQuery(&Query{At: first.At}, asBody(first))
}

func (p *parser) finishQuery(q *Query, first QueryBody) *Query {
	q.Body = p.setOperations(first, false)
	if p.accept("ORDER") {
		p.expect("BY")
		q.OrderBy = p.sortKeys()
	}
	p.rowLimits(q)
	if inner, ok := asBody(q).(*Query); ok {
		return inner
	}
	return q
}

// asBody returns the body of q if it has no other clause, and q otherwise.
func asBody(q *Query) QueryBody {
	if q.With == nil && q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		return q.Body
	}
	return q
}

func (p *parser) cte() CTE {
	c := CTE{Name: p.name(), Columns: p.optionalNames()}
	p.expect("AS")
	c.Inlined = p.accept("NOT", "MATERIALIZED")
	c.Materialized = !c.Inlined && p.accept("MATERIALIZED")
	c.Query = p.parenQuery()
	return c
}

// setOperations reads the set operations that follow left. INTERSECT binds more
// tightly than the others.
func (p *parser) setOperations(left QueryBody, onlyIntersect bool) QueryBody {
	for {
		at, op := p.at(), p.acceptOne("INTERSECT")
		if op == "" && !onlyIntersect {
			op = p.acceptOne("UNION", "EXCEPT", "MINUS")
		}
		switch op {
		case "":
			return left
		case "MINUS":
			op = "EXCEPT"
		}
		all := p.acceptOne("ALL", "DISTINCT") == "ALL"
		chain, ok := left.(*SetOp)
		if !ok || chain.Op != op || chain.All != all {
			p.deepen()
			chain = &SetOp{At: at, Op: op, All: all, Inputs: []QueryBody{left}}
		}
		outer := p.enter()
		right := p.queryTerm()
		if op != "INTERSECT" {
			right = p.setOperations(right, true)
		}
		p.leave(outer)
		chain.Inputs = append(chain.Inputs, right)
		left = chain
	}
}

func (p *parser) queryTerm() QueryBody {
	switch {
	case p.is("SELECT"), p.is("FROM"):
		return p.selectBody()
	case p.is("PIVOT"):
		return p.pivotQuery()
	case p.is("VALUES"):
		return p.values()
	case p.is("("):
		return asBody(p.parenQuery())
	case p.accept("TABLE"):
		return selectAll(&Table{At: p.at(), Name: p.dottedName()}).Body
	case unsupportedStatements[p.tok.key], p.is("INSERT"), p.is("UPDATE"), p.is("DELETE"), p.is("DESCRIBE"):
		p.unsupported(p.tok.pos, p.tok.key+" in a query")
	}
	p.unexpected("a query")
	return nil
}

// selectAll returns SELECT * FROM t.
func selectAll(t TableRef) *Query {
	at := At(t.Pos())
	return &Query{At: at, Body: &Select{At: at, Items: onlyStar(at), From: []TableRef{t}}}
}

func onlyStar(at At) []SelectItem { return []SelectItem{{Expr: &Star{At: at}, Text: "*"}} }

func (p *parser) values() *Values {
	v := &Values{At: At(p.advance().pos)}
	width := 0
	v.Rows = list(p, func() []Expr {
		pos := p.tok.pos
		var row []Expr
		if p.accept("ROW") || p.is("(") {
			row = parenList(p, p.expr)
		} else {
			row = []Expr{p.expr()}
		}
		if width != 0 && len(row) != width {
			p.fail(pos, "the rows of VALUES differ in length: the first has %d, and this one %d", width, len(row))
		}
		width = len(row)
		return row
	})
	return v
}

func (p *parser) sortKeys() []OrderItem {
	if at := p.at(); p.accept("ALL") {
		return []OrderItem{p.direction(&Star{At: at})}
	}
	return list(p, p.orderItem)
}

func (p *parser) orderItem() OrderItem { return p.direction(p.expr()) }

func (p *parser) direction(key Expr) OrderItem {
	item := OrderItem{Expr: key, Desc: p.acceptOne("ASC", "DESC") == "DESC"}
	if p.accept("NULLS") {
		item.Nulls = NullsLast
		if p.expectOne("FIRST", "LAST") == "FIRST" {
			item.Nulls = NullsFirst
		}
	}
	return item
}

// rowLimits reads LIMIT or FETCH, and OFFSET, in either order.
func (p *parser) rowLimits(q *Query) {
	limited := false
	for {
		switch {
		case q.Offset == nil && p.accept("OFFSET"):
			q.Offset = p.expr()
			p.acceptOne("ROW", "ROWS")
		case !limited && p.accept("LIMIT"):
			limited = true
			if !p.accept("ALL") {
				q.Limit = p.rowCount()
				if q.Offset == nil && p.accept(",") {
					q.Offset, q.Limit = q.Limit, p.rowCount()
				}
			}
		case !limited && p.accept("FETCH"):
			limited = true
			p.expectOne("FIRST", "NEXT")
			q.Limit = &Literal{At: p.at(), Kind: IntLit, Value: "1"}
			if !p.is("ROW") && !p.is("ROWS") {
				q.Limit = p.rowCount()
			}
			p.expectOne("ROW", "ROWS")
			p.expect("ONLY")
		default:
			return
		}
	}
}

func (p *parser) rowCount() Expr {
	if p.next.key == "PERCENT" || p.next.key == "%" && p.peek(2).kind != tokNumber {
		p.unsupported(p.tok.pos, "a limit in percent")
	}
	return p.expr()
}
