package controller

import (
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/types"
)

// The lists of a schema's fields, in the order of a table's columns.
const (
	dimensions = "dimensionFieldSpecs"
	metrics    = "metricFieldSpecs"
	dateTimes  = "dateTimeFieldSpecs"
	complexes  = "complexFieldSpecs"
)

var fieldLists = []string{dimensions, metrics, dateTimes, complexes}

// schema is a Pinot schema.
type schema struct {
	name     string
	fields   []field
	document map[string]any // As it was given. Its lists of fields are stale.
}

type field struct {
	catalog.Column
	transform string
	list      string
	spec      map[string]any
}

var dataTypes = []types.Type{
	types.Int, types.Long, types.Float, types.Double, types.BigDecimal,
	types.Boolean, types.Timestamp, types.String, types.JSON, types.Bytes,
}

var schemaRules = rules{
	"schemaName":                  applied,
	strings.Join(fieldLists, " "): each(fieldRules.judge),
	"primaryKeyColumns":           applied,
	"timeFieldSpec":               refused("describe the column in dateTimeFieldSpecs"),

	"enableColumnBasedNullHandling description tags": tuning,
}

var fieldRules = rules{
	"name dataType singleValueField notNull transformFunction format granularity fieldType childFieldSpecs": applied,

	"defaultNullValue defaultNullValueString": departs("defaultNullValue is not applied: a missing value is NULL"),
	"maxLength maxLengthExceedStrategy":       departs("maxLength is not applied: no value is cut"),
	"virtualColumnProvider":                   refused("there are no virtual columns"),

	"allowTrailingZeros sampleValue description tags aliases fieldId metadata": tuning,
}

const timeUnit = `(NANO|MICRO|MILLI)?SECONDS|MINUTES|HOURS|DAYS`

var (
	timeFormat = lazy.Regexp(`^(?i)([1-9]\d*:(` + timeUnit + `):(EPOCH|TIMESTAMP|SIMPLE_DATE_FORMAT(:.+)?)` +
		`|EPOCH(\|(` + timeUnit + `)(\|[1-9]\d*)?)?|TIMESTAMP|SIMPLE_DATE_FORMAT(\|.+)?)$`)
	granularity = lazy.Regexp(`^(?i)([1-9]\d*:(` + timeUnit + `)|(` + timeUnit + `)(\|[1-9]\d*)?)$`)
)

func parseSchema(text []byte, report *Report) (*schema, error) {
	root, err := readDocument("schema", text, report)
	if err != nil {
		return nil, err
	}
	s := &schema{name: tableName(root.get("schemaName")), document: root.object()}
	schemaRules.judge(root)
	seen := map[string]bool{}
	for _, list := range fieldLists {
		for _, spec := range root.get(list).items() {
			f := readField(spec, list)
			spec.require(!seen[fold(f.Name)], "repeats the name %q; names match in any case", f.Name)
			s.fields, seen[fold(f.Name)] = append(s.fields, f), true
		}
	}
	for _, key := range root.get("primaryKeyColumns").items() {
		s.place(key, key.text())
	}
	if root.err == nil && (len(s.fields) == 0 || len(s.fields) > catalog.MaxColumns) {
		return nil, invalid("a schema must have from 1 to %d fields, in %s", catalog.MaxColumns, strings.Join(fieldLists, ", "))
	}
	return s, root.err
}

func readField(spec node, list string) field {
	f := field{list: list, spec: spec.object(), transform: spec.get("transformFunction").text()}
	f.Name, f.NotNull = spec.get("name").name(), spec.get("notNull").flag(false)
	if list == complexes && strings.EqualFold(spec.get("dataType").text(), "MAP") {
		children := spec.get("childFieldSpecs")
		f.Type = types.Map(readType(children.get("key")), readType(children.get("value")))
		return f
	}
	f.Type = readType(spec)
	switch list {
	case metrics:
		spec.require(f.Type.IsNumeric() || f.Type.Kind == types.KindBytes, "is a metric, so it must be one number or BYTES, not %s", f.Type)
	case dateTimes:
		format, step := spec.get("format"), spec.get("granularity")
		format.require(timeFormat().MatchString(format.text()), "must be like 1:MILLISECONDS:EPOCH, TIMESTAMP or SIMPLE_DATE_FORMAT|yyyy-MM-dd, not %.100q", format.text())
		step.require(granularity().MatchString(step.text()), "must be like 1:SECONDS, not %.100q", step.text())
	}
	return f
}

