package source

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// MaxDepth is how deep a file's values, and so its types, may nest.
const MaxDepth = 256

// parseType reads a type as an option spells it, such as DECIMAL(9,2) or STRUCT(a INT, "b c" STRING)[].
func parseType(spelling string, depth int) (types.Type, error) {
	spelling = strings.TrimSpace(spelling)
	malformed := fmt.Errorf("the type %s is malformed", Show([]byte(spelling)))
	if depth > MaxDepth {
		return types.Type{}, fmt.Errorf("a type may nest at most %d deep", MaxDepth)
	}
	if element, ok := strings.CutSuffix(spelling, "[]"); ok {
		t, err := parseType(element, depth+1)
		return types.Array(t), err
	}
	name, list, hasList := strings.Cut(spelling, "(")
	name = strings.ToUpper(strings.TrimSpace(name))
	list, closed := strings.CutSuffix(list, ")")
	if hasList && !closed {
		return types.Type{}, malformed
	}
	var fields []types.Field
	var params []int
	for _, item := range splitList(list) {
		var f types.Field
		var err error
		switch name {
		case "STRUCT":
			f.Name, item = cutName(item)
			fallthrough
		case "MAP":
			if f.Type, err = parseType(item, depth+1); err != nil {
				return f.Type, err
			}
			fields = append(fields, f)
		default:
			n, err := strconv.Atoi(item)
			if params = append(params, n); err != nil {
				return f.Type, malformed
			}
		}
	}
	switch {
	case name == "STRUCT" && len(fields) > 0:
		return types.Struct(fields...), nil
	case name == "MAP" && len(fields) == 2:
		return types.Map(fields[0].Type, fields[1].Type), nil
	case name == "STRUCT" || name == "MAP":
		return types.Type{}, malformed
	}
	return function.ParseTypeName(name, params)
}

// splitList splits at the commas that are outside quotes and parentheses.
func splitList(list string) (items []string) {
	if list == "" {
		return nil
	}
	start, depth, quoted := 0, 0, false
	for i, c := range list {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}

func cutName(item string) (name, rest string) {
	if !strings.HasPrefix(item, `"`) {
		name, rest, _ = strings.Cut(item, " ")
		return name, rest
	}
	for rest = item; strings.HasPrefix(rest, `"`); {
		var part string
		part, rest, _ = strings.Cut(rest[1:], `"`)
		name += `"` + part
	}
	return name[1:], rest
}
