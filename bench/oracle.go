package main

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/querygen"
)

// An oracle knows the right answers of a suite: its checksums if it has any,
// else what DuckDB returns with all the memory that it wants.
type oracle struct {
	views     []string
	dir       string // Answers are cached here, and so go when the data goes.
	work      string
	checksums string
}

// withDuck lends a database, whose memory is returned before an engine is timed.
func (o *oracle) withDuck(ctx context.Context, use func(*sql.DB) error) error {
	db, err := openDuck(duckConfig{spillDir: filepath.Join(o.work, "oracle")})
	if err != nil {
		return err
	}
	defer db.Close()
	if err := execAll(ctx, db, o.views...); err != nil {
		return err
	}
	return use(db)
}

func (o *oracle) answer(ctx context.Context, q query) (want answer, err error) {
	if o.checksums != "" {
		return o.checksum(q.name)
	}
	want.path = filepath.Join(o.dir, fmt.Sprintf(".answer-%x.csv", sha256.Sum224([]byte(q.sql))))
	err = o.withDuck(ctx, func(db *sql.DB) error {
		columns, err := queryDuck(ctx, db, "DESCRIBE "+q.sql)
		if err != nil {
			return err
		}
		for _, column := range columns.rows {
			want.columns = append(want.columns, classOf(fmt.Sprint(column[1])))
		}
		if _, err := os.Stat(want.path); err == nil {
			return nil
		}
		staging := filepath.Join(o.work, "answer.csv")
		if err := execAll(ctx, db, copyAsCSV(q.sql, staging)); err != nil {
			return err
		}
		return os.Rename(staging, want.path)
	})
	return want, err
}

func (o *oracle) checksum(name string) (answer, error) {
	for line := range strings.Lines(embeddedSQL(o.checksums)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == name {
			want := answer{filepath.Join(o.work, "checksum.csv"), slices.Repeat([]class{exactClass}, len(fields)-1)}
			row := strings.Join(fields[1:], ",") + "\n"
			return want, os.WriteFile(want.path, []byte(row+row), 0o600) // The first stands for the header.
		}
	}
	return answer{}, fmt.Errorf("%s has no line for it", o.checksums)
}

// check returns an error unless the CSV file at path is a right answer to q.
func (o *oracle) check(ctx context.Context, q query, path string, want answer) error {
	got := answer{path, want.columns}
	sorted, skips, ordered := cutLimit(q.sql)
	if !ordered {
		return compareUnordered(got, want)
	}
	gotRows, gotErr := got.rows(nil)
	wantRows, wantErr := want.rows(nil)
	if err := errors.Join(gotErr, wantErr); err != nil {
		return err
	}
	difference := querygen.Compare(gotRows, wantRows, true)
	if difference == nil || len(gotRows) != len(wantRows) || skips {
		return difference
	}
	// The difference may lie only in how ties were broken.
	var extremes [2][]querygen.Row
	err := o.withDuck(ctx, func(db *sql.DB) (err error) {
		for i, direction := range []string{"ASC NULLS LAST", "DESC NULLS FIRST"} {
			statement, all := sorted, answer{filepath.Join(o.work, "ties.csv"), want.columns}
			for column := range want.columns {
				statement += fmt.Sprintf(", %d %s", column+1, direction)
			}
			if err := execAll(ctx, db, copyAsCSV(statement, all.path)); err != nil {
				return err
			}
			if extremes[i], err = all.rows(nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || !validUnderTies(gotRows, extremes[0], extremes[1]) {
		return errors.Join(difference, err)
	}
	return nil
}

// validUnderTies reports whether got is the start of some valid order of the
// rows. up and down are the whole result with ties broken in opposite ways, so a
// run of ties ends wherever both have yielded the same rows.
func validUnderTies(got, up, down []querygen.Row) bool {
	if len(up) != len(down) || len(got) > len(up) {
		return false
	}
	for start := 0; start < len(got); {
		var onlyUp, onlyDown []querygen.Row
		end := start
		for end == start || len(onlyUp) > 0 {
			if end == len(up) {
				return false
			}
			if !takeRow(&onlyDown, up[end]) {
				onlyUp = append(onlyUp, up[end])
			}
			if !takeRow(&onlyUp, down[end]) {
				onlyDown = append(onlyDown, down[end])
			}
			end++
		}
		tied := slices.Clone(up[start:end])
		for _, row := range got[start:min(end, len(got))] {
			if !takeRow(&tied, row) {
				return false
			}
		}
		start = end
	}
	return true
}

// takeRow removes one row equal to row, and reports whether there was one.
func takeRow(rows *[]querygen.Row, row querygen.Row) bool {
	i := slices.IndexFunc(*rows, row.Equal)
	if i >= 0 {
		*rows = slices.Delete(*rows, i, i+1)
	}
	return i >= 0
}

var (
	orderByPattern = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)
	limitPattern   = regexp.MustCompile(`(?is)\b(?:LIMIT|OFFSET|FETCH)\b.*`)
)

// cutLimit reports whether a statement has an outermost ORDER BY, and returns
// the statement up to the end of that clause, and whether an OFFSET follows.
func cutLimit(statement string) (sorted string, skips, ordered bool) {
	outer := []byte(statement) // With everything in quotes or parentheses blanked.
	depth, quote := 0, byte(0)
	for i, c := range outer {
		if quote != 0 || depth > 0 {
			outer[i] = ' '
		}
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	ordered = orderByPattern.Match(outer)
	at := limitPattern.FindIndex(outer)
	if at == nil {
		return statement, false, ordered
	}
	return statement[:at[0]], strings.Contains(strings.ToUpper(statement[at[0]:]), "OFFSET"), ordered
}
