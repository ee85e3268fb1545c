package aggregate

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// call is an aggregate call being bound. Its readers of arguments keep the first
// error and return a harmless value, so that a bind function reads straight through.
type call struct {
	env     function.Env
	name    string
	args    []function.Arg
	ordered bool

	params []string // The constant parameters that were read.
	err    error
}

// invalid records and returns an error that begins with the function's name.
func (c *call) invalid(format string, args ...any) error {
	if c.err == nil {
		c.err = fault.New(fault.Validation, "%s %s", c.name, fmt.Sprintf(format, args...))
	}
	return c.err
}

func (c *call) wrongType(i int, want string) {
	_ = c.invalid("needs %s as argument %d, not %s", want, i+1, c.args[i].Type)
}

// number returns the numeric type that argument i converts to.
func (c *call) number(i int) types.Type {
	switch t := c.args[i].Type; {
	case t.IsNumeric():
		return t
	case t.Kind == types.KindNull, t.Kind == types.KindBoolean:
		return types.Int
	case t.Kind == types.KindString && (c.env.Pinot || c.args[i].Literal):
	case t.Kind == types.KindTimestamp && c.env.Pinot:
		return types.Long
	default:
		c.wrongType(i, "a number")
	}
	return types.Double
}

// doubles checks that the first n arguments are numbers, and returns DOUBLE for each.
func (c *call) doubles(n int) []types.Type {
	for i := range n {
		c.number(i)
	}
	return slices.Repeat([]types.Type{types.Double}, n)
}

// boolean checks that argument i is a truth value.
func (c *call) boolean(i int) types.Type {
	if t := c.args[i].Type; t.Kind != types.KindBoolean && t.Kind != types.KindNull && !t.IsInteger() {
		c.wrongType(i, "a BOOLEAN")
	}
	return types.Boolean
}

// constant returns the parameter that argument i must be.
func (c *call) constant(i int, what string) (types.Value, bool) {
	v := c.args[i].Const
	if v == nil || v.Null {
		_ = c.invalid("needs a constant that is not NULL as its %s (argument %d)", what, i+1)
		return types.Value{}, false
	}
	if text := v.String(); v.Type.Kind == types.KindString {
		c.params = append(c.params, strconv.Quote(text))
	} else {
		c.params = append(c.params, text)
	}
	return *v, true
}

// text returns the constant string in argument i, or fallback if the call is shorter.
func (c *call) text(i int, what, fallback string) string {
	if i >= len(c.args) {
		return fallback
	}
	v, ok := c.constant(i, what)
	if ok && v.Type.Kind != types.KindString {
		c.wrongType(i, "a STRING")
	}
	if c.err != nil {
		return fallback
	}
	return string(v.Raw)
}

// real returns the constant number in argument i, which must lie between low and high.
func (c *call) real(i int, what string, low, high float64) float64 {
	v, ok := c.constant(i, what)
	if !ok {
		return low
	}
	return c.parseReal(v.String(), what, low, high)
}

func (c *call) parseReal(text, what string, low, high float64) float64 {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(x) || x < low || x > high {
		_ = c.invalid("needs a number from %g to %g as its %s, not %s", low, high, what, text)
		return low
	}
	return x
}

// integer returns the constant integer in argument i, or fallback if the call is shorter.
func (c *call) integer(i int, what string, low, high, fallback int) int {
	if i >= len(c.args) {
		return fallback
	}
	v, ok := c.constant(i, what)
	if !ok {
		return fallback
	}
	return c.parseInteger(v.String(), what, low, high)
}

func (c *call) parseInteger(text, what string, low, high int) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < low || n > high {
		_ = c.invalid("needs a whole number from %d to %d as its %s, not %s", low, high, what, text)
		return low
	}
	return n
}

func folded(f Folder, result types.Type, args ...types.Type) *Bound {
	return &Bound{Args: args, Result: result, Folder: f}
}

// distinct makes a bind function imply DISTINCT.
func distinct(bind func(*call) (*Bound, error)) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		b, err := bind(c)
		if err == nil {
			b.Distinct = true
		}
		return b, err
	}
}

// fields returns n state fields of type t.
func fields(t types.Type, n int) []types.Type { return slices.Repeat([]types.Type{t}, n) }
