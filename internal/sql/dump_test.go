package sql

import (
	"fmt"
	"reflect"
	"strings"
)

// dump writes a tree on one line, without its positions, sources and zero fields.
func dump(node any) string {
	switch n := node.(type) {
	case Ident:
		if n.Quoted {
			return `"` + n.Name + `"`
		}
		return n.Name
	case *ColumnRef:
		return strings.ReplaceAll(strings.Trim(dump(n.Parts), "[]"), " ", ".")
	case *Literal:
		return fmt.Sprintf([]string{"null%s", "%s", "%s", "%sd", "%sf", "'%s'", "x%x"}[n.Kind], n.Value)
	case *Binary:
		return "(" + dump(n.L) + " " + n.Op + " " + dump(n.R) + ")"
	}
	var parts []string
	switch v := reflect.Indirect(reflect.ValueOf(node)); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i).Interface()))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			switch name, field := v.Type().Field(i).Name, v.Field(i); {
			case name == "At" || name == "Text" || field.IsZero():
			case field.Kind() == reflect.Bool:
				parts = append(parts, name)
			default:
				parts = append(parts, name+":"+dump(field.Interface()))
			}
		}
		return v.Type().Name() + "{" + strings.Join(parts, " ") + "}"
	default:
		return fmt.Sprint(node)
	}
}

// visitNodes calls visit on every node under v that has a position, with its depth.
func visitNodes(v reflect.Value, depth int, visit func(node interface{ Pos() int }, depth int)) {
	switch v.Kind() {
	case reflect.Interface:
		visitNodes(v.Elem(), depth, visit)
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Interface().(interface{ Pos() int }), depth+1)
			visitNodes(v.Elem(), depth+1, visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			visitNodes(v.Index(i), depth, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			visitNodes(v.Field(i), depth, visit)
		}
	default:
	}
}
