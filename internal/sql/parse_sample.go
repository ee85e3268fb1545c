package sql

// sample reads what follows USING SAMPLE or TABLESAMPLE: a size, with a method before or after it.
func (p *parser) sample(at At, tables ...TableRef) *Sampled {
	s := &Sampled{At: at, Tables: tables}
	method := p.acceptOne("RESERVOIR", "BERNOULLI", "SYSTEM")
	parenthesized := p.accept("(")
	if p.tok.kind != tokNumber {
		p.unexpected("a number of rows or a percentage")
	}
	s.Size = p.advance().text
	switch unit := p.acceptOne("%", "PERCENT", "ROWS"); unit {
	case "":
		s.Percent = method == "BERNOULLI" || method == "SYSTEM"
	default:
		s.Percent = unit != "ROWS"
	}
	if parenthesized {
		p.expect(")")
	}
	if method == "" && p.accept("(") {
		method = p.expectOne("RESERVOIR", "BERNOULLI", "SYSTEM")
		if !p.is(",") {
			p.expect(")")
		}
	}
	switch {
	case p.is("REPEATABLE") || p.is(",") && p.prev.key == method:
		p.unsupported(p.tok.pos, "a sample with a seed")
	case s.Percent && method == "RESERVOIR":
		p.unsupported(at.Pos(), "a reservoir sample of a percentage")
	}
	return s
}