func readType(spec node) types.Type {
	name := spec.get("dataType")
	var known []string
	for _, t := range dataTypes {
		if known = append(known, t.String()); !strings.EqualFold(name.text(), t.String()) {
			continue
		}
		if spec.get("singleValueField").flag(true) {
			return t
		}
		return types.Array(t)
	}
	name.require(false, "must be one of %s, not %.100q", strings.Join(known, ", "), name.text())
	return types.String
}

func fold(name string) string { return strings.ToLower(name) }

func (s *schema) find(name string) int {
	return slices.IndexFunc(s.fields, func(f field) bool { return strings.EqualFold(f.Name, name) })
}

// place is find for a column that a setting names, and that must exist.
func (s *schema) place(setting node, name string) int {
	place := s.find(name)
	if place < 0 {
		var names []string
		for _, f := range s.fields {
			names = append(names, f.Name)
		}
		setting.require(false, "names the column %.100q, which the schema lacks%s", name, fault.DidYouMean(name, names))
	}
	return place
}

// nearestType returns the type by which a schema describes t.
func nearestType(t types.Type) types.Type {
	switch t.Kind {
	case types.KindArray:
		if !t.Item(0).IsNested() {
			return types.Array(nearestType(t.Item(0)))
		}
		return types.JSON
	case types.KindStruct, types.KindMap:
		return types.JSON
	case types.KindDecimal:
		return types.BigDecimal
	case types.KindDate, types.KindTime, types.KindInterval:
		return types.String
	}
	return t
}

func (f *field) describes(column catalog.Column) bool {
	return f.Type.Equal(column.Type) || f.Type.Equal(nearestType(column.Type))
}

// schemaOf returns the schema of a table as it is now, with a field for each column in
// order. SQL may have made or altered the table, so stored, which may be nil, counts only where it fits.
func schemaOf(table *catalog.Relation, stored *schema) *schema {
	s := &schema{name: table.RawName()}
	described := map[string]field{}
	if stored != nil {
		s.document = maps.Clone(stored.document)
		for _, f := range stored.fields {
			described[fold(f.Name)] = f
		}
	}
	for _, column := range table.Columns {
		f, ok := described[fold(column.Name)]
		if !ok || !f.describes(column) || f.NotNull != column.NotNull {
			f = derivedField(column)
		}
		f.Column = column
		s.fields = append(s.fields, f)
	}
	keys, _ := s.document["primaryKeyColumns"].([]any)
	if slices.ContainsFunc(keys, func(key any) bool { name, _ := key.(string); return s.find(name) < 0 }) {
		delete(s.document, "primaryKeyColumns")
	}
	return s
}

func derivedField(column catalog.Column) field {
	f, t := field{list: dimensions, spec: map[string]any{"name": column.Name}}, nearestType(column.Type)
	switch t.Kind {
	case types.KindArray:
		f.spec["singleValueField"], t = false, t.Item(0)
	case types.KindTimestamp:
		f.list, f.spec["format"], f.spec["granularity"] = dateTimes, "1:MILLISECONDS:TIMESTAMP", "1:MILLISECONDS"
	}
	if f.spec["dataType"] = t.String(); column.NotNull {
		f.spec["notNull"] = true
	}
	return f
}

func (s *schema) encode() []byte {
	document := map[string]any{}
	maps.Copy(document, s.document)
	document["schemaName"] = s.name
	for _, list := range fieldLists {
		specs := []any{}
		for _, f := range s.fields {
			if f.list == list {
				specs = append(specs, f.spec)
			}
		}
		if document[list] = specs; list == complexes && len(specs) == 0 {
			delete(document, list)
		}
	}
	return encode(document)
}

// extend returns a table's columns with those that s adds. It refuses any other change, but for dropping NOT NULL.
func (s *schema) extend(table *catalog.Relation) ([]catalog.Column, error) {
	columns, known := slices.Clone(table.Columns), map[int]bool{}
	for i, column := range columns {
		place, problem := s.find(column.Name), ""
		switch {
		case place < 0:
			problem = "lacks the column"
		case !s.fields[place].describes(column):
			problem = "changes the type, which is " + column.Type.String() + ", of the column"
		case s.fields[place].NotNull && !column.NotNull:
			problem = "adds notNull to the column"
		}
		if problem != "" {
			return nil, invalid("the schema %s %q; while table %q exists, its schema can only gain columns", problem, column.Name, table.Name)
		}
		columns[i].NotNull, known[place] = s.fields[place].NotNull, true
	}
	for place, f := range s.fields {
		if !known[place] {
			columns = append(columns, f.Column)
		}
	}
	return columns, nil
}
