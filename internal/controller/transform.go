package controller

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Limits of a table's transforms.
const (
	maxTransforms = 1000
	maxChain      = 32
	maxFormula    = 16 << 10
)

var pinotDialect = function.Env{Pinot: true, IntegerDivision: true}

// pipeline is how a file's records become a table's rows. Its syntax trees are good for one statement.
type pipeline struct {
	schema *schema
	places map[string]int // Of the schema's fields, by folded name.

	transforms map[string]*formula // By folded name.
	stages     [][]*formula        // Each uses only the results of those before it.
	filter     *formula            // May be nil.
}

// formula is a transform or a filter.
type formula struct {
	column string // Empty for a filter.
	expr   sql.Expr
	uses   []string

	stage int // From 1; negative while it is being found.
}

func (f *formula) blame(err error) error {
	what := "the filterFunction"
	if f.column != "" {
		what = `the transform of column "` + f.column + `"`
	}
	return fault.New(fault.Validation, "%s: %v", what, err)
}

// newPipeline checks and orders the transforms of a schema and of a config, which may be nil.
func newPipeline(s *schema, config *tableConfig) (*pipeline, error) {
	p := &pipeline{schema: s, places: map[string]int{}, transforms: map[string]*formula{}}
	for place, f := range s.fields {
		p.places[fold(f.Name)] = place
	}
	var all []*formula
	var failure error
	add := func(column, text string) *formula {
		f := &formula{column: column}
		if err := f.parse(text); err != nil {
			failure = cmp.Or(failure, f.blame(err))
		}
		all = append(all, f)
		return f
	}
	if config != nil {
		ingestion := config.root.get("ingestionConfig")
		for _, item := range ingestion.get("transformConfigs").items() {
			column := item.get("columnName").name()
			item.require(p.transforms[fold(column)] == nil, "is a second transform of column %q", column)
			p.transforms[fold(column)] = add(column, item.get("transformFunction").text())
		}
		if text := ingestion.get("filterConfig").get("filterFunction").text(); text != "" {
			p.filter = add("", text)
		}
		failure = cmp.Or(config.root.err, failure)
	}
	for _, f := range s.fields {
		if f.transform != "" && p.transforms[fold(f.Name)] == nil {
			p.transforms[fold(f.Name)] = add(f.Name, f.transform)
		}
	}
	if failure != nil {
		return nil, failure
	}
	if len(all) > maxTransforms {
		return nil, invalid("a table may have at most %d transforms", maxTransforms)
	}
	return p, p.arrange(all)
}

func (p *pipeline) arrange(all []*formula) error {
	used := map[string]bool{}
	for _, f := range all {
		for _, name := range f.uses {
			used[fold(name)] = true
		}
	}
	for _, f := range all {
		if err := p.check(f); err != nil {
			return f.blame(err)
		}
		if f == p.filter {
			continue
		}
		if _, ok := p.typeOf(f.column); !ok && !used[fold(f.column)] {
			return f.blame(invalid("the schema has no such column, and no other transform uses it"))
		}
		if err := p.findStage(f); err != nil {
			return f.blame(err)
		}
		for len(p.stages) < f.stage {
			p.stages = append(p.stages, nil)
		}
		p.stages[f.stage-1] = append(p.stages[f.stage-1], f)
	}
	return nil
}

func (p *pipeline) findStage(f *formula) error {
	if f.stage < 0 {
		return invalid("column %q is computed from itself; give the file's field another name", f.column)
	} else if f.stage > 0 {
		return nil
	}
	f.stage = -1
	latest := 0
	for _, name := range f.uses {
		if earlier := p.transforms[fold(name)]; earlier != nil {
			if err := p.findStage(earlier); err != nil {
				return err
			}
			latest = max(latest, earlier.stage)
		}
	}
	if f.stage = latest + 1; f.stage > maxChain {
		return invalid("a chain may have at most %d transforms", maxChain)
	}
	return nil
}

// typeOf returns the type of a column of the table.
func (p *pipeline) typeOf(name string) (types.Type, bool) {
	if place, ok := p.places[fold(name)]; ok {
		return p.schema.fields[place].Type, true
	}
	return types.Null, false
}

var groovy = lazy.Regexp(`^\s*(?i:groovy)\s*\(`)

// parse takes only an expression of one record. In particular it can read no table or file, whoever ingests later.
func (f *formula) parse(text string) (err error) {
	switch {
	case groovy().MatchString(text):
		return invalid("Groovy is not supported; write it as a SQL expression")
	case len(text) > maxFormula:
		return invalid("it may have at most %d bytes", maxFormula)
	}
	if f.expr, err = sql.ParseExpr(text); err != nil {
		return err
	}
	sql.Walk(f.expr, func(e sql.Expr) bool {
		if ref, ok := e.(*sql.ColumnRef); ok && !slices.Contains(f.uses, ref.Parts[0].Name) {
			f.uses = append(f.uses, ref.Parts[0].Name)
		}
		if !ofOneRecord(e) {
			err = invalid("it must be a function of one record, with no subquery, aggregate, window, UNNEST, * or parameter")
		}
		return err == nil
	})
	return err
}

