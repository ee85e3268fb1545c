package sql

import (
	"reflect"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
)

func dumpOf[T any](t *testing.T, parse func(string) (T, error), text string) string {
	t.Helper()
	node, err := parse(text)
	if err != nil {
		t.Error(fault.Describe(text, err))
		return text
	}
	return dump(node)
}

// checkTrees checks that each text parses to the tree written beside it.
func checkTrees[T any](t *testing.T, parse func(string) (T, error), cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		if got := dumpOf(t, parse, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

// checkSame checks that the two texts of each case parse to the same tree.
func checkSame[T any](t *testing.T, parse func(string) (T, error), cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		checkTrees(t, parse, [][2]string{{c[0], dumpOf(t, parse, c[1])}})
	}
}

var exprTrees = [][2]string{
	{`[1, 1.50, .5, 4., 1e-3, 1_000, 0xFF, -9223372036854775808]`, `Array{Items:[1 1.50d .5d 4.d 1e-3f 1000 255 -9223372036854775808]}`},
	{`ARRAY[NULL, True, 'it''s', X'00ff', $t$a'$$b$t$]`, `Array{Items:[null true 'it's' x00ff 'a'$$b']}`},
	{`(E'\'\t\x41\101\u00e9', U&'d\0061\\\D83D\DE00\+000062')`, "Row{Items:[''\tAAé' 'da\\😀b']}"},
	{"'a'\n'b'", `'ab'`},
	{`t."A""b".select`, `t."A"b".select`},
	{`date + year + value + interval - größe + $docId`, `(((((date + year) + value) + interval) - größe) + $docId)`},
	{`a OR b OR c AND d AND e`, `Logical{Op:OR Args:[a b Logical{Op:AND Args:[c d e]}]}`},
	{`- -1`, `Unary{Op:- X:-1}`},
	{`-1::INT`, `Unary{Op:- X:Cast{X:1 Type:TypeName{Name:INT}}}`},
	{`a IS NOT DISTINCT FROM b`, `(a IS NOT DISTINCT FROM b)`},
	{`a IS NOT TRUE`, `Is{X:a Not What:TRUE}`},
	{`a NOT BETWEEN SYMMETRIC 1 AND 2`, `Between{X:a Low:1 High:2 Not Symmetric}`},
	{`a NOT IN (1, 2,)`, `In{X:a Not List:[1 2]}`},
	{`a IN ((VALUES (1)))`, `In{X:a Query:Query{Body:Values{Rows:[[1]]}}}`},
	{`a NOT ILIKE b ESCAPE '\'`, `Like{Op:ILIKE Not X:a Pattern:b Escape:'\'}`},
	{`a SIMILAR TO b`, `Like{Op:SIMILAR TO X:a Pattern:b}`},
	{`a > ALL (VALUES (1))`, `Quantified{X:a Op:> All Query:Query{Body:Values{Rows:[[1]]}}}`},
	{`a = SOME (b)`, `Quantified{X:a Op:= Array:b}`},
	{`EXISTS (VALUES (1))`, `Exists{Query:Query{Body:Values{Rows:[[1]]}}}`},
	{`CASE a WHEN 1 THEN b ELSE c END`, `Case{Operand:a Whens:[When{Cond:1 Then:b}] Else:c}`},
	{`try_cast(a AS long)`, `Cast{X:a Type:TypeName{Name:LONG} Try}`},
	{`INTERVAL 7 DAYS + INTERVAL '1 day'`, `(Interval{Value:7 Unit:day} + Interval{Value:'1 day'})`},
	{`INTERVAL '1-6' YEAR(2) TO MONTH`, `Interval{Value:'1-6' Unit:year ToUnit:month}`},
	{`INTERVAL (n + 1) HOUR - INTERVAL -2 week`, `(Interval{Value:(n + 1) Unit:hour} - Interval{Value:-2 Unit:week})`},
	{`{'a': 1, b: MAP {2: 3}}`, `Struct{Names:["a" b] Values:[1 Map{Keys:[2] Values:[3]}]}`},
	{`a[1].b[:2]`, `Slice{X:Field{X:Subscript{X:a Index:1} Name:b} High:2}`},
	{`? + ?`, `(Param{Index:1} + Param{Index:2})`},
	{`$2 + $1`, `(Param{Index:2} + Param{Index:1})`},
	{`[$a, $b, $a]`, `Array{Items:[Param{Index:1 Name:a} Param{Index:2 Name:b} Param{Index:1 Name:a}]}`},
	{`count(*) FILTER (WHERE a)`, `Call{Name:count Star Filter:a}`},
	{`f(DISTINCT a, n := 1 ORDER BY b DESC NULLS LAST)`,
		`Call{Name:f Args:[a] Named:[NamedArg{Name:n Value:1}] Distinct OrderBy:[OrderItem{Expr:b Desc Nulls:2}]}`},
	{`f(1) WITHIN GROUP (ORDER BY a)`, `Call{Name:f Args:[1] WithinGroup:[OrderItem{Expr:a}]}`},
	{`lag(f(a) IGNORE NULLS) OVER w`, `Call{Name:lag Args:[Call{Name:f Args:[a]}] IgnoreNulls Over:Window{Base:w}}`},
	{`lag(a IGNORE NULLS) OVER w`, `Call{Name:lag Args:[a] IgnoreNulls Over:Window{Base:w}}`},
	{`f() OVER (w PARTITION BY a ORDER BY b GROUPS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES)`,
		`Call{Name:f Over:Window{Base:w PartitionBy:[a] OrderBy:[OrderItem{Expr:b}] ` +
			`Frame:Frame{Unit:GROUPS Start:FrameBound{Kind:1 Offset:1} End:FrameBound{Kind:4} Exclude:TIES}}}`},
}

func TestExpressionTrees(t *testing.T) { checkTrees(t, ParseExpr, exprTrees) }

func TestPrecedence(t *testing.T) {
	checkSame(t, ParseExpr, [][2]string{
		{`a - b - c * d // e % f ^ g`, `(a - b) - (((c * d) // e) % (f ^ g))`},
		{`-a ^ 2`, `(-a) ^ 2`},
		{`NOT a = b AND c`, `(NOT (a = b)) AND c`},
		{`NOT a IN (1) OR b`, `(NOT (a IN (1))) OR b`},
		{`a = b IS NULL`, `(a = b) IS NULL`},
		{`a BETWEEN 1 AND 2 + 3 AND b`, `(a BETWEEN 1 AND (2 + 3)) AND b`},
		{`a LIKE b || c = d`, `(a LIKE (b || c)) = d`},
		{`a || b + c`, `a || (b + c)`},
		{`a & 1 << 2 = 0`, `((a & 1) << 2) = 0`},
		{`'x' || j -> 'a' ->> 'b' = c`, `('x' || ((j -> 'a') ->> 'b')) = c`},
		{`a + b AT TIME ZONE 'UTC'`, `a + timezone('UTC', b)`},
		{`a * b::INT`, `a * CAST(b AS INT)`},
	})
}

func TestOtherSpellings(t *testing.T) {
	checkSame(t, ParseExpr, [][2]string{
		{`a != b ** c == d`, `a <> b ^ c = d`},
		{`[a ISNULL, a NOTNULL, a NOT NULL, a IS UNKNOWN]`, `[a IS NULL, a IS NOT NULL, a IS NOT NULL, a IS NULL]`},
		{`a NOT IN b`, `NOT a = ANY (b)`},
		{`a !~ b`, `NOT regexp_matches(a, b)`},
		{`DATE '2020-01-01'`, `'2020-01-01'::DATE`},
		{`TIMESTAMP WITH TIME ZONE 'x'`, `CAST('x' AS TIMESTAMP WITH TIME ZONE)`},
		{`EXTRACT(YEAR FROM a)`, `date_part('year', a)`},
		{`SUBSTR(a FROM 2 FOR 3)`, `substring(a, 2, 3)`},
		{`SUBSTRING(a FOR 3)`, `substring(a, 1, 3)`},
		{`TRIM(LEADING 'x' FROM a)`, `ltrim(a, 'x')`},
		{`TRIM(TRAILING FROM a)`, `rtrim(a)`},
		{`trim('x' FROM a)`, `trim(a, 'x')`},
		{`position(a || b IN c)`, `position(a || b, c)`},
		{`overlay(a PLACING b FROM 1 FOR 2)`, `overlay(a, b, 1, 2)`},
		{`FLOOR(a TO DAY)`, `date_trunc('day', a)`},
		{`timestampAdd(DAY, 1, a)`, `timestampAdd('day', 1, a)`},
		{`CURRENT_DATE`, `pg_catalog.current_date()`},
		{`MAP['a', 1]`, `MAP {'a': 1}`},
		{`f() OVER (ROWS 2 PRECEDING)`, `f() OVER (ROWS BETWEEN 2 PRECEDING AND CURRENT ROW EXCLUDE NO OTHERS)`},
		{`((SELECT 1) UNION (SELECT 2) LIMIT 1)`, `(SELECT 1 UNION SELECT 2 LIMIT 1)`},
		{`(((SELECT 1)) + 2)`, `(SELECT 1) + 2`},
		{"a /* b /* c */ d */ + -- e\n f", `a + f`},
	})
}

func TestTypes(t *testing.T) {
	parseType := func(text string) (*TypeName, error) { return parseAll(text, (*parser).typeName) }
	checkTrees(t, parseType, [][2]string{
		{`decimal(10, 2)`, `TypeName{Name:DECIMAL Params:[10 2]}`},
		{`double  precision[]`, `TypeName{Name:ARRAY Elems:[TypeName{Name:DOUBLE PRECISION}]}`},
		{`timestamp(3) with time zone`, `TypeName{Name:TIMESTAMP WITH TIME ZONE Params:[3]}`},
		{`STRUCT(a INT, "b c" MAP(TEXT, INT))`,
			`TypeName{Name:STRUCT Elems:[TypeName{Name:INT} TypeName{Name:MAP Elems:[TypeName{Name:TEXT} TypeName{Name:INT}]}] Fields:[a "b c"]}`},
	})
	checkSame(t, parseType, [][2]string{{`ARRAY<ARRAY<INT>>`, `INT[][]`}, {`INT ARRAY`, `INT[3]`}})
}

func TestWalkReachesEveryExpression(t *testing.T) {
	for _, c := range exprTrees {
		e, err := ParseExpr(c[0])
		if err != nil || strings.Contains(c[0], "VALUES") {
			continue
		}
		walked, all := 0, 0
		Walk(e, func(Expr) bool { walked++; return true })
		visitNodes(reflect.ValueOf(e), 0, func(node interface{ Pos() int }, _ int) {
			if _, ok := node.(Expr); ok {
				all++
			}
		})
		if walked != all {
			t.Errorf("%s: walked %d of %d expressions", c[0], walked, all)
		}
	}
}

func TestWalkPrunesAndGivesPositions(t *testing.T) {
	e, err := ParseExpr(`a + f(b) * (SELECT c)`)
	if err != nil {
		t.Fatal(err)
	}
	var got []int
	Walk(e, func(e Expr) bool {
		got = append(got, e.Pos())
		_, call := e.(*Call)
		return !call
	})
	if want := []int{2, 0, 9, 4, 11}; !reflect.DeepEqual(got, want) {
		t.Errorf("visited %v, want %v", got, want)
	}
}
