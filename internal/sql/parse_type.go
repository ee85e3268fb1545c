package sql

import "strconv"

func (p *parser) typeName() *TypeName {
	defer p.leave(p.enter())
	t := p.elementType()
	for p.is("[") || p.is("ARRAY") {
		p.deepen()
		p.accept("ARRAY")
		if p.accept("[") {
			if p.tok.kind == tokNumber { // As in PostgreSQL, a length is only a remark.
				p.typeParam()
			}
			p.expect("]")
		}
		t = &TypeName{At: t.At, Name: "ARRAY", Elems: []*TypeName{t}}
	}
	return t
}

func (p *parser) elementType() *TypeName {
	p.accept("PG_CATALOG", ".")
	if !isName(p.tok) {
		p.unexpected("a type")
	}
	t := &TypeName{At: p.at(), Name: upperASCII(p.advance().text)}
	switch t.Name {
	case "ARRAY", "MAP", "STRUCT", "ROW":
		p.nestedType(t)
		return t
	case "ENUM":
		p.unsupported(t.Pos(), "the type ENUM")
	case "DOUBLE":
		if p.accept("PRECISION") {
			t.Name += " PRECISION"
		}
	case "CHARACTER", "CHAR", "BINARY", "BIT":
		if p.accept("VARYING") {
			t.Name += " VARYING"
		}
	case "TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT":
		if p.accept("UNSIGNED") {
			t.Name += " UNSIGNED"
		}
	}
	if p.is("(") {
		t.Params = parenList(p, p.typeParam)
	}
	if t.Name == "TIME" || t.Name == "TIMESTAMP" {
		switch {
		case p.accept("WITH", "TIME", "ZONE"), p.accept("WITH", "LOCAL", "TIME", "ZONE"):
			t.Name += " WITH TIME ZONE"
		case p.accept("WITHOUT", "TIME", "ZONE"):
			t.Name += " WITHOUT TIME ZONE"
		}
	}
	return t
}

// nestedType reads the types that t is made of, in parentheses or angle brackets.
func (p *parser) nestedType(t *TypeName) {
	closer := ">"
	if !p.accept("<") {
		p.expect("(")
		closer = ")"
	}
	switch t.Name {
	case "ARRAY":
		t.Elems = []*TypeName{p.typeName()}
	case "MAP":
		key := p.typeName()
		p.expect(",")
		t.Elems = []*TypeName{key, p.typeName()}
	default:
		t.Name = "STRUCT"
		t.Elems = list(p, func() *TypeName {
			t.Fields = append(t.Fields, p.label())
			p.accept(":")
			return p.typeName()
		})
	}
	if closer == ">" && p.is(">>") { // Take one half, and leave the other for the outer type.
		p.tok.key, p.tok.text = ">", ">"
		p.tok.pos++
		return
	}
	p.expect(closer)
}

func (p *parser) typeParam() int {
	n, err := strconv.ParseInt(p.tok.text, 10, 32)
	if p.tok.kind != tokNumber || err != nil {
		p.unexpected("a length or precision")
	}
	p.advance()
	return int(n)
}
