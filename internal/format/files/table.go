package files

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// table reads its files one by one, and gives each the table's columns.
type table struct {
	kind    *kind
	env     source.Env
	files   []blob.Object
	options optionSet

	together source.Table // Nil if the files differ, and each is opened by itself when its turn comes.
	fields   []types.Field
	ofPath   map[int]*pathColumn // By field.
	rows     int64
	widths   []int // By field, if the files are opened apart.
}

func (t *table) openTogether() (err error) {
	if t.together, err = t.kind.open(t.env, t.files, t.options); err == nil {
		t.fields, t.rows = slices.Clone(t.together.Fields()), t.together.Rows()
	}
	return err
}

// openApart finds the columns of all the files, and remembers nothing of any one.
func (t *table) openApart() error {
	places := map[string]int{}
	for i, file := range t.files {
		one, err := t.kind.open(t.env, t.files[i:i+1], t.options)
		if err != nil {
			return err
		}
		t.rows += one.Rows()
		for k, f := range one.Fields() {
			place, known := places[strings.ToLower(f.Name)]
			if !known {
				place, places[strings.ToLower(f.Name)] = len(t.fields), len(t.fields)
				t.fields, t.widths = append(t.fields, types.Field{Name: f.Name, Type: types.Null}), append(t.widths, 0)
			}
			if untyped, ok := one.(source.Untyped); ok && untyped.Blank(k) {
				continue
			}
			had := t.fields[place].Type
			if t.fields[place].Type = widest(had, f.Type); t.fields[place].Type.Kind == types.KindString && (had.IsNested() || f.Type.IsNested()) {
				return fault.New(fault.Validation, "the column %q is %s in %s, but %s in the files before it", f.Name, f.Type, file.Path, had)
			}
			t.widths[place] = max(t.widths[place], one.Estimate(k).Width)
		}
	}
	for i := range t.fields {
		if t.fields[i].Type.Kind == types.KindNull {
			t.fields[i].Type = types.String
		}
	}
	return nil
}

// part returns one file's own table, and for each of some fields its place there, or -1.
func (t *table) part(file int, fields []int, mem *memory.Account) (_ format.Table, places []int, err error) {
	places = slices.Clone(fields)
	if t.together != nil {
		return t.together.Only(file), places, nil
	}
	env := t.env
	env.Mem = mem
	one, err := t.kind.open(env, t.files[file:file+1], t.options)
	if err != nil {
		return nil, nil, err
	}
	own := map[string]int{}
	for i, f := range one.Fields() {
		own[strings.ToLower(f.Name)] = i + 1
	}
	// Every column is widened, read or not, so that ignore_errors always skips the same rows.
	if untyped, ok := one.(source.Untyped); ok {
		for field, f := range t.fields {
			if place := own[strings.ToLower(f.Name)] - 1; place >= 0 && t.ofPath[field] == nil {
				untyped.Widen(place, f.Type)
			}
		}
	}
	for i, field := range fields {
		places[i] = own[strings.ToLower(t.fields[field].Name)] - 1
	}
	return one, places, nil
}

func (t *table) Fields() []types.Field { return t.fields }

func (t *table) Rows() int64 { return t.rows }

func (t *table) Estimate(field int) format.Estimate {
	switch {
	case t.ofPath[field] != nil:
		return t.ofPath[field].estimate
	case t.together != nil:
		return t.together.Estimate(field)
	}
	return format.Estimate{Width: t.widths[field]}
}

func (t *table) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	if t.together != nil && !slices.ContainsFunc(spec.Fields, func(field int) bool { return t.ofPath[field] != nil }) {
		return t.together.Scan(spec, mem)
	}
	return &scan{table: t, spec: spec, mem: mem.Child()}, nil
}
