// Package files turns the paths and globs of a statement into tables. It finds
// the files, saves pipes to disk, picks the reader for their format, and adds
// what is the same for every format: the filename column, Hive folders as
// columns, and files of different columns joined by name.
package files

import (
	"context"
	"maps"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/types"
)

// openingFloor is the memory that a file of ordinary records is sampled in.
const openingFloor = 2 << 20

// Opener is what an engine reads files with. It is safe for concurrent use.
type Opener struct {
	Blobs    *blob.Store
	Governor *memory.Governor
	Scratch  *scratch.Store

	// ListBytes is the most of the Go heap that one statement's lists of files may take.
	ListBytes int64

	allow func(path string) error // Nil allows all.
}

// Confined returns an opener that asks allow about each pattern before it touches
// anything, and about each file before it opens or names it. It suggests no paths.
func (o *Opener) Confined(allow func(path string) error) *Opener {
	confined := *o
	confined.allow = allow
	return &confined
}

func (o *Opener) check(path string) error {
	if o.allow == nil {
		return nil
	}
	return o.allow(path)
}

// Statement opens the files of one statement. Its tables are good until Close.
type Statement struct {
	*Opener
	ctx      context.Context
	disk     *scratch.Budget
	listed   int64
	pipes    map[string]blob.Object
	discards []func()
	skipped  source.Skipped
}

// Begin starts a statement, whose reading ends with ctx. scratchLimit is as for scratch.Store.NewBudget.
func (o *Opener) Begin(ctx context.Context, scratchLimit int64) *Statement {
	return &Statement{Opener: o, ctx: ctx, disk: o.Scratch.NewBudget(scratchLimit), pipes: map[string]blob.Object{}}
}

// Close removes what was saved of pipes, once every scan has ended, and returns what the user must be told.
func (s *Statement) Close() (warnings []string) {
	if s.skipped.Count() > 0 {
		grant, err := s.Governor.Admit(s.ctx, memory.Request{Small: true})
		var mem *memory.Account
		if err == nil {
			defer grant.Close()
			mem = grant.Account("reading files", nil)
		}
		warnings = append(warnings, s.skipped.Report(s.ctx, mem))
	}
	for _, discard := range s.discards {
		discard()
	}
	s.disk.Close()
	return warnings
}

// Open returns the table in the files that the patterns name: in the patterns'
// order, and sorted within each. The reader is what follows read_ in a function's
// name, or "" to go by the files' extension or, if that says nothing, their first bytes.
func (s *Statement) Open(reader string, patterns []string, options map[string]types.Value) (_ format.Table, err error) {
	kind, known := kinds[reader]
	if !known && reader != "" {
		return nil, unknownReader(reader)
	}
	common, rest, err := splitOptions("read_"+reader, options)
	if err != nil {
		return nil, err
	}
	files, err := s.find(patterns)
	if err != nil {
		return nil, err
	}
	grant, err := s.Governor.Admit(s.ctx, memory.Request{Floor: openingFloor, Small: true})
	if err != nil {
		return nil, err
	}
	defer grant.Close()
	env := source.Env{Context: s.ctx, Mem: grant.Account("reading files", nil), Skipped: &s.skipped}
	if !known {
		if kind, err = commonKind(env, files); err != nil {
			return nil, err
		}
	}
	if kind.text {
		files = withoutEmpty(files)
	}
	t := &table{kind: kind, env: env, files: files, options: kind.with(rest, common.unionByName)}
	if common.unionByName && len(files) > 1 && kind.union == nil {
		err = t.openApart()
	} else {
		err = t.openTogether()
	}
	if err != nil {
		return nil, err
	}
	if err := t.addPathColumns(common); err != nil {
		return nil, err
	}
	if t.together != nil && len(t.ofPath) == 0 {
		return t.together, nil
	}
	return t, nil
}

// commonOptions are those of source.CommonOptions.
type commonOptions struct {
	filename    string // The column's name; empty for none.
	unionByName bool
	hive        *bool // Nil is to detect.
	hiveTypes   []types.Field
	hiveAsText  bool
}

var commonSetters = map[string]func(o *commonOptions, s *source.Setting){
	"union_by_name":       func(o *commonOptions, s *source.Setting) { o.unionByName = s.Flag() },
	"hive_partitioning":   func(o *commonOptions, s *source.Setting) { o.hive = new(s.Flag()) },
	"hive_types":          func(o *commonOptions, s *source.Setting) { o.hiveTypes = s.Columns() },
	"hive_types_autocast": func(o *commonOptions, s *source.Setting) { o.hiveAsText = !s.Flag() },
	"filename": func(o *commonOptions, s *source.Setting) {
		if s.Type.Kind == types.KindString {
			o.filename = s.String()
		} else if s.Flag() {
			o.filename = "filename"
		}
	},
}

func splitOptions(function string, given map[string]types.Value) (common commonOptions, rest map[string]types.Value, err error) {
	own := maps.Clone(given)
	maps.DeleteFunc(own, func(name string, _ types.Value) bool { return commonSetters[name] == nil })
	rest = maps.Clone(given)
	maps.DeleteFunc(rest, func(name string, _ types.Value) bool { return commonSetters[name] != nil })
	err = (&source.Options[commonOptions]{Function: function, Setters: commonSetters}).Parse(own, &common)
	if err == nil && common.hiveTypes != nil && common.hive != nil && !*common.hive {
		err = fault.New(fault.Validation, "%s option hive_types needs hive_partitioning", function)
	}
	return common, rest, err
}

func fieldNamed(fields []types.Field, name string) int {
	for i, f := range fields {
		if strings.EqualFold(f.Name, name) {
			return i
		}
	}
	return -1
}
