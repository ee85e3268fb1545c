package aggregate

import (
	"math/rand/v2"
	"testing"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// The expected values are DuckDB's.
func TestStandardValues(t *testing.T) {
	ints := columnOf(types.Int, "4|-7|NULL|4|10|3|25")
	longs := columnOf(types.Long, "9223372036854775807|9223372036854775807|-5|NULL|-9223372036854775808|12|7")
	doubles := columnOf(types.Double, "1.5|2.25|-3|8|NULL|0.5|11")
	odd := columnOf(types.Double, "nan|1|-inf|NULL|2")
	prices := columnOf(types.Decimal(9, 2), "-1.25|-2.28|NULL|7.10|-0.05")
	wide := columnOf(types.Decimal(38, 2), "1000000000000000000000.25|-3.50|NULL|12.01|40.00")
	words := columnOf(types.String, "NULL|pear|a rather long apple|zucchini and more zucchini|pear|fig|kiwi")
	days := columnOf(types.Date, "2020-01-04|2020-01-01|NULL")
	flags := columnOf(types.Boolean, "true|NULL|false|true")
	spans := columnOf(types.Interval, "1 month|45 days|NULL")
	lists := columnOf(types.Array(types.Int), "[2, 1]|[2]|NULL|[1, NULL, 9, 2]|[]")
	none := columnOf(types.Int, "")
	one := columnOf(types.Double, "5")
	flat := columnOf(types.Double, "0.1|0.1|0.1|0.1|0.1")
	checkValues(t, standard, []valueCase{
		{"sum", []column{ints}, "39"},
		{"sum", []column{longs}, "9223372036854775820"},
		{"sum", []column{doubles}, "20.25"},
		{"sum", []column{prices}, "3.52"},
		{"sum", []column{wide}, "1000000000000000000048.76"},
		{"sum", []column{none}, "NULL"},
		{"avg", []column{ints}, "6.5"},
		{"avg", []column{longs}, "1.5372286728091292e+18"},
		{"avg", []column{doubles}, "3.375"},
		{"avg", []column{prices}, "0.88"},
		{"avg", []column{wide}, "2.5e+20"},
		{"avg", []column{none}, "NULL"},
		{"avg", []column{days}, "2020-01-02 12:00:00"},
		{"count", []column{words}, "6"},
		{"count", []column{none}, "0"},
		{"count_if", []column{flags}, "2"},
		{"bool_and", []column{flags}, "false"},
		{"bool_or", []column{flags}, "true"},
		{"min", []column{ints}, "-7"},
		{"min", []column{odd}, "-inf"},
		{"min", []column{wide}, "-3.50"},
		{"min", []column{words}, "a rather long apple"},
		{"min", []column{spans}, "1 month"},
		{"min", []column{lists}, "[]"},
		{"min", []column{none}, "NULL"},
		{"min", []column{ints, constant(types.Int, "2")}, "[-7, 3]"},
		{"max", []column{ints}, "25"},
		{"max", []column{odd}, "nan"},
		{"max", []column{wide}, "1000000000000000000000.25"},
		{"max", []column{words}, "zucchini and more zucchini"},
		{"max", []column{spans}, "45 days"},
		{"max", []column{lists}, "[2, 1]"},
		{"max", []column{none}, "NULL"},
		{"max", []column{ints, constant(types.Int, "2")}, "[25, 10]"},
		{"bit_and", []column{ints}, "0"},
		{"bit_or", []column{ints}, "-1"},
		{"bit_xor", []column{ints}, "-23"},
		{"product", []column{ints}, "-84000.0"},
		{"entropy", []column{ints}, "2.2516291673878226"},
		{"histogram", []column{ints}, "{-7=1, 3=1, 4=2, 10=1, 25=1}"},
		{"mode", []column{ints}, "4"},
		{"approx_count_distinct", []column{ints}, "5"},
		{"mode", []column{words}, "pear"},
		{"first", []column{words}, "NULL"},
		{"last", []column{words}, "kiwi"},
		{"any_value", []column{words}, "pear"},
		{"array_agg", []column{words}, "[NULL, pear, a rather long apple, zucchini and more zucchini, pear, fig, kiwi]"},
		{"string_agg", []column{words}, "pear,a rather long apple,zucchini and more zucchini,pear,fig,kiwi"},
		{"string_agg", []column{words, constant(types.String, "; ")}, "pear; a rather long apple; zucchini and more zucchini; pear; fig; kiwi"},
		{"array_agg", []column{none}, "NULL"},
		{"string_agg", []column{none}, "NULL"},
		{"arg_min", []column{words, ints}, "pear"},
		{"arg_max", []column{words, ints}, "kiwi"},
		{"arg_min_null", []column{words, ints}, "pear"},
		{"arg_max", []column{ints, words}, "4"},
		{"var_samp", []column{doubles}, "26.64375"},
		{"var_samp", []column{one}, "NULL"},
		{"var_samp", []column{flat}, "0.0"},
		{"var_pop", []column{doubles}, "22.203125"},
		{"var_pop", []column{one}, "0.0"},
		{"var_pop", []column{flat}, "0.0"},
		{"stddev", []column{doubles}, "5.1617584213134196"},
		{"stddev", []column{one}, "NULL"},
		{"stddev", []column{flat}, "0.0"},
		{"stddev_pop", []column{doubles}, "4.712019206242691"},
		{"sem", []column{doubles}, "1.9236737855814676"},
		{"kurtosis_pop", []column{doubles}, "-1.1162699251847594"},
		{"skewness", []column{doubles}, "0.5483745707125376"},
		{"skewness", []column{one}, "NULL"},
		{"kurtosis", []column{doubles}, "-0.7557872817888817"},
		{"kurtosis", []column{one}, "NULL"},
		{"corr", []column{doubles, ints}, "0.7627195417759648"},
		{"covar_pop", []column{doubles, ints}, "32.78"},
		{"covar_samp", []column{doubles, ints}, "40.975"},
		{"regr_slope", []column{doubles, ints}, "0.2997439648866131"},
		{"regr_intercept", []column{doubles, ints}, "2.9114850036576443"},
		{"regr_r2", []column{doubles, ints}, "0.5817410994069377"},
		{"regr_avgx", []column{doubles, ints}, "5.8"},
		{"regr_avgy", []column{doubles, ints}, "4.65"},
		{"regr_sxx", []column{doubles, ints}, "546.8"},
		{"regr_syy", []column{doubles, ints}, "84.44999999999999"},
		{"regr_sxy", []column{doubles, ints}, "163.9"},
		{"regr_count", []column{doubles, ints}, "5"},
		{"corr", []column{one, one}, "nan"},
		{"regr_r2", []column{one, one}, "NULL"},
		{"median", []column{ints}, "4.0"},
		{"median", []column{doubles}, "1.875"},
		{"median", []column{prices}, "-0.65"},
		{"median", []column{wide}, "26.00"},
		{"median", []column{words}, "kiwi"},
		{"median", []column{days}, "2020-01-02 12:00:00"},
		{"median", []column{spans}, "37 days 12:00:00"},
		{"median", []column{none}, "NULL"},
		{"quantile_cont", []column{doubles, constant(types.Double, "0.3")}, "1.0"},
		{"quantile_cont", []column{prices, constant(types.Double, "0.3")}, "-1.35"},
		{"quantile_cont", []column{ints, constant(types.Double, "-0.2")}, "10.0"},
		{"quantile_cont", []column{ints, constant(types.Array(types.Double), "[0, 0.5, 0.6, 1]")}, "[-7.0, 4.0, 4.0, 25.0]"},
		{"quantile_disc", []column{doubles, constant(types.Double, "0.3")}, "0.5"},
		{"quantile_disc", []column{prices, constant(types.Double, "0.3")}, "-1.25"},
		{"quantile_disc", []column{ints, constant(types.Double, "-0.2")}, "10"},
		{"quantile_disc", []column{ints, constant(types.Array(types.Double), "[0, 0.5, 0.6, 1]")}, "[-7, 4, 4, 25]"},
	})
}

func TestPinotValues(t *testing.T) {
	ints, half := columnOf(types.Int, "3|100|NULL|101|150"), constant(types.Int, "50")
	big := columnOf(types.BigDecimal, "100000000000000000000000000000000000000000.5|-0.125|NULL|2")
	lists := columnOf(types.Array(types.Int), "[2, 1]|[2]|NULL|[1, NULL, 9, 2]|[]")
	tags := columnOf(types.Array(types.String), "[a tag that is rather long, b]|[b, a tag that is rather long]|[c]")
	inA, inB := columnOf(types.Boolean, "true|true|true|true|NULL"), columnOf(types.Boolean, "false|true|true|true|true")
	text := func(s string) column { return constant(types.String, s) }
	checkValues(t, pinot, []valueCase{
		{"percentile", []column{ints, half}, "101.0"},
		{"percentile100", []column{ints}, "150.0"},
		{"PERCENTILE_TDIGEST", []column{ints, half}, "101.0"},
		{"percentileKLL", []column{ints, half}, "100.0"},
		{"percentileEst25", []column{columnOf(types.Double, "1.5|1.75|9|10")}, "1"},
		{"approx_quantile", []column{ints, constant(types.Array(types.Double), "[0, 0.4, 1]")}, "[3, 100, 150]"},
		{"minMaxRange", []column{columnOf(types.Long, "9223372036854775807|9223372036854775800")}, "7.0"},
		{"minMaxRange", []column{columnOf(types.Long, "9223372036854775807|-9223372036854775808")}, "1.8446744073709552e+19"},
		{"sum", []column{columnOf(types.Long, "9223372036854775807|9223372036854775807|-9223372036854775807")}, "9223372036854775807"},
		{"sum", []column{big}, "100000000000000000000000000000000000000002.375"},
		{"avg", []column{columnOf(types.BigDecimal, "-1.0|0|0")}, "-0.333333333333333333333"},
		{"max", []column{columnOf(types.BigDecimal, "9|10.0|-11")}, "10.0"},
		{"sumPrecision", []column{columnOf(types.BigDecimal, "1200|50"), constant(types.Int, "2")}, "1200"},
		{"sumPrecision", []column{columnOf(types.BigDecimal, "0.1|0.035"), constant(types.Int, "9"), constant(types.Int, "2")}, "0.14"},
		{"lastWithTime", []column{ints, columnOf(types.Long, "5|9|10|9|1"), text("STRING")}, "101"},
		{"firstWithTime", []column{ints, columnOf(types.Long, "5|9|0|9|1"), text("DOUBLE")}, "150.0"},
		{"kurtosis", []column{columnOf(types.Double, "0.1|0.1|0.1|0.1")}, "0.0"},
		{"mode", []column{columnOf(types.Int, "1|1|2|6|6"), text("AVG")}, "3.5"},
		{"mode", []column{columnOf(types.Int, "1|1|2|6|6"), text("MAX")}, "6"},
		{"arrayAgg", []column{columnOf(types.Int, "1|NULL|1|2"), text("LONG"), constant(types.Boolean, "true")}, "[1, 2]"},
		{"histogram", []column{ints, constant(types.Int, "0"), constant(types.Int, "150"), constant(types.Int, "3")}, "[1.0, 0.0, 3.0]"},
		{"countMV", []column{lists}, "6"},
		{"sumMV", []column{lists}, "17"},
		{"minMaxRangeMV", []column{lists}, "8.0"},
		{"minMV", []column{tags}, "a tag that is rather long"},
		{"distinctCountMV", []column{tags}, "3"},
		{"distinctCountHLLMV", []column{tags}, "3"},
		{"distinctSumMV", []column{lists}, "12"},
		{"percentile90MV", []column{lists}, "9.0"},
		{"distinctCountThetaSketch", []column{ints, text(""), inA, inB, text("SET_INTERSECT($1, $2)")}, "2"},
		{"distinctCountThetaSketch", []column{ints, text(""), inA, inB, text("set_diff(SET_UNION($1,$2), $1)")}, "1"},
	})
}

type valueCase struct {
	name string
	args []column
	want string
}

// checkValues runs each case in one pass and in random pieces, with and without ORDER BY.
func checkValues(t *testing.T, env function.Env, cases []valueCase) {
	t.Helper()
	mem, random := newAccount(t), rand.New(rand.NewPCG(1, 2))
	for i, c := range cases {
		for attempt, source := range []*rand.Rand{nil, nil, random, random, random, random} {
			tr, err := newTrial(mem, env, c.name, attempt%2 == 1, c.args...)
			if err != nil {
				t.Fatalf("case %d: %v", i, err)
			}
			if got, err := tr.run(source); err != nil || !sameText(tr.Result, got.String(), c.want) {
				t.Errorf("case %d, %s%v: got %s, %v; want %s", i, tr.Name, tr.Args, got, err, c.want)
				break
			}
		}
	}
}
