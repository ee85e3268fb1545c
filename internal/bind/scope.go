package bind

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// field is a column under the name that a query knows it by.
type field struct {
	table  string
	name   string
	column *expr.Column
	merged bool // USING put another in its place, so it answers only to a qualified name.
}

// source is one item of FROM.
type source struct {
	name   string
	fields []*field
	byName map[string]*field
	scalar bool // A function of one column, whose alias stands for that column.
}

// scope is the names that FROM brings.
type scope struct {
	sources []*source
	star    []*field // What * expands to.
}

// newScope shows a relation under a name. A column's name that repeats gets a suffix.
func newScope(name string, rel relation) *scope {
	src := &source{name: name, byName: make(map[string]*field, len(rel.columns))}
	repeats := map[string]int{}
	for i, c := range rel.columns {
		column, first := rel.names[i], fold(rel.names[i])
		for src.byName[fold(column)] != nil {
			repeats[first]++
			column = rel.names[i] + "_" + strconv.Itoa(repeats[first])
		}
		fd := &field{table: name, name: column, column: c}
		src.fields, src.byName[fold(column)] = append(src.fields, fd), fd
	}
	return &scope{sources: []*source{src}, star: slices.Clone(src.fields)}
}

// joined returns the scope of both. It takes over the spare capacity of s.
func (s *scope) joined(right *scope) *scope {
	return &scope{sources: append(s.sources, right.sources...), star: append(s.star, right.star...)}
}

// find returns the fields that answer to a name. An empty table stands for any.
func (s *scope) find(table, name string) (found []*field) {
	name = fold(name)
	for _, src := range s.sources {
		if table != "" && !strings.EqualFold(src.name, table) {
			continue
		}
		if fd := src.byName[name]; fd != nil && (table != "" || !fd.merged) {
			found = append(found, fd)
		}
	}
	return found
}

func (s *scope) source(name string) *source {
	for _, src := range s.sources {
		if strings.EqualFold(src.name, name) {
			return src
		}
	}
	return nil
}

func (s *scope) columnSet() map[*expr.Column]bool {
	set := map[*expr.Column]bool{}
	for _, src := range s.sources {
		for _, fd := range src.fields {
			set[fd.column] = true
		}
	}
	return set
}

// aliasRule says when a name means a select item, if a column of FROM has it too.
type aliasRule uint8

const (
	noAliases         aliasRule = iota // Aliases are not visible at all.
	columnFirst                        // Never.
	aliasIfUnused                      // If the query groups, and no key uses the column.
	aliasUnlessKey                     // If the column is not itself a key.
	aliasBeforeColumn                  // Always.
)

// frame is the place where something is bound: the names that are visible, and what the clause allows.
type frame struct {
	*statement
	views  []string // The views being expanded, outermost first.
	unseen bool     // The text is not the statement's, so its positions mean nothing to the user.
	ctes   *cte     // The innermost visible one.
	outer  *frame
	scope  *scope

	block   *block
	clause  string // For messages.
	allows  kind
	aliases aliasRule

	// captured lists the columns of this frame that frames within it have used.
	captured []*expr.Column
}

// child returns a frame within f, with a block of its own.
func (f *frame) child(s *scope) *frame {
	return &frame{statement: f.statement, views: f.views, unseen: f.unseen, ctes: f.ctes, outer: f, scope: s, block: new(block)}
}

// in returns a frame beside f, for another clause of the same block.
func (f *frame) in(clause string, allows kind, aliases aliasRule) *frame {
	g := *f
	g.clause, g.allows, g.aliases, g.captured = clause, allows, aliases, nil
	return &g
}

// captures returns how many columns f and each frame around it have lent so far.
func (f *frame) captures() (counts []int) {
	for ; f != nil; f = f.outer {
		counts = append(counts, len(f.captured))
	}
	return counts
}

// column resolves a dotted name, in the nearest frame that knows it.
func (f *frame) column(ref *sql.ColumnRef) expr.Expr {
	for _, resolve := range []func(*frame, []sql.Ident) (expr.Expr, []sql.Ident){(*frame).resolve, (*frame).resolveRow} {
		for owner := f; owner != nil; owner = owner.outer {
			e, rest := resolve(owner, ref.Parts)
			if e == nil {
				continue
			}
			if owner != f {
				e = owner.lend(e)
			}
			for _, name := range rest {
				e = f.member(e, name)
			}
			return e
		}
	}
	f.unknownColumn(ref.Parts)
	return nil
}

// lend notes that a subquery uses e.
func (f *frame) lend(e expr.Expr) expr.Expr {
	if f.block.lifter != nil {
		e = f.block.lifter.lift(e)
	}
	f.captured = append(f.captured, expr.Columns(e)...)
	return e
}

