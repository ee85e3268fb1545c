package sql

import "github.com/spillway-db/spillway/internal/types"

// TypeNameOf returns the name that binds to t.
func TypeNameOf(t types.Type) *TypeName {
	name := &TypeName{Name: t.Kind.String()}
	if t.Kind == types.KindDecimal {
		name.Params = []int{t.Precision, t.Scale}
	}
	for _, field := range t.Fields {
		if name.Elems = append(name.Elems, TypeNameOf(field.Type)); t.Kind == types.KindStruct {
			name.Fields = append(name.Fields, Ident{Name: field.Name})
		}
	}
	return name
}
