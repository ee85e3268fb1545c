package sql

import (
	"reflect"
	"testing"
)

const valuesOne = `Query{Body:Values{Rows:[[1]]}}`

var statementTrees = [][2]string{
	{`SELECT DISTINCT ON (a) b c, t.* EXCLUDE (t.d) REPLACE (1 AS e), WHERE f HAVING g WINDOW w AS () QUALIFY h;`,
		`Query{Body:Select{Distinct DistinctOn:[a] Items:[SelectItem{Expr:b Alias:c} SelectItem{Expr:Star{Qualifier:[t] ` +
			`Exclude:[[t d]] Replace:[SelectItem{Expr:1 Alias:e}]}}] Where:f Having:g Windows:[NamedWindow{Name:w Window:Window{}}] Qualify:h}}`},
	{`SELECT 1 GROUP BY a, (b, c), GROUPING SETS ((), ROLLUP (d), CUBE (e))`,
		`Query{Body:Select{Items:[SelectItem{Expr:1}] GroupBy:[Grouping{Exprs:[a]} Grouping{Exprs:[b c]} Grouping{Kind:3 ` +
			`Items:[Grouping{} Grouping{Kind:1 Items:[Grouping{Exprs:[d]}]} Grouping{Kind:2 Items:[Grouping{Exprs:[e]}]}]}]}}`},
	{`SELECT /*+ h(a='b', c) */ 1 GROUP BY ALL ORDER BY ALL DESC LIMIT 2 OFFSET 3 OPTION(k.x=-1, m='v')`,
		`Query{Body:Select{Hints:[Hint{Name:h Options:[Option{Name:a Value:b} Option{Name:c}]}] Items:[SelectItem{Expr:1}] GroupByAll} ` +
			`OrderBy:[OrderItem{Expr:Star{} Desc}] Limit:2 Offset:3 Options:[Option{Name:k.x Value:-1} Option{Name:m Value:v}]}`},
	{`WITH RECURSIVE t(a) AS MATERIALIZED (VALUES (1)) VALUES (2, 3), (4, 5)`,
		`Query{With:[CTE{Name:t Columns:[a] Materialized Query:` + valuesOne + `}] Recursive Body:Values{Rows:[[2 3] [4 5]]}}`},
	{`VALUES 1 UNION ALL VALUES 2 UNION ALL (VALUES 3 LIMIT 1)`,
		`Query{Body:SetOp{Op:UNION All Inputs:[Values{Rows:[[1]]} Values{Rows:[[2]]} Query{Body:Values{Rows:[[3]]} Limit:1}]}}`},
	{`SET a.b = 'it''s'`, `Set{Name:a.b Value:it's}`},
	{`SET SESSION memory TO 128MB`, `Set{Name:memory Value:128MB}`},
	{`SET a = DEFAULT`, `Reset{Name:a}`},
	{`RESET a`, `Reset{Name:a}`},
	{`EXPLAIN ANALYZE VALUES (1)`, `Explain{Analyze Statement:` + valuesOne + `}`},
	{`CREATE OR REPLACE TEMP VIEW v(a) AS VALUES (1)`, `CreateView{Name:[v] OrReplace Temp Columns:[a] Query:` + valuesOne + `}`},
	{`CREATE TABLE IF NOT EXISTS s.t (key INT NOT NULL, date DATE,)`,
		`CreateTable{Name:[s t] IfNotExists Columns:[ColumnDef{Name:key Type:TypeName{Name:INT} NotNull} ColumnDef{Name:date Type:TypeName{Name:DATE}}]}`},
	{`CREATE TABLE t (a) AS (VALUES (1))`, `CreateTable{Name:[t] Columns:[ColumnDef{Name:a}] Query:` + valuesOne + `}`},
	{`INSERT INTO t (values) VALUES (1)`, `Insert{Table:[t] Columns:[values] Query:` + valuesOne + `}`},
	{`INSERT INTO t (VALUES (1))`, `Insert{Table:[t] Query:` + valuesOne + `}`},
	{`DROP VIEW IF EXISTS v`, `Drop{Name:[v] View IfExists}`},
	{`DESCRIBE VALUES (1)`, `Describe{Query:` + valuesOne + `}`},
	{`SHOW TABLES`, `ShowTables{}`},
}

func TestStatementTrees(t *testing.T) { checkTrees(t, Parse, statementTrees) }