// resolve finds what the first parts of a name mean in f alone, and returns the parts that remain.
func (f *frame) resolve(parts []sql.Ident) (expr.Expr, []sql.Ident) {
	if len(parts) > 2 && isDefaultSchema(parts[0].Name) {
		if found := f.scope.find(parts[1].Name, parts[2].Name); found != nil {
			return f.only(found, parts[2]).column, parts[3:]
		}
	}
	if len(parts) > 1 {
		if found := f.scope.find(parts[0].Name, parts[1].Name); found != nil {
			return f.only(found, parts[1]).column, parts[2:]
		}
	}
	found := f.scope.find("", parts[0].Name)
	// In t.c, a column that is called t and has no members does not hide a table further out.
	fits := func(e expr.Expr) bool { return len(parts) == 1 || hasMembers(e.Type()) }
	if f.aliases != noAliases {
		if it := f.block.aliases[fold(parts[0].Name)]; it != nil && fits(it.value) && f.prefersAlias(parts[0].Name, found) {
			return f.reference(it, parts[0].Pos), parts[1:]
		}
	}
	if found != nil && fits(found[0].column) {
		return f.only(found, parts[0]).column, parts[1:]
	}
	return nil, nil
}

func (f *frame) prefersAlias(name string, columns []*field) bool {
	// Pinot has no aliases in these clauses, so there one must not hide a column of an outer query.
	for g := f.outer; g != nil && f.env.Pinot && f.aliases == columnFirst; g = g.outer {
		if g.scope.find("", name) != nil {
			return false
		}
	}
	if len(columns) == 0 || f.aliases == aliasBeforeColumn {
		return true
	}
	switch blk, c := f.block, columns[0].column; f.aliases {
	case aliasIfUnused:
		return len(columns) > 1 || blk.grouped() && !blk.keyUses[c]
	case aliasUnlessKey:
		_, isKey := blk.keyIndex[expr.Key(c)]
		return !isKey
	}
	return false
}

// resolveRow takes the name of a table as a STRUCT of its columns.
func (f *frame) resolveRow(parts []sql.Ident) (expr.Expr, []sql.Ident) {
	src := f.scope.source(parts[0].Name)
	switch {
	case src == nil:
		return nil, nil
	case src.scalar && (len(parts) == 1 || hasMembers(src.fields[0].column.Of)):
		return src.fields[0].column, parts[1:]
	case src.scalar && len(parts) == 2 && strings.EqualFold(parts[1].Name, src.name):
		return src.fields[0].column, nil
	case len(parts) > 1:
		return nil, nil
	}
	values := mapped(src.fields, func(fd *field) expr.Expr { return fd.column })
	return must(expr.NewCall(f.env, "struct_pack", values, fieldNames(src.fields), f.at(parts[0].Pos))), nil
}

func fieldNames(fields []*field) []string {
	return mapped(fields, func(fd *field) string { return fd.name })
}

func (f *frame) only(found []*field, name sql.Ident) *field {
	if len(found) == 1 {
		return found[0]
	}
	a, b := found[0], found[1]
	if a.table == "" || b.table == "" || strings.EqualFold(a.table, b.table) {
		f.invalid(name.Pos, "column %q is ambiguous; give each table an alias of its own, and qualify the name", name.Name)
	}
	f.invalid(name.Pos, "column %q is ambiguous; write %s.%s or %s.%s", name.Name, a.table, a.name, b.table, b.name)
	return nil
}

func (f *frame) unknownColumn(parts []sql.Ident) {
	first := parts[0]
	var columns, tables []string
	for g := f; g != nil; g = g.outer {
		for _, src := range g.scope.sources {
			if len(parts) > 1 && strings.EqualFold(src.name, first.Name) {
				f.fail(parts[1].Pos, fault.UnknownColumn, "%q has no column %q%s", src.name, parts[1].Name, fault.DidYouMean(parts[1].Name, fieldNames(src.fields)))
			}
			columns, tables = append(columns, fieldNames(src.fields)...), append(tables, src.name)
		}
		if g.aliases != noAliases {
			columns = append(columns, slices.Sorted(maps.Keys(g.block.aliases))...)
		}
	}
	if len(parts) > 1 {
		if found := f.scope.find("", first.Name); found != nil {
			f.member(found[0].column, parts[1])
		}
		f.fail(first.Pos, fault.UnknownColumn, "no table %q in FROM%s", first.Name, fault.DidYouMean(first.Name, tables))
	}
	hint := fault.DidYouMean(first.Name, columns)
	if first.Quoted && hint == "" {
		hint = "; text goes in single quotes: '" + strings.ReplaceAll(first.Name, "'", "''") + "'"
	}
	f.fail(first.Pos, fault.UnknownColumn, "unknown column %q%s", first.Name, hint)
}

func hasMembers(t types.Type) bool {
	return t.Kind == types.KindStruct || t.Kind == types.KindMap || t.Kind == types.KindJSON
}

// member binds e.name.
func (f *frame) member(e expr.Expr, name sql.Ident) expr.Expr {
	if !hasMembers(e.Type()) {
		f.invalid(name.Pos, "a value of type %s has no field %q", e.Type(), name.Name)
	}
	return f.subscript(e, text(name.Name), name.Pos)
}

// isDefaultSchema reports whether name is what some client calls the only schema.
func isDefaultSchema(name string) bool {
	return slices.Contains([]string{"main", "default", "public", "memory", "temp"}, fold(name))
}
