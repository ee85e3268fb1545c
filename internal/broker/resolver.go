package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/files"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats/served"
	"github.com/spillway-db/spillway/internal/types"
)

// resolver shows the binder a snapshot of the catalog, and the files.
type resolver struct {
	snapshot *catalog.Snapshot
	files    *files.Statement
	stats    *served.Inquiry
	open     func(*catalog.Relation) (format.Table, error)
	used     []string
	err      error // Why a table that exists was reported missing.

	user   *auth.User
	hidden error // Why the user may not use the name last looked up, whether or not it exists.

	changed   bind.Relation // What changedTable stands for.
	typesOnly bool          // No rows will be read.

	// For hybrid tables. With no firstValue they are not split.
	catalog    *catalog.Catalog
	firstValue func(*sql.Query) (types.Value, error)
	hybrids    map[*catalog.Relation]bind.Relation
	boundaries []result.TimeBoundary
}

func (r *resolver) Lookup(name string) (bind.Relation, bool) {
	if name == changedTable && r.changed.Table != nil {
		r.used = append(r.used, r.changed.Name)
		return r.changed, true
	}
	found, realtime := r.sides(name)
	if stored, ok := strings.CutPrefix(name, oneSide); ok {
		found, _ = r.snapshot.Lookup(stored)
	}
	given := name
	if found != nil {
		name = found.RawName()
	}
	if r.hidden = r.user.CheckAs(auth.Read, name, given); found == nil || r.hidden != nil {
		table := r.information(name)
		return bind.Relation{Name: name, Table: table}, table != nil
	}
	if !slices.Contains(r.used, name) {
		r.used = append(r.used, name)
	}
	if realtime != nil {
		view, err := r.hybrid(found, realtime)
		r.err = cmp.Or(err, r.err)
		return view, err == nil
	}
	if found.View != nil {
		return bind.Relation{Name: found.Name, ViewSQL: found.View.SQL, ViewColumns: found.View.Columns, ViewEnv: envOf(found.View.Dialect)}, true
	}
	table, err := r.open(found)
	if err != nil {
		r.err = err
	}
	return bind.Relation{Name: found.Name, Table: table, Stats: r.stats.Of(found)}, err == nil
}

func envOf(d segment.Dialect) function.Env {
	return function.Env{Pinot: d.Pinot, IntegerDivision: d.IntegerDivision}
}

func (s *statement) dialect() segment.Dialect {
	return segment.Dialect{Pinot: s.opts.Pinot, IntegerDivision: s.opts.IntegerDivision}
}

func (r *resolver) hasUsed(name string) bool {
	return slices.ContainsFunc(r.used, func(used string) bool { return strings.EqualFold(used, name) })
}

func (r *resolver) Names() []string {
	return slices.DeleteFunc(r.snapshot.RawNames(), func(name string) bool { return !r.user.Sees(name) })
}

func (r *resolver) OpenFiles(reader string, patterns []string, options map[string]types.Value) (format.Table, error) {
	r.hidden = nil
	return r.files.Open(reader, patterns, options)
}

// missing is the error for a name that nothing has.
func (r *resolver) missing(name sql.Ident, view bool) error {
	return fault.At(name.Pos, fault.NoTable, "%s %q does not exist%s", catalog.Kind(view), name.Name, fault.DidYouMean(name.Name, r.Names()))
}

// ownName returns a dotted name's last part. The others may only be other engines' names for the one schema.
func ownName(parts []sql.Ident) (sql.Ident, error) {
	for _, part := range parts[:len(parts)-1] {
		if !slices.Contains([]string{"main", "public", "default", "memory", "temp"}, strings.ToLower(part.Name)) {
			return sql.Ident{}, fault.At(part.Pos, fault.NoTable, "schema %q does not exist", part.Name)
		}
	}
	return parts[len(parts)-1], nil
}
