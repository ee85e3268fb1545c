package function_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

func arrayOf(items ...types.Value) types.Value {
	var b types.ItemsBuilder
	for _, item := range items {
		b.Add(item.Raw, item.Null)
	}
	return types.Value{Type: types.Array(items[0].Type), Raw: b.Finish()}
}

// awkwardValues returns values at the edges of each type, by the name that signatures give it.
func awkwardValues() map[string][]types.Value {
	byName := map[string][]types.Value{}
	add := func(values ...types.Value) {
		for _, v := range values {
			byName[v.Type.String()] = append(byName[v.Type.String()], v)
			byName["ANY"] = append(byName["ANY"], v)
		}
	}
	for _, text := range []string{
		"", "a", "a,b", "\xff", "\x80\x80é\xe6", "%_\\", "(a)|", "$", "$..*", `$[?(@.a<`, "$[-1]", "/0", "{0:é^9}", "%5s%d", "%Y%j%Z", "yyyy'zzz", "//:@?#",
		"year", "week", "microsecond", "DAYS", "EPOCH", "1:DAYS", "CET", "LONG", "INT_ARRAY", `[1,{"a":"\u00e9"}]`, `{"a":"\`, strings.Repeat("é,", 2100),
	} {
		add(types.StringValue(text), types.Value{Type: types.Bytes, Raw: []byte(text)}, types.Value{Type: types.JSON, Raw: []byte(text)})
	}
	for _, n := range []int64{0, 1, -1, 3, math.MaxInt64, math.MinInt64} {
		add(types.FixedValue(types.Long, n), types.FixedValue(types.Timestamp, n), types.FixedValue(types.Double, 1/float64(n)),
			types.FixedValue(types.Date, int32(n>>32|n)), types.FixedValue(types.Date, int32(n>>32)), types.FixedValue(types.Time, n&0xffffff),
			types.FixedValue(types.Interval, types.Span{Months: int32(n >> 32), Days: int32(n), Micros: n}))
	}
	one := types.FixedValue(types.Long, int64(1))
	add(arrayOf(one, types.NullOf(types.Long), one), arrayOf(types.StringValue("\xff"), types.NullOf(types.String)))
	byName["T"], byName["T[]"], byName["ARRAY"] = byName["LONG"], byName["LONG[]"], byName["LONG[]"]
	return byName
}

// A function may refuse awkward values, but only with an error, and only if it says that it can fail.
func TestAwkwardValuesFailOnlyWhereDeclared(t *testing.T) {
	values, random, calls := awkwardValues(), rand.New(rand.NewPCG(1, 2)), 0
	for _, def := range function.All() {
		if def.Name == "range" || def.Name == "generate_series" {
			continue // They would build arrays of gigabytes.
		}
		env := function.Env{Pinot: def.Dialect == function.Pinot}
		for _, o := range def.Overloads {
			params, _, _ := strings.Cut(o.Signature, "->")
			for range 100 {
				var args []function.Arg
				var operands []expr.Expr
				for _, param := range strings.Fields(params) {
					choices := values[strings.TrimRight(param, ",?.")]
					if len(choices) == 0 || strings.Contains(param, "?") && random.IntN(2) == 0 {
						break
					}
					v := choices[random.IntN(len(choices))]
					args, operands = append(args, function.Arg{Type: v.Type, Const: &v}), append(operands, &expr.Const{Value: v})
				}
				b, err := function.Bind(env, def.Name, args)
				if err != nil || b.New == nil || !takesAsTheyAre(b, args) {
					continue
				}
				calls++
				if _, err := expr.Eval(&expr.Call{Fn: b, Args: operands}); err != nil && !b.CanFail {
					t.Errorf("%s(%s) is not declared to fail, but: %v", def.Name, params, err)
					break
				}
			}
		}
	}
	if calls < 10_000 {
		t.Errorf("only %d calls could be bound", calls)
	}
}

func takesAsTheyAre(b *function.Bound, args []function.Arg) bool {
	for i, arg := range args {
		if !arg.Type.Equal(b.Args[i]) {
			return false
		}
	}
	return true
}
