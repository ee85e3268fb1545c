package bind

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// from binds a FROM clause. Each of its items may use the columns of those before it.
func (f *frame) from(refs []sql.TableRef) (plan.Node, *scope) {
	if len(refs) == 0 {
		return oneRow(), new(scope)
	}
	node, names := f.tableRef(refs[0])
	for _, ref := range refs[1:] {
		node, names = f.join(node, names, &sql.Join{At: sql.At(ref.Pos()), Kind: sql.CrossJoin, Right: ref})
	}
	return node, names
}

func (f *frame) tableRef(ref sql.TableRef) (plan.Node, *scope) {
	var (
		rel   relation
		name  string
		alias sql.Alias
	)
	switch ref := ref.(type) {
	case *sql.Join:
		left, names := f.tableRef(ref.Left)
		return f.join(left, names, ref)
	case *sql.Sampled:
		node, names := f.from(ref.Tables)
		return f.sample(node, ref), names
	case *sql.Pivot:
		rel, alias = f.pivot(ref), ref.Alias
	case *sql.Derived:
		rel, alias = f.query(ref.Query), ref.Alias
	case *sql.TableFunc:
		rel, name, alias = f.tableFunction(ref), ref.Name, ref.Alias
	case *sql.Table:
		rel, name = f.table(ref)
		alias = ref.Alias
	}
	f.spend(1, len(rel.columns))
	name = cmp.Or(alias.Name.Name, name)
	names := newScope(name, f.renamed(rel, name, alias.Columns))
	if fn, ok := ref.(*sql.TableFunc); ok {
		names.sources[0].scalar = len(rel.columns) == 1 && readerOf(fn.Name) == ""
	}
	return rel.node, names
}

// renamed gives the first columns of rel new names.
func (f *frame) renamed(rel relation, table string, names []sql.Ident) relation {
	if len(names) > len(rel.names) {
		f.invalid(names[len(rel.names)].Pos, "%q has %s, but %d names are given", table, plural(len(rel.names), "column"), len(names))
	}
	rel.names = append(identNames(names), rel.names[len(names):]...)
	return rel
}

// fileExtensions are those that make a name that is no table's into a path.
var fileExtensions = []string{".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".avro", ".gz", ".zst"}

// table binds a name in FROM, and returns what its columns are qualified with.
func (f *frame) table(ref *sql.Table) (relation, string) {
	parts := identNames(ref.Name)
	whole, last := strings.Join(parts, "."), parts[len(parts)-1]
	if !ref.File {
		if c := f.findCTE(whole); c != nil {
			return f.useCTE(c, ref.Pos()), last
		}
		found, ok := f.cat.Lookup(whole)
		if !ok && len(parts) > 1 && !slices.ContainsFunc(parts[:len(parts)-1], func(s string) bool { return !isDefaultSchema(s) }) {
			found, ok = f.cat.Lookup(last)
		}
		switch {
		case ok && found.Table != nil:
			key := "table " + fold(whole)
			if f.opened[key] == nil {
				f.opened[key] = found.Table
			}
			return f.scan(found.Name, f.opened[key], found.Stats), last
		case ok:
			return f.inDialectOrder(f.view(found, ref.Pos())), last
		case !slices.Contains(fileExtensions, fold(filepath.Ext(whole))):
			known := slices.Clone(f.cat.Names())
			for c := f.ctes; c != nil; c = c.previous {
				known = append(known, c.def.Name.Name)
			}
			f.fail(ref.Pos(), fault.NoTable, "unknown table %q%s", whole, fault.DidYouMean(last, known))
		}
	}
	stem, _, _ := strings.Cut(filepath.Base(whole), ".")
	return f.scanFiles(ref, "", []string{whole}, nil), stem
}

func (f *frame) scanFiles(ref sql.TableRef, reader string, patterns []string, options map[string]types.Value) relation {
	key := fmt.Sprintf("%q %q", reader, patterns)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		key += fmt.Sprintf(" %q %q", name, expr.Key(&expr.Const{Value: options[name]}))
	}
	if f.opened[key] == nil {
		table, err := f.cat.OpenFiles(reader, patterns, options)
		f.check(ref.Pos(), err)
		f.opened[key] = table
	}
	name := patterns[0]
	if len(patterns) > 1 {
		name += ", ..."
	}
	return f.scan(name, f.opened[key], nil)
}

func (f *frame) scan(name string, table format.Table, stats tablestats.Table) relation {
	columns := mapped(table.Fields(), func(fd types.Field) *expr.Column { return f.ids.NewColumn(fd.Name, fd.Type) })
	node := &plan.Scan{Name: name, Table: table, Stats: stats, Fields: upTo(len(columns)), Read: slices.Clone(columns), Output: slices.Clone(columns)}
	return f.inDialectOrder(relation{node: node, columns: columns, names: columnNames(columns)})
}

// inDialectOrder shows a table's columns as * lists them: by name in Pinot, and otherwise as declared.
func (f *frame) inDialectOrder(rel relation) relation {
	if !f.env.Pinot {
		return rel
	}
	order := upTo(len(rel.names))
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(rel.names[a], rel.names[b]) })
	return relation{
		node:    rel.node,
		columns: mapped(order, func(i int) *expr.Column { return rel.columns[i] }),
		names:   mapped(order, func(i int) string { return rel.names[i] }),
	}
}

// view binds a view's query, which sees nothing of the statement that uses it.
func (f *frame) view(view Relation, pos int) relation {
	if slices.Contains(f.views, fold(view.Name)) {
		f.invalid(pos, "view %q is defined in terms of itself", view.Name)
	}
	if len(f.views) == MaxViewDepth {
		f.fail(pos, fault.ResourceLimit, "views nest more than %d deep", MaxViewDepth)
	}
	inner := &frame{statement: f.statement, views: append(slices.Clip(f.views), fold(view.Name)), unseen: true, scope: new(scope)}
	if len(f.views) > 0 {
		return inner.viewQuery(view)
	}
	var rel relation
	if err := attempt(func() { rel = inner.viewQuery(view) }); err != nil {
		f.fail(pos, fault.CodeOf(err), "in view %q: %w", view.Name, err)
	}
	return rel
}

func (f *frame) viewQuery(view Relation) relation {
	if view.ViewQuery == nil && f.parsed[view.ViewSQL] == nil {
		parsed, err := sql.Parse(view.ViewSQL)
		if err != nil {
			f.fail(fault.NoPos, fault.CodeOf(err), "%v", err)
		}
		q, ok := parsed.(*sql.Query)
		if !ok {
			f.invalid(fault.NoPos, "the definition of %q is not a query", view.Name)
		}
		f.parsed[view.ViewSQL] = q
	}
	outer := f.env
	defer func() { f.env = outer }()
	f.env, f.env.Now = view.ViewEnv, outer.Now
	names := mapped(view.ViewColumns, func(name string) sql.Ident { return sql.Ident{Name: name} })
	return f.renamed(f.query(cmp.Or(view.ViewQuery, f.parsed[view.ViewSQL])), view.Name, names)
}
