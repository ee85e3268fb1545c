package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

// Argument is the value of a parameter: of $Name, or without a name, of the one in its place.
type Argument struct {
	Name  string
	Value types.Value

	// Wanted, if it points to the type of NULL, receives the type that the parameter's place calls for.
	Wanted *types.Type
}

// Arguments returns an untyped NULL for each parameter of a statement, in order, without parsing it.
func Arguments(text string) []Argument {
	var args []Argument
	named, blank := map[string]bool{}, types.NullOf(types.Null)
	for l := (lexer{src: text}); len(args) < MaxParams; {
		switch t := l.scan(); {
		case t.kind == tokEnd:
			return args
		case t.kind != tokParam:
		case t.text == "":
			args = append(args, Argument{Value: blank})
		case isDigit(t.text[0]):
			for n, _ := strconv.Atoi(t.text); n <= min(MaxParams, len(text)) && len(args) < n; { // ParseWith refuses other numbers.
				args = append(args, Argument{Value: blank})
			}
		case !named[strings.ToLower(t.text)]:
			named[strings.ToLower(t.text)] = true
			args = append(args, Argument{Name: t.text, Value: blank})
		}
	}
	return args
}

// ParseWith is Parse for a statement that is about to run. It gives each Param
// its value, and fails unless the arguments match the parameters exactly.
func ParseWith(text string, args []Argument) (Statement, error) {
	var params []*Param
	parsed, err := parseAll(text, func(p *parser) Statement {
		defer func() { params = p.placeholders }()
		return p.onlyStatement()
	})
	if err != nil {
		return nil, err
	}
	if _, ok := parsed.(*CreateView); ok && len(params) > 0 {
		return nil, fault.At(params[0].Pos(), fault.Validation, "a view cannot have parameters")
	}
	used := make([]bool, len(args))
	for _, param := range params {
		i := param.Index - 1
		if param.Name != "" {
			i = slices.IndexFunc(args, func(arg Argument) bool { return strings.EqualFold(arg.Name, param.Name) })
		}
		switch {
		case i < 0:
			return nil, fault.At(param.Pos(), fault.Validation, "no argument is named for the parameter $%s", param.Name)
		case i >= len(args):
			return nil, fault.At(param.Pos(), fault.Validation, "parameter %d has no value", param.Index)
		case param.Name == "" && args[i].Name != "":
			return nil, fault.At(param.Pos(), fault.Validation, "parameter %d has no name, but its argument is named %q", param.Index, args[i].Name)
		}
		param.Value, param.Wanted, used[i] = &args[i].Value, args[i].Wanted, true
	}
	if i := slices.Index(used, false); i >= 0 {
		return nil, fault.New(fault.Validation, "the statement has no parameter for argument %d", i+1)
	}
	return parsed, nil
}
