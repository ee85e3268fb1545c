package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// A table is a view or a CTE. Its columns' text is their bare names.
type table struct {
	name    string
	view    string // Empty for a CTE.
	columns []expr
	key     []expr // No two rows agree on these columns. Nil if there are none.
	rows    int    // At most.
}

// A column describes one column of the schema that all views share.
type column struct {
	expr
	extra []string // Values beyond the kind's literals.
	// spread turns a whole number below 1,000 into one of many more values. Its verb is that number.
	spread string
}

const longPrefix = "a long prefix that many of these strings share, "

// Column id comes before these, and holds each number below the row count once.
var schema = []column{
	{expr: expr{sql: "k", kind: intKind, bound: literalBound}},
	{expr: expr{sql: "i", kind: intKind, bound: 300}, spread: "%s %% 400 - 100"},
	{expr: expr{sql: "e", kind: intKind, bound: 2147483647}, extra: []string{"2147483647", "-2147483647", "65536"}},
	{expr: expr{sql: "b", kind: bigintKind, bound: 1e12}, spread: "(%s - 300) * CAST(1000000007 AS BIGINT)"},
	{expr: expr{sql: "z", kind: bigintKind, bound: 9.3e18},
		extra: []string{"9223372036854775807", "-9223372036854775807", "9007199254740993", "4294967296"}},
	{expr: expr{sql: "f", kind: doubleKind, bound: 200}, spread: "CAST(%s - 400 AS DOUBLE) / 4"},
	{expr: expr{sql: "d", kind: doubleKind, bound: literalBound, special: true},
		extra: []string{"'NaN'", "'-0.0'", "'NaN'", "'-0.0'", "'Infinity'", "'-Infinity'"}},
	{expr: expr{sql: "n", kind: decimalKind, bound: 300}, spread: "(%s - 200) * 0.37"},
	{expr: expr{sql: "w", kind: wideKind, bound: 1e20}, spread: "(%s - 500) * CAST('98765432109876543.2101' AS DECIMAL(21, 4))"},
	{expr: expr{sql: "p", kind: boolKind}},
	{expr: expr{sql: "s", kind: stringKind}},
	{expr: expr{sql: "l", kind: stringKind}, extra: []string{"'" + strings.Repeat(longPrefix, 6) + "'"},
		spread: "'" + longPrefix + "' || CAST(%s AS VARCHAR)"},
	{expr: expr{sql: "y", kind: blobKind}},
	{expr: expr{sql: "dt", kind: dateKind}, spread: "DATE '2023-06-01' + CAST(%s AS INTEGER)"},
	{expr: expr{sql: "ts", kind: timestampKind}},
	{expr: expr{sql: "a", kind: arrayKind}},
	{expr: expr{sql: "r", kind: structKind}},
}

// Tables of up to this many rows are written out as VALUES.
const valuesRows = 12

func (g *Generator) makeTables() {
	columns := slices.DeleteFunc(slices.Clone(schema), func(c column) bool {
		return slices.Contains(g.options.Without, kinds[c.kind].feature)
	})
	sizes := []int{0, 1, g.between(3, 7), g.between(8, valuesRows), g.between(20, 40), g.between(41, 70),
		g.between(150, 300), g.between(2100, 4500)}
	for number, rows := range sizes {
		id := expr{sql: "id", kind: intKind, bound: float64(rows)}
		t := table{name: fmt.Sprintf("t%d", number), columns: []expr{id}, key: []expr{id}, rows: rows}
		for _, c := range columns {
			t.columns = append(t.columns, c.expr)
		}
		var body string
		if 0 < rows && rows <= valuesRows {
			body = fmt.Sprintf("* FROM (VALUES\n  %s) AS v(%s)", g.valuesRows(columns, rows), list(t.columns))
		} else {
			body = fmt.Sprintf("%s\nFROM range(%d) AS v(x)", g.computedColumns(columns, rows), rows)
		}
		t.view = fmt.Sprintf("CREATE VIEW %s AS SELECT %s", t.name, body)
		g.tables = append(g.tables, t)
	}
}

func (c column) pool() []string { return slices.Concat(kinds[c.kind].literals, c.extra) }

func (c column) spreadValue(number string) string {
	return fmt.Sprintf("CAST(%s AS %s)", fmt.Sprintf(c.spread, number), kinds[c.kind].typeName)
}

func (g *Generator) valuesRows(columns []column, rows int) string {
	var lines []string
	for _, id := range g.random.Perm(rows) {
		cells := []string{fmt.Sprint(id)}
		for _, c := range columns {
			switch {
			case g.chance(20):
				cells = append(cells, c.kind.typed("NULL"))
			case c.spread != "" && g.chance(30):
				cells = append(cells, c.spreadValue(fmt.Sprint(g.between(0, 999))))
			default:
				cells = append(cells, c.kind.typed(pick(g, c.pool()...)))
			}
		}
		lines = append(lines, "("+strings.Join(cells, ", ")+")")
	}
	return strings.Join(lines, ",\n  ")
}

// computedColumns derives every column from the row number x.
func (g *Generator) computedColumns(columns []column, rows int) string {
	// 7919 is a prime above every row count, so the ids are a permutation.
	items := []string{fmt.Sprintf("CAST((x * %d + %d) %% %d AS INTEGER) AS id", pick(g, 1, 7919, 7919), g.between(0, 9), max(rows, 1))}
	for _, c := range columns {
		noise := fmt.Sprintf("(x * x * %d + x * %d + %d) %% 100003", g.between(101, 9999), g.between(101, 9999), g.between(0, 99999))
		values := c.pool()
		for range pick(g, 0, 1, 2, 2, 3, len(values)) {
			values = append(values, "NULL")
		}
		slots, rest := len(values), ""
		if c.spread != "" {
			slots *= pick(g, 2, 5)
			rest = " ELSE " + c.spreadValue("("+noise+" % 997)")
		}
		item := fmt.Sprintf("CASE %s %% %d", noise, slots)
		for slot, value := range values {
			if value != "NULL" || rest != "" {
				item += fmt.Sprintf(" WHEN %d THEN %s", slot, c.kind.typed(value))
			}
		}
		items = append(items, item+rest+" END AS "+c.sql)
	}
	return strings.Join(items, ",\n  ")
}
