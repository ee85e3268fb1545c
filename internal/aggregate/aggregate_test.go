package aggregate

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
)

func randomColumn(random *rand.Rand, t types.Type, count int, nulls bool) column {
	c := column{typ: t}
	for range count {
		text := strconv.Itoa(random.IntN(400) - 200)
		switch t.Kind {
		case types.KindBoolean:
			text = strconv.FormatBool(random.IntN(9) > 0)
		case types.KindLong:
			text = strconv.FormatInt(int64(random.Uint64()), 10)
		case types.KindString:
			text = strings.Repeat(text, random.IntN(12))
		case types.KindArray:
			text = "[" + strings.Repeat(text+",", random.IntN(5)) + "1]"
		case types.KindFloat, types.KindDouble, types.KindDecimal, types.KindBigDecimal:
			text += ".25"
		default:
		}
		if nulls && random.IntN(4) == 0 {
			c.values = append(c.values, types.NullOf(t))
		} else {
			c.values = append(c.values, cast(types.StringValue(text), t))
		}
	}
	return c
}

func TestPiecesEqualOnePass(t *testing.T) {
	mem, random := newAccount(t), rand.New(rand.NewPCG(3, 4))
	parameters := map[string]column{
		"fraction": constant(types.Double, "0.3"), "percent": constant(types.Int, "90"),
		"edges": constant(types.Array(types.Int), "[-100, 0, 7, 150]"),
	}
	var inputs [][2]column
	for _, typ := range []types.Type{
		types.Boolean, types.Int, types.Long, types.Float, types.Double, types.Decimal(9, 2), types.Decimal(30, 2),
		types.BigDecimal, types.String, types.Array(types.Int),
	} {
		for _, nulls := range []bool{false, true} {
			inputs = append(inputs, [2]column{randomColumn(random, typ, 120, nulls), randomColumn(random, typ, 120, nulls)})
		}
	}
	for _, def := range Defs() {
		env, ran := function.Env{Pinot: def.Dialect == PinotOnly}, 0
		for _, input := range inputs {
			name, args := def.Name, input[:1:1]
			if def.MultiValue && input[0].typ.Kind == types.KindArray {
				name += "MV"
			}
			if _, second, ok := strings.Cut(def.Signatures[0], ", "); ok && parameters[second].constant {
				args = append(args, parameters[second])
			} else if ok {
				args = input[:]
			}
			// Text is not numbers, and a product of these overflows sooner or later by the order.
			if input[0].typ.Kind == types.KindString && (env.Pinot || name == "sumPrecision") || name == "product" && input[0].typ.Kind != types.KindBoolean {
				continue
			}
			tr, err := newTrial(mem, env, name, false, args...)
			if err != nil {
				continue
			}
			ran++
			want, err := tr.run(nil)
			if got, errPieces := tr.run(random); err != nil || errPieces != nil || !sameText(tr.Result, got.String(), want.String()) {
				t.Errorf("%s%v: pieces give %s, %v; one pass gives %s, %v", name, tr.Args, got, errPieces, want, err)
			}
		}
		if ran == 0 || def.Help == "" {
			t.Errorf("%s takes none of the types, or has no help", def.Name)
		}
	}
}

func TestSumsNeverWrap(t *testing.T) {
	nines := strings.Repeat("9", 38)
	wide := types.Decimal(38, 0)
	checkValues(t, standard, []valueCase{
		{"sum", []column{columnOf(wide, strings.Repeat(nines+"|", 5)+strings.Repeat("-"+nines+"|", 5)+"7")}, "7"},
		{"avg", []column{columnOf(wide, strings.Repeat("-"+nines+"|", 5)+"NULL")}, "-1e+38"},
		{"sum", []column{generate(types.Long, 1000, func(int) int64 { return math.MinInt64 })}, "-9223372036854775808000"},
	})
	for _, c := range []column{columnOf(wide, nines+"|1"), columnOf(wide, strings.Repeat(nines+"|", 3)+nines), columnOf(types.Long, "9223372036854775807|1")} {
		tr, _ := newTrial(newAccount(t), pinot, "sum", false, c)
		if got, err := tr.run(nil); fault.CodeOf(err) != fault.Runtime {
			t.Errorf("a sum of %s that overflows gave %s, %v", c.typ, got, err)
		}
	}
}

