package sql

import "strings"

// How tightly the operators bind, loosest first. The order is PostgreSQL's, but
// for the JSON arrows: they come before ||, so that 'a' || j ->> 'b' works.
const (
	precNone = iota
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precMatch // BETWEEN, IN, LIKE
	precOther // ||, bit operators, ~
	precArrow
	precAdd
	precMultiply
	precPower
	precZone
	precSign
	precPostfix
)

var precedences = map[string]int{
	"OR": precOr, "AND": precAnd, "IS": precIs, "ISNULL": precIs, "NOTNULL": precIs,
	"=": precCompare, "==": precCompare, "<>": precCompare, "!=": precCompare,
	"<": precCompare, "<=": precCompare, ">": precCompare, ">=": precCompare,
	"BETWEEN": precMatch, "IN": precMatch, "LIKE": precMatch, "ILIKE": precMatch, "NOT": precMatch,
	"||": precOther, "&": precOther, "|": precOther, "<<": precOther, ">>": precOther, "~": precOther, "!~": precOther,
	"->": precArrow, "->>": precArrow, "+": precAdd, "-": precAdd,
	"*": precMultiply, "/": precMultiply, "//": precMultiply, "%": precMultiply, "^": precPower, "**": precPower,
	"::": precPostfix, "[": precPostfix, ".": precPostfix,
}

var usualSpelling = map[string]string{"==": "=", "!=": "<>", "**": "^"}

func (p *parser) expr() Expr { return p.exprAbove(precNone) }

// exprAfter reads an expression if the keyword comes next, and is nil otherwise.
func (p *parser) exprAfter(keyword string) Expr {
	if p.accept(keyword) {
		return p.expr()
	}
	return nil
}

// exprAbove reads an expression whose operators all bind more tightly than floor.
func (p *parser) exprAbove(floor int) Expr {
	defer p.leave(p.enter())
	x := p.prefixed()
	for {
		prec := p.precedence()
		switch {
		case prec <= floor:
			return x
		case prec == precOr || prec == precAnd:
			x = p.logical(x, prec)
		default:
			p.deepen()
			x = p.operator(x, prec)
		}
	}
}

// precedence returns that of the operator that comes next, or precNone.
func (p *parser) precedence() int {
	switch {
	case p.is("AT", "TIME"):
		return precZone
	case p.is("SIMILAR", "TO"):
		return precMatch
	case p.is("NOT", "NULL"):
		return precIs
	}
	return precedences[p.tok.key]
}

func (p *parser) prefixed() Expr {
	at, op := p.at(), p.tok.key
	switch op {
	case "NOT":
		p.advance()
		return &Unary{At: at, Op: op, X: p.exprAbove(precNot)}
	case "~":
		p.advance()
		return &Unary{At: at, Op: op, X: p.exprAbove(precOther)}
	case "-", "+":
		p.advance()
		number := p.tok.kind == tokNumber
		x := p.exprAbove(precSign)
		if lit, ok := x.(*Literal); ok && number && op == "-" {
			return &Literal{At: at, Kind: lit.Kind, Value: "-" + lit.Value}
		}
		return &Unary{At: at, Op: op, X: x}
	}
	return p.primary()
}

func (p *parser) logical(x Expr, prec int) Expr {
	op := p.advance()
	chain, ok := x.(*Logical)
	if !ok || chain.Op != op.key {
		p.deepen()
		chain = &Logical{At: At(op.pos), Op: op.key, Args: []Expr{x}}
	}
	chain.Args = append(chain.Args, p.exprAbove(prec))
	return chain
}

// operator reads the operator that follows x, and its other operands.
func (p *parser) operator(x Expr, prec int) Expr {
	switch prec {
	case precIs:
		return p.isTest(x)
	case precMatch:
		return p.match(x)
	case precPostfix:
		return p.postfix(x)
	}
	at, op := p.at(), p.advance().key
	if usual, ok := usualSpelling[op]; ok {
		op = usual
	}
	switch {
	case op == "AT":
		p.expect("TIME", "ZONE")
		return &Call{At: at, Name: "timezone", Args: []Expr{p.exprAbove(prec), x}}
	case op == "~" || op == "!~":
		return p.negateIf(op == "!~", &Call{At: at, Name: "regexp_matches", Args: []Expr{x, p.exprAbove(prec)}})
	case op == "->":
		return &Binary{At: at, Op: op, L: x, R: p.arrowTarget(x)}
	case prec == precCompare && p.atQuantifier():
		q := &Quantified{At: at, X: x, Op: op, All: p.advance().key == "ALL"}
		operand := p.parenthesized()
		if sub, ok := operand.(*Subquery); ok {
			q.Query = sub.Query
		} else {
			q.Array = operand
		}
		return q
	}
	return &Binary{At: at, Op: op, L: x, R: p.exprAbove(prec)}
}

