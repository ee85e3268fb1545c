package catalog

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
)

// The records are part of the format on disk (docs/tables.md).
const (
	definitionPrefix = "definition/" // Then the name, in lower case.
	rootPrefix       = "root/"       // Then the table's ID.
	schemaPrefix     = "schema/"     // Then a Pinot schema's name, in lower case.
)

type definition struct {
	Name    string         `json:"name"`
	View    *View          `json:"view,omitzero"`
	Table   string         `json:"table,omitzero"`
	Columns []storedColumn `json:"columns,omitzero"`
	SortKey []int          `json:"sortKey,omitzero"` // Column IDs.
	Pinot   string         `json:"pinotConfig,omitzero"`
	Copies  int            `json:"replication,omitzero"`
}

type root struct {
	Manifests   []string              `json:"manifests"`
	Attachments map[string]Attachment `json:"attachments,omitempty"`
}

type storedColumn struct {
	ID int `json:"id"`
	storedField
	NotNull bool            `json:"notNull,omitzero"`
	Bloom   bool            `json:"bloomFilter,omitzero"`
	Default string          `json:"default,omitzero"`
	Dialect segment.Dialect `json:"dialect,omitzero"`
	Fill    []byte          `json:"fill,omitzero"`
}

type storedField struct {
	Name      string        `json:"name,omitzero"`
	Type      string        `json:"type"`
	Precision int           `json:"precision,omitzero"`
	Scale     int           `json:"scale,omitzero"`
	Fields    []storedField `json:"fields,omitzero"`
}

// storedKinds never change, whatever users are shown.
var storedKinds = []string{
	types.KindBoolean: "boolean", types.KindInt: "int", types.KindLong: "long", types.KindFloat: "float",
	types.KindDouble: "double", types.KindDecimal: "decimal", types.KindBigDecimal: "bigDecimal",
	types.KindString: "string", types.KindBytes: "bytes", types.KindJSON: "json", types.KindDate: "date",
	types.KindTime: "time", types.KindTimestamp: "timestamp", types.KindInterval: "interval",
	types.KindArray: "array", types.KindStruct: "struct", types.KindMap: "map",
}

func store(f types.Field) storedField {
	stored := storedField{Name: f.Name, Type: storedKinds[f.Type.Kind], Precision: f.Type.Precision, Scale: f.Type.Scale}
	for _, inner := range f.Type.Fields {
		stored.Fields = append(stored.Fields, store(inner))
	}
	return stored
}

func (s storedField) field() (types.Field, bool) {
	kind := slices.Index(storedKinds, s.Type)
	t, ok := types.Type{Kind: types.Kind(kind), Precision: s.Precision, Scale: s.Scale}, kind > 0
	for _, stored := range s.Fields {
		inner, known := stored.field()
		t.Fields, ok = append(t.Fields, inner), ok && known
	}
	return types.Field{Name: s.Name, Type: t}, ok
}

func definitionOf(r *Relation) definition {
	d := definition{Name: r.Name, View: r.View, Pinot: r.PinotConfig, Copies: r.Replication}
	if r.table != nil {
		d.Table = r.id
	}
	for _, c := range r.Columns {
		d.Columns = append(d.Columns, storedColumn{c.ID, store(c.Field), c.NotNull, c.Bloom, c.Default, c.Dialect, c.Fill})
	}
	for _, place := range r.SortKey {
		d.SortKey = append(d.SortKey, r.Columns[place].ID)
	}
	return d
}

func (d *definition) schema() (s segment.Schema, ok bool) {
	s.Replication = d.Copies
	for _, c := range d.Columns {
		field, known := c.field()
		if !known {
			return segment.Schema{}, false
		}
		s.Columns = append(s.Columns, Column{Field: field, ID: c.ID, NotNull: c.NotNull, Bloom: c.Bloom, Default: c.Default, Dialect: c.Dialect, Fill: c.Fill})
	}
	for _, id := range d.SortKey {
		s.SortKey = append(s.SortKey, slices.IndexFunc(s.Columns, func(c Column) bool { return c.ID == id }))
	}
	return s, !slices.Contains(s.SortKey, -1)
}

func encode(key string, record any) []byte {
	content, _ := json.Marshal(record) // Records hold nothing that JSON cannot.
	return segment.Seal(key, content)
}

func decode(entry kv.Entry, record any) bool {
	content, ok := segment.Unseal(entry.Key, entry.Value)
	return ok && json.Unmarshal(content, record) == nil
}

var (
	errRecord       = errors.New("its record in " + storeFile + " is damaged")
	errSharedRecord = errors.New("its record in etcd is damaged")
)

// load returns the relation that a definition describes, given all the records. Damage to it, or to its
// manifest, harms no other. It shares what it can with the known relations, any of which may be nil.
func (s *space) load(entry kv.Entry, records map[string]kv.Entry, known ...*Relation) *Relation {
	r := &Relation{Name: entry.Key[len(definitionPrefix):], home: s, definitionRevision: entry.Revision, damage: errRecord}
	if s.shared != nil {
		r.damage = errSharedRecord
	}
	var d definition
	if !decode(entry, &d) || d.View == nil && !segment.IsID(d.Table) {
		return r
	}
	if r.Name, r.View = d.Name, d.View; r.View != nil {
		r.damage = nil
		return r
	}
	rootEntry := records[rootPrefix+d.Table]
	r.table, r.rootRevision = s.newTable(d.Table), rootEntry.Revision
	schema, ok := d.schema()
	var manifests []segment.Manifest
	for _, other := range slices.Backward(known) {
		if r.SameTable(other) {
			r.table, manifests = other.table, append(manifests, other.manifest)
		}
	}
	var files root
	if ok && decode(rootEntry, &files) {
		r.Schema, r.PinotConfig, r.attachments = schema, d.Pinot, files.Attachments
		r.manifest, r.damage = segment.ReadManifest(r.dir, files.Manifests, manifests...)
	}
	return r
}
