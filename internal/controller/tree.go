package controller

import (
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Statements are built as syntax trees, so that no name or path is ever read as SQL.

func ident(name string) sql.Ident { return sql.Ident{Name: name, Quoted: true} }

func column(name string) sql.Expr { return &sql.ColumnRef{Parts: []sql.Ident{ident(name)}} }

func text(value string) sql.Expr { return &sql.Literal{Kind: sql.StringLit, Value: value} }

func call(name string, args ...sql.Expr) sql.Expr { return &sql.Call{Name: name, Args: args} }

func null(t types.Type) sql.Expr {
	bare := &sql.Literal{Kind: sql.NullLit}
	if t.Kind == types.KindNull {
		return bare
	}
	return &sql.Cast{X: bare, Type: sql.TypeNameOf(t)}
}

// projection is a SELECT whose items have different names.
type projection struct {
	sql.Select
	names map[string]bool
}

func (p *projection) has(name string) bool { return p.names[fold(name)] }

// add adds an item, unless its name is taken.
func (p *projection) add(name string, value sql.Expr) {
	if p.has(name) {
		return
	}
	if p.names == nil {
		p.names = map[string]bool{}
	}
	p.names[fold(name)] = true
	p.Items = append(p.Items, sql.SelectItem{Expr: value, Alias: ident(name), Text: name})
}

// from returns the query of the items over source, which may be nil.
func (p *projection) from(source sql.TableRef) *sql.Query {
	body := p.Select
	if source != nil {
		body.From = []sql.TableRef{source}
	}
	return &sql.Query{Body: &body}
}

func (p *projection) table(source sql.TableRef) sql.TableRef {
	return &sql.Derived{Query: p.from(source)}
}
