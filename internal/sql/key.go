package sql

import (
	"fmt"
	"reflect"
	"strings"
)

// Key returns a text that is equal for expressions that are written alike, apart
// from spacing, parentheses and the case of keywords and identifiers.
func Key(e Expr) string {
	var key strings.Builder
	writeKey(&key, reflect.ValueOf(e))
	return key.String()
}

func writeKey(key *strings.Builder, v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if !v.IsNil() {
			writeKey(key, v.Elem())
		}
	case reflect.Slice:
		key.WriteByte('[')
		for i := range v.Len() {
			writeKey(key, v.Index(i))
		}
		key.WriteByte(']')
	case reflect.Struct:
		t := v.Type()
		key.WriteString(t.Name())
		if table, ok := reflect.TypeAssert[Table](v); ok && table.File {
			fmt.Fprintf(key, "%q", table.Name[0].Name) // A path's case matters.
		}
		for i := range v.NumField() {
			switch name := t.Field(i).Name; {
			case name == "At", name == "Pos", name == "Text", name == "Quoted":
			case name == "Name" && v.Field(i).Kind() == reflect.String:
				fmt.Fprintf(key, "%q", strings.ToLower(v.Field(i).String()))
			default:
				writeKey(key, v.Field(i))
			}
		}
	default:
		fmt.Fprintf(key, "%#v", v)
	}
	key.WriteByte(',')
}
