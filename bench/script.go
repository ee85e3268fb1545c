package main

import (
	"fmt"
	"slices"
	"strings"
)

// A query is one named statement of a suite, without its semicolon.
type query struct{ name, sql string }

const namePrefix = "-- name: "

// parseQueries reads statements that each follow a "-- name:" line.
func parseQueries(text string) []query {
	var queries []query
	for _, section := range strings.Split("\n"+text, "\n"+namePrefix)[1:] {
		name, body, _ := strings.Cut(section, "\n")
		queries = append(queries, query{strings.TrimSpace(name), strings.Join(splitStatements(body), ";\n")})
	}
	return queries
}

// selectQueries keeps the queries in a comma-separated list, or all if it is empty.
func selectQueries(all []query, list string) ([]query, error) {
	if list == "" {
		return all, nil
	}
	var chosen []query
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(q query) bool { return q.name == name })
		if i < 0 {
			var names []string
			for _, q := range all {
				names = append(names, q.name)
			}
			return nil, fmt.Errorf("no query %q; the suite has %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// splitStatements cuts a script at semicolons outside quotes, and drops line comments.
func splitStatements(script string) []string {
	var statements []string
	var current strings.Builder
	flush := func() {
		if s := strings.TrimSpace(current.String()); s != "" {
			statements = append(statements, s)
		}
		current.Reset()
	}
	var quote byte
	for i := 0; i < len(script); i++ {
		switch c := script[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
			current.WriteByte(c)
		case c == ';':
			flush()
		case strings.HasPrefix(script[i:], "--"):
			for i+1 < len(script) && script[i+1] != '\n' {
				i++
			}
		default:
			if c == '\'' || c == '"' {
				quote = c
			}
			current.WriteByte(c)
		}
	}
	flush()
	return statements
}

func joinStatements(statements []string) string {
	return strings.Join(statements, ";\n") + ";\n"
}

func sqlString(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

func createView(name, path string) string {
	return fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM %s", name, sqlString(path))
}