func TestEquivalentStatements(t *testing.T) {
	checkSame(t, Parse, [][2]string{
		{`FROM t`, `SELECT * FROM t`},
		{`FROM t SELECT a, offset, WHERE b`, `SELECT ALL a, offset FROM t WHERE b`},
		{`((FROM t)) ORDER BY a, LIMIT 1`, `FROM t ORDER BY a ASC LIMIT 1`},
		{`FROM t LIMIT 2, 3`, `FROM t LIMIT 3 OFFSET 2`},
		{`FROM t OFFSET 2 ROWS FETCH FIRST ROW ONLY`, `FROM t LIMIT 1 OFFSET 2`},
		{`FROM a UNION FROM b INTERSECT FROM c MINUS FROM d`, `(FROM a UNION DISTINCT (FROM b INTERSECT FROM c)) EXCEPT FROM d`},
		{`FROM a UNION FROM b UNION ALL FROM c`, `(FROM a UNION FROM b) UNION ALL FROM c`},
		{`FROM ((FROM a) UNION (FROM b)) x`, `FROM (FROM a UNION FROM b) AS x`},
		{`FROM ((FROM a) x CROSS JOIN b) y`, `FROM (FROM (FROM a) x CROSS JOIN b) y`},
		{`FROM a JOIN b ON x JOIN c ON y`, `FROM (a INNER JOIN b ON x) JOIN c ON y`},
		{`FROM a JOIN b JOIN c ON x ON y`, `FROM a JOIN (b JOIN c ON x) ON y`},
		{`SELECT /*+ not a ( hint */ 1 FROM t`, `SELECT /*+ not */ 1 FROM t`},
		{`DESCRIBE 'x.csv'`, `DESC SELECT * FROM 'x.csv'`},
		{`EXPLAIN PLAN FOR FROM t`, `EXPLAIN FROM t`},
	})
}

func TestTables(t *testing.T) {
	const ab = `Left:Table{Name:[a]} Right:Table{Name:[b]}`
	checkTrees(t, func(text string) (TableRef, error) { return parseAll(text, (*parser).tableRef) }, [][2]string{
		{`'x.csv' t(a)`, `Table{Name:["x.csv"] File Alias:Alias{Name:t Columns:[a]}}`},
		{`t /*+ h */ AS at`, `Table{Name:[t] Alias:Alias{Name:at} Hints:[Hint{Name:h}]}`},
		{`f(1, a = 2, b => 3)`, `TableFunc{Name:f Args:[1] Named:[NamedArg{Name:a Value:2} NamedArg{Name:b Value:3}]}`},
		{`UNNEST(a) WITH ORDINALITY u`, `TableFunc{Name:UNNEST Args:[a] Ordinality Alias:Alias{Name:u}}`},
		{`LATERAL (VALUES (1))`, `Derived{Query:` + valuesOne + ` Lateral}`},
		{`a NATURAL FULL OUTER JOIN b`, `Join{Kind:3 ` + ab + ` Natural}`},
		{`a RIGHT JOIN b USING (c)`, `Join{Kind:2 ` + ab + ` Using:[c]}`},
		{`a LEFT SEMI JOIN b ON c`, `Join{Kind:5 ` + ab + ` On:c}`},
		{`a ANTI JOIN b ON c`, `Join{Kind:6 ` + ab + ` On:c}`},
		{`a ASOF LEFT JOIN b ON c`, `Join{Kind:1 ` + ab + ` AsOf On:c}`},
		{`a LEFT ASOF JOIN b MATCH_CONDITION(c >= d) ON e`, `Join{Kind:1 ` + ab + ` AsOf Match:(c >= d) On:e}`},
	})
}

func TestSourceText(t *testing.T) {
	s, err := Parse(`CREATE VIEW v AS SELECT (a +  1) /* c */ AS b -- d`)
	if err != nil {
		t.Fatal(err)
	}
	view := s.(*CreateView)
	if want := `SELECT (a +  1) /* c */ AS b`; view.Text != want {
		t.Errorf("view text %q, want %q", view.Text, want)
	}
	if got, want := view.Query.Body.(*Select).Items[0].Text, `(a +  1)`; got != want {
		t.Errorf("item text %q, want %q", got, want)
	}
}

func TestSplit(t *testing.T) {
	for script, want := range map[string][]Piece{
		" ;; -- a; b\n/* ; */":       nil,
		`a ';' ";"; b $$;$$ E'\';';`: {{`a ';' ";"`, 0}, {`b $$;$$ E'\';'`, 11}},
		"a # ( X'z'; b -- c":         {{"a # ( X'z'", 0}, {"b", 12}},
		"a; 'b; c":                   {{"a", 0}, {"'b; c", 3}},
		"a; /* b; c":                 {{"a", 0}, {"/* b; c", 3}},
	} {
		if got := Split(script); !reflect.DeepEqual(got, want) {
			t.Errorf("Split(%q) = %v, want %v", script, got, want)
		}
	}
}
