package pgwire

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// psql's queries of pg_catalog are in PostgreSQL's own SQL, which the engine does
// not speak. They are read here item by item and condition by condition, and one
// with any part that is not understood is refused.

var (
	sourcePattern = lazy.Regexp(`(?s)^(pg_class|pg_attribute) [ac](?:\s+LEFT JOIN [^\n]*)*\s+WHERE (.*?)(?:\s+ORDER BY (?:1,2|2, 3|a\.attnum))?$`)
	absentFeature = lazy.Regexp(`^(?:pg_policy|pg_statistic_ext|pg_publication|pg_class c, pg_catalog\.pg_inherits)\b`)
	aliasPattern  = lazy.Regexp(`(?is)^(.*?)\s+AS "?(\w[\w ]*)"?$`)
	ofOneTable    = lazy.Regexp(`(?:relid|parent|oid) ?= ?'\d+'`)
	kindsPattern  = lazy.Regexp(`^c\.relkind IN \(([^()]*)\)$`)
	namePattern   = lazy.Regexp(`^(c\.relname|n\.nspname) OPERATOR\(pg_catalog\.~\) E?'((?:[^']|'')*)' COLLATE pg_catalog\.default$`)
	oidPattern    = lazy.Regexp(`^(?:c\.oid|a\.attrelid) = '(\d+)'$`)
)

// alwaysTrue are the conditions that only leave out what Spillway does not have.
var alwaysTrue = []string{
	"n.nspname <> 'pg_catalog'", "n.nspname !~ '^pg_toast'", "n.nspname <> 'information_schema'",
	"pg_catalog.pg_table_is_visible(c.oid)", "a.attnum > 0", "NOT a.attisdropped",
}

// A catalogRow is a table, or one of its columns.
type catalogRow struct {
	remote.Table
	oid     int
	column  types.Field
	notNull bool
	initial string
}

func (r catalogRow) kind() string { return either(r.View, "v", "r") }

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

type catalogItem struct {
	pattern lazy.Pattern
	value   func(catalogRow) string
}

func item(text string, value func(catalogRow) string) catalogItem {
	return catalogItem{pattern(`(?:` + text + `)`), value}
}

func always(text string) func(catalogRow) string { return func(catalogRow) string { return text } }

var catalogItems = []catalogItem{
	item(`c\.oid`, func(r catalogRow) string { return strconv.Itoa(r.oid) }),
	item(`c\.relname`, func(r catalogRow) string { return r.Name }),
	item(`c\.relkind`, catalogRow.kind),
	item(`CASE c\.relkind .*`, func(r catalogRow) string { return either(r.View, "view", "table") }),
	item(`n\.nspname`, always(remote.Schema)),
	item(`pg_catalog\.pg_get_userbyid\(c\.relowner\)`, always(remote.Catalog)),
	item(`c\.relchecks|c\.reltablespace`, always("0")),
	item(`false|c\.relhas\w+|c\.rel(?:force)?rowsecurity|c\.relispartition`, always("f")),
	item(`c\.relpersistence`, always("p")),
	item(`c\.relreplident`, always("d")),
	item(`''|am\.amname|CASE WHEN c\.reloftype .*|a\.attidentity|a\.attgenerated|\(SELECT c\.collname .*`, always("")),
	item(`a\.attname`, func(r catalogRow) string { return r.column.Name }),
	item(`pg_catalog\.format_type\(a\.atttypid, a\.atttypmod\)`, func(r catalogRow) string { return nameOf(r.column.Type) }),
	item(`a\.attnotnull`, func(r catalogRow) string { return either(r.notNull, "t", "f") }),
	item(`\(SELECT pg_catalog\.pg_get_expr\(d\.adbin.*`, func(r catalogRow) string { return r.initial }),
}

var errCatalog = refuse(notSupported, `pg_catalog answers only psql's \d, \dt, \dv and \d NAME; query information_schema instead`)