func ofOneRecord(e sql.Expr) bool {
	switch e := e.(type) {
	case *sql.Subquery, *sql.Exists, *sql.Star, *sql.Param:
		return false
	case *sql.In:
		return e.Query == nil
	case *sql.Quantified:
		return e.Query == nil
	case *sql.Array:
		return e.Query == nil
	case *sql.Call:
		groups := aggregate.Exists(pinotDialect, e.Name) && (len(e.Args) < 2 || !function.Exists(pinotDialect, e.Name))
		return e.Over == nil && !groups && !strings.EqualFold(e.Name, "unnest")
	}
	return true
}

// check binds a formula. The types of a file's own fields are not known yet, so any of a few will do.
func (p *pipeline) check(f *formula) (first error) {
	for _, guess := range []types.Type{types.Null, types.String, types.JSON} {
		var inputs projection
		inputs.add(" ", null(guess)) // A SELECT needs an item.
		for _, name := range f.uses {
			t, known := p.typeOf(name)
			if !known {
				t = guess
			}
			inputs.add(name, null(t))
		}
		var output projection
		if output.add("value", p.stored(f.column, f.expr)); f == p.filter {
			output.Where = &sql.Is{X: f.expr, Not: true, What: "TRUE"}
		}
		_, err := bind.Query(output.from(inputs.table(nil)), nil, pinotDialect)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// stored returns value in the type of the named column, if the table has it.
func (p *pipeline) stored(name string, value sql.Expr) sql.Expr {
	if t, ok := p.typeOf(name); ok {
		return call("toField", value, null(t), text(name))
	}
	return value
}

// inputs returns the names of the fields that a file may supply, each once.
func (p *pipeline) inputs() (names []string) {
	seen := map[string]bool{}
	note := func(name string) {
		if !seen[fold(name)] {
			names, seen[fold(name)] = append(names, name), true
		}
	}
	for _, f := range p.schema.fields {
		note(f.Name)
	}
	for _, f := range p.formulas() {
		for _, name := range f.uses {
			note(name)
		}
	}
	return names
}

func (p *pipeline) formulas() []*formula {
	all := slices.Concat(p.stages...)
	if p.filter != nil {
		all = append(all, p.filter)
	}
	return all
}

// insert returns the statement that adds a file's rows to the table. As in Pinot,
// a transform fills only what the file leaves NULL, and the filter names the rows to drop.
func (p *pipeline) insert(in *input) *sql.Insert {
	var row projection
	for _, name := range p.inputs() {
		t, isColumn := p.typeOf(name)
		computed := p.transforms[fold(name)] != nil
		switch {
		case !in.has(name) && !computed:
			row.add(name, null(t))
		case !in.has(name):
		case !isColumn && in.format == "json":
			row.add(name, &sql.Binary{Op: "->>", L: column(name), R: text("$")})
			if !computed {
				row.add(name+asJSON, column(name))
			}
		default:
			row.add(name, p.stored(name, in.value(name, t)))
		}
	}
	for _, f := range p.formulas() {
		f.preferJSON(row.has)
	}
	rows := row.table(in.table())
	for _, stage := range p.stages {
		var next projection
		for _, f := range stage {
			value := p.stored(f.column, f.expr)
			if row.has(f.column) {
				value = call("coalesce", column(f.column), value)
			}
			next.add(f.column, value)
		}
		for _, item := range row.Items {
			next.add(item.Alias.Name, column(item.Alias.Name))
		}
		row, rows = next, next.table(rows)
	}
	var output projection
	statement := &sql.Insert{Table: []sql.Ident{ident(p.schema.name)}}
	for _, f := range p.schema.fields {
		if in.has(f.Name) || p.transforms[fold(f.Name)] != nil { // The others get their DEFAULT.
			output.add(f.Name, column(f.Name))
			statement.Columns = append(statement.Columns, ident(f.Name))
		}
	}
	if p.filter != nil {
		output.Where = &sql.Is{X: p.filter.expr, Not: true, What: "TRUE"}
	}
	statement.Query = output.from(rows)
	return statement
}

// A field of a JSON file that is no column reaches formulas as its text, which the
// dialect converts as each function needs. Under this suffix it is still JSON.
const asJSON = " as JSON"

// preferJSON makes f use a field's JSON wherever its structure matters.
func (f *formula) preferJSON(exists func(name string) bool) {
	prefer := func(e sql.Expr) bool {
		ref, ok := e.(*sql.ColumnRef)
		if ok = ok && exists(ref.Parts[0].Name+asJSON); ok {
			ref.Parts[0].Name += asJSON
		}
		return ok
	}
	prefer(f.expr)
	sql.Walk(f.expr, func(e sql.Expr) bool {
		call, ok := e.(*sql.Call)
		if !ok || len(call.Args) == 0 {
			return true
		}
		switch name := function.FoldName(call.Name); {
		case name == "jsonformat", strings.HasPrefix(name, "tojson"):
			prefer(call.Args[0])
		case strings.HasPrefix(name, "array") && name != "arrayvalue" && prefer(call.Args[0]):
			call.Args[0] = &sql.Cast{X: call.Args[0], Type: sql.TypeNameOf(types.Array(types.String))}
		}
		return true
	})
}