func TestMomentsAreStable(t *testing.T) {
	const n = 20_000
	far := generate(types.Double, n, func(i int) float64 { return 1e15 + float64(i%4) })
	falling := generate(types.Double, n, func(i int) float64 { return -1e12 - 2*float64(i%4) })
	outlier := generate(types.Double, n, func(i int) float64 { return 0.1 + 1e9*float64(1/(i+1)) })
	checkValues(t, standard, []valueCase{
		{"var_pop", []column{far}, "1.25"},
		{"kurtosis_pop", []column{far}, "-1.36"},
		{"covar_pop", []column{far, falling}, "-2.5"},
		{"corr", []column{far, falling}, "-1.0"},
		{"var_samp", []column{outlier}, "5e13"},
	})
}

func TestReplacingAStringReusesItsRoom(t *testing.T) {
	c := column{typ: types.String}
	for i := range 5000 {
		c.values = append(c.values, types.StringValue(fmt.Sprintf("%06d%s", i, strings.Repeat("x", i%100))))
	}
	mem := newAccount(t)
	tr, _ := newTrial(mem, standard, "max", false, c)
	state, _ := tr.newState()
	arena := memory.NewArena(mem)
	err := tr.Folder.Update(slices.Repeat([]rows.Ref{state}, len(tr.rows)), stateOffset, tr.vectors(tr.rows), &arena)
	if err != nil || arena.Used() > 1024 {
		t.Errorf("the state took %d bytes, %v", arena.Used(), err)
	}
}

func TestDistinctElementsAreCompacted(t *testing.T) {
	c := column{typ: types.Array(types.Long)}
	var list types.ItemsBuilder
	for i := range int64(40_000) {
		list.Add(types.RawOf(new(i*7%9001)), false)
		if i%100 == 99 {
			c.values = append(c.values, types.Value{Type: c.typ, Raw: bytes.Clone(list.Finish())})
		}
	}
	checkValues(t, pinot, []valueCase{{"distinctCountMV", []column{c}, "9001"}, {"countMV", []column{c}, "40000"}})
}

func TestBindErrors(t *testing.T) {
	x, text := columnOf(types.Int, "1"), func(s string) column { return constant(types.String, s) }
	for _, c := range []valueCase{
		{"medain", []column{x}, `did you mean "median"`},
		{"sum", []column{columnOf(types.String, "a")}, "sum needs a number as argument 1, not STRING"},
		{"corr", []column{x}, "corr takes (y, x)"},
		{"sumMV", []column{x}, "needs an array"},
		{"quantile_cont", []column{x, x}, "needs a constant"},
		{"quantile_cont", []column{x, constant(types.Double, "nan")}, "from -1 to 1"},
		{"percentile101", []column{x}, "from 0 to 100"},
		{"distinctCountHLL", []column{x, constant(types.Int, "64")}, "from 1 to 18"},
		{"distinctCountHLL", []column{x, constant(types.Int, "-1")}, "from 1 to 18"},
		{"distinctCountSmartHLL", []column{x, text("treshold=1")}, `no option "treshold"`},
		{"distinctCountThetaSketch", []column{x, text("nominalEntries=1000000000")}, "nominalEntries"},
		{"distinctCountThetaSketch", []column{x, text(""), x, text("SET_UNION($1,$2)")}, "$0 to $1"},
		{"firstWithTime", []column{x, x, text("NUMBERISH")}, "the name of a type"},
	} {
		_, err := newTrial(nil, standard, c.name, false, c.args...)
		if fault.CodeOf(err) != fault.Validation || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	const batch, groups = 2048, 100
	mem, random := newAccount(b), rand.New(rand.NewPCG(5, 6))
	for _, name := range []string{"sum", "avg", "max", "stddev", "approx_count_distinct", "approx_quantile"} {
		for _, t := range []types.Type{types.Long, types.Double} {
			args := []column{randomColumn(random, t, batch, false), constant(types.Double, "0.5")}
			if name != "approx_quantile" {
				args = args[:1]
			}
			tr, _ := newTrial(mem, standard, name, false, args...)
			refs, vectors, arena := make([]rows.Ref, batch), tr.vectors(tr.rows), memory.NewArena(mem)
			for i := range refs {
				if refs[i] = refs[random.IntN(groups)]; i < groups {
					refs[i], _ = tr.newState()
				}
			}
			measure := func(shape string, update func() error) {
				b.Run(name+"/"+t.String()+"/"+shape, func(b *testing.B) {
					for b.Loop() {
						if err := update(); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N)/batch, "ns/row")
				})
			}
			measure("groups", func() error { return tr.Folder.Update(refs, 0, vectors, &arena) })
			if single, ok := tr.Folder.(SingleFolder); ok {
				measure("single", func() error { return single.UpdateSingle(refs[0], 0, vectors, batch, &arena) })
			}
		}
	}
}
