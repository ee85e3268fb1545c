package sql

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
)

// Argument is the value of a parameter: of $Name, or without a name, of the one in its place.
type Argument struct {
	Name  string
	Value types.Value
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
		param.Value, used[i] = &args[i].Value, true
	}
	if i := slices.Index(used, false); i >= 0 {
		return nil, fault.New(fault.Validation, "the statement has no parameter for argument %d", i+1)
	}
	return parsed, nil
}