// catalogCommand returns nil unless text is a query of pg_catalog.
func catalogCommand(text string) *command {
	if !strings.Contains(text, "FROM pg_catalog.") {
		return nil
	}
	from := topLevel(text, "FROM pg_catalog.")
	if len(from) == 0 || verbOf(text) != "SELECT" {
		return nil
	}
	items := splitAt(text[len("SELECT"):from[0]], ",")
	rest := text[from[0]+len("FROM pg_catalog."):]
	names, values := make([]string, len(items)), make([]func(catalogRow) string, len(items))
	understood := true
	for i, text := range items {
		if names[i] = text[strings.LastIndex(text, ".")+1:]; aliasPattern().MatchString(text) {
			m := aliasPattern().FindStringSubmatch(text)
			text, names[i] = m[1], m[2]
		}
		if known := slices.IndexFunc(catalogItems, func(it catalogItem) bool { return it.pattern().MatchString(text) }); known >= 0 {
			values[i] = catalogItems[known].value
		} else {
			understood = false
		}
	}
	return listing(names, func(ctx context.Context, c *conn) (rows [][]string, err error) {
		if absentFeature().MatchString(rest) && ofOneTable().MatchString(rest) {
			return nil, nil
		}
		m := sourcePattern().FindStringSubmatch(rest)
		if m == nil || !understood {
			return nil, errCatalog
		}
		found, err := c.catalogTables(ctx, splitAt(m[2], " AND "))
		if err == nil && m[1] == "pg_attribute" {
			found, err = c.catalogColumns(ctx, found)
		}
		for _, source := range found {
			row := make([]string, len(values))
			for i, value := range values {
				row[i] = value(source)
			}
			rows = append(rows, row)
		}
		return rows, err
	})
}

// topLevel returns the places of mark that are outside parentheses and strings.
func topLevel(text, mark string) (places []int) {
	depth, quoted := 0, false
	for i := range len(text) {
		switch {
		case text[i] == '\'':
			quoted = !quoted
		case quoted:
		case text[i] == '(':
			depth++
		case text[i] == ')':
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], mark):
			places = append(places, i)
		}
	}
	return places
}

func splitAt(text, mark string) (parts []string) {
	start := 0
	for _, end := range append(topLevel(text, mark), len(text)) {
		parts, start = append(parts, strings.TrimSpace(text[start:end])), end+len(mark)
	}
	return parts
}

// catalogTables returns the user's tables that meet the conditions. A table keeps its OID for as long as the connection.
func (c *conn) catalogTables(ctx context.Context, conditions []string) ([]catalogRow, error) {
	tables, err := c.host.Tables(ctx, c.session)
	if err != nil {
		return nil, err
	}
	const firstOID = 16384
	rows := make([]catalogRow, len(tables))
	for i, table := range tables {
		rows[i] = catalogRow{Table: table, oid: c.tableOIDs[table.Name]}
	}
	for _, condition := range conditions {
		test, err := catalogTest(condition)
		if err != nil {
			return nil, err
		}
		rows = slices.DeleteFunc(rows, func(r catalogRow) bool { return !test(r) })
	}
	for i := range rows {
		if rows[i].oid == 0 {
			rows[i].oid = firstOID + len(c.tableOIDs)
			c.tableOIDs[rows[i].Name] = rows[i].oid
		}
	}
	return rows, nil
}

func catalogTest(condition string) (func(catalogRow) bool, error) {
	if m := kindsPattern().FindStringSubmatch(condition); m != nil {
		return func(r catalogRow) bool { return strings.Contains(m[1], "'"+r.kind()+"'") }, nil
	}
	if m := oidPattern().FindStringSubmatch(condition); m != nil {
		return func(r catalogRow) bool { return r.oid != 0 && strconv.Itoa(r.oid) == m[1] }, nil
	}
	if m := namePattern().FindStringSubmatch(condition); m != nil {
		name, err := regexp.Compile("(?i)" + strings.NewReplacer("''", "'", `\\`, `\`).Replace(m[2]))
		if err != nil {
			return nil, refuse(invalidValue, "the pattern is not valid: %v", err)
		}
		if m[1] == "n.nspname" {
			return func(catalogRow) bool { return name.MatchString(remote.Schema) || name.MatchString("public") }, nil
		}
		return func(r catalogRow) bool { return name.MatchString(r.Name) }, nil
	}
	if !slices.Contains(alwaysTrue, condition) {
		return nil, errCatalog
	}
	return func(catalogRow) bool { return true }, nil
}

func (c *conn) catalogColumns(ctx context.Context, tables []catalogRow) (rows []catalogRow, err error) {
	for _, table := range tables {
		columns, err := c.host.Columns(ctx, c.session, table.Name)
		if err != nil {
			return nil, err
		}
		declared := map[string]catalogRow{}
		err = c.host.Each(ctx, c.session, func(row []string) { declared[row[0]] = catalogRow{notNull: row[1] == "NO", initial: row[2]} },
			"SELECT column_name, is_nullable, column_default FROM information_schema.columns WHERE table_name = $1",
			sql.Argument{Value: types.StringValue(table.Name)})
		if err != nil {
			return nil, err
		}
		for _, column := range columns {
			row := declared[column.Name]
			row.Table, row.oid, row.column = table.Table, table.oid, column
			rows = append(rows, row)
		}
	}
	return rows, nil
}