func (p *parser) atQuantifier() bool {
	return p.is("ANY", "(") || p.is("SOME", "(") || p.is("ALL", "(")
}

func (p *parser) negateIf(not bool, x Expr) Expr {
	if !not {
		return x
	}
	p.deepen()
	return &Unary{At: At(x.Pos()), Op: "NOT", X: x}
}

// arrowTarget reads the path after source ->. The same arrow writes a lambda,
// which shows itself by having several parameters, or by using its one.
func (p *parser) arrowTarget(source Expr) Expr {
	defer func(outer string) { p.arrowSource = outer }(p.arrowSource)
	switch source := source.(type) {
	case *Row:
		p.unsupported(source.Pos(), "a lambda function")
	case *ColumnRef:
		if len(source.Parts) == 1 {
			p.arrowSource = source.Parts[0].Name
		}
	}
	if p.is("(") { // j -> (j ->> 'key') looks a key up.
		p.arrowSource = ""
	}
	return p.exprAbove(precArrow)
}

func (p *parser) refuseLambda(use Ident) {
	if strings.EqualFold(use.Name, p.arrowSource) {
		p.unsupported(use.Pos, "a lambda function")
	}
}

func (p *parser) isTest(x Expr) Expr {
	at := p.at()
	if !p.accept("IS") {
		return &Is{At: at, X: x, Not: p.accept("NOT", "NULL") || p.advance().key == "NOTNULL", What: "NULL"}
	}
	not := p.accept("NOT")
	what := p.expectOne("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT")
	switch what {
	case "DISTINCT":
		p.expect("FROM")
		op := "IS DISTINCT FROM"
		if not {
			op = "IS NOT DISTINCT FROM"
		}
		return &Binary{At: at, Op: op, L: x, R: p.exprAbove(precIs)}
	case "UNKNOWN":
		what = "NULL"
	}
	return &Is{At: at, X: x, Not: not, What: what}
}

func (p *parser) match(x Expr) Expr {
	at, not := p.at(), p.accept("NOT")
	op := p.expectOne("BETWEEN", "IN", "LIKE", "ILIKE", "SIMILAR")
	switch op {
	case "BETWEEN":
		b := &Between{At: at, X: x, Not: not, Symmetric: p.acceptOne("SYMMETRIC", "ASYMMETRIC") == "SYMMETRIC"}
		b.Low = p.exprAbove(precMatch)
		p.expect("AND")
		b.High = p.exprAbove(precMatch)
		return b
	case "IN":
		if !p.is("(") {
			return p.negateIf(not, &Quantified{At: at, X: x, Op: "=", Array: p.exprAbove(precMatch)})
		}
		in := &In{At: at, X: x, Not: not}
		in.List, in.Query = p.listOrQuery()
		return in
	case "SIMILAR":
		p.expect("TO")
		op = "SIMILAR TO"
	}
	if p.atQuantifier() {
		p.unsupported(p.tok.pos, op+" "+p.tok.key)
	}
	like := &Like{At: at, Op: op, Not: not, X: x, Pattern: p.exprAbove(precMatch)}
	if p.accept("ESCAPE") {
		like.Escape = p.exprAbove(precMatch)
	}
	return like
}

func (p *parser) postfix(x Expr) Expr {
	at := p.at()
	switch p.advance().key {
	case "::":
		return &Cast{At: at, X: x, Type: p.typeName()}
	case ".":
		if p.is("*") {
			p.fail(p.tok.pos, ".* must follow a name and be a whole select item")
		}
		field := &Field{At: at, X: x, Name: p.label()}
		if p.is("(") {
			p.unsupported(field.Name.Pos, "calling a function with a dot")
		}
		return field
	}
	var low, high Expr
	if !p.is(":") {
		low = p.expr()
	}
	if !p.accept(":") {
		p.expect("]")
		return &Subscript{At: at, X: x, Index: low}
	}
	if !p.is("]") {
		high = p.expr()
	}
	if p.is(":") {
		p.unsupported(p.tok.pos, "a slice with a step")
	}
	p.expect("]")
	return &Slice{At: at, X: x, Low: low, High: high}
}
