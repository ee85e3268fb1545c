package shell

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
)

// Limits on the work for one press of Tab.
const (
	completionTime = time.Second
	maxDescribed   = 50
	maxListed      = 10_000
)

var (
	// tokens matches comments, strings and quoted names, each perhaps unclosed, and words.
	tokens      = lazy.Regexp(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|'(?:[^']|'')*'?|"(?:[^"]|"")*"?|[\pL\pN_]+`)
	beforeTable = lazy.Regexp(`(?i)\b(FROM|JOIN|INTO|TABLE|VIEW|UPDATE|DESCRIBE|SUMMARIZE|COPY|TRUNCATE)\s+$`)
)

// complete returns the line around the word that ends at the cursor, and what that word could become.
func (s *Shell) complete(ctx context.Context, line string, cursor int) (head string, choices []string, tail string) {
	head, tail = string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	if strings.TrimSpace(head) == "" {
		return head, []string{"  "}, tail // Indentation, most likely pasted.
	}
	if s.pending == "" && strings.HasPrefix(head, ".") {
		name, word, hasArgument := strings.Cut(head, " ")
		if !hasArgument {
			return "", matching(commandNames, name), tail
		}
		return name + " ", matching(map[string][]string{".mode": result.Formats, ".timer": {"on", "off"}}[name], word), tail
	}
	before, word := s.pending+head, ""
	if all := tokens().FindAllStringIndex(before, -1); len(all) > 0 && all[len(all)-1][1] == len(before) {
		before, word = before[:all[len(all)-1][0]], before[all[len(all)-1][0]:]
	}
	if len(word) > len(head) {
		return head, nil, tail
	}
	head = head[:len(head)-len(word)]
	if path, ok := strings.CutPrefix(word, "'"); ok {
		return head + "'", paths(strings.ReplaceAll(path, "''", "'"), !strings.HasPrefix(tail, "'")), tail
	}
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	return head, s.words(ctx, before, word, tail), tail
}

// words completes a name or a keyword. The statement's own names come before the language's.
func (s *Shell) words(ctx context.Context, before, word, after string) []string {
	tables := s.firstColumn(ctx, "SHOW TABLES")
	wantsTable := beforeTable().MatchString(before)
	names := tables
	if !wantsTable {
		names = s.columns(ctx, tables, before+" "+after)
	}
	start, quoted := strings.CutPrefix(word, `"`)
	var choices []string
	for _, name := range matching(names, start) {
		if quoted || !sql.IsBareName(name) {
			name = quoteName(name)
		}
		choices = append(choices, name)
	}
	switch {
	case wantsTable && len(choices) == 0:
		choices = matching(bind.TableFunctions(), word)
	case wantsTable, quoted, word == "", strings.HasSuffix(before, "."):
		return choices
	}
	for _, keyword := range matching(sql.Keywords, word) {
		if word == strings.ToLower(word) {
			keyword = strings.ToLower(keyword)
		}
		choices = append(choices, keyword)
	}
	if len(choices) == 0 {
		env := function.Env{Pinot: s.session.Options().Pinot}
		choices = matching(slices.Concat(tables, function.Names(env), aggregate.Names(env), bind.WindowFunctions(), bind.TableFunctions()), word)
	}
	return choices
}

// columns lists those of the tables and local files that a statement names, or of every table if it names none.
func (s *Shell) columns(ctx context.Context, tables []string, statement string) (names []string) {
	var sources []string
	for _, token := range tokens().FindAllString(statement, -1) {
		if path, ok := strings.CutPrefix(token, "'"); ok {
			if isDataFile(strings.ReplaceAll(strings.TrimSuffix(path, "'"), "''", "'")) {
				sources = append(sources, token)
			}
		} else if i := slices.IndexFunc(tables, func(table string) bool {
			return strings.EqualFold(table, token) || strings.EqualFold(quoteName(table), token)
		}); i >= 0 {
			sources = append(sources, quoteName(tables[i]))
		}
	}
	if len(sources) == 0 {
		for _, table := range tables {
			sources = append(sources, quoteName(table))
		}
	}
	for _, source := range sources[:min(len(sources), maxDescribed)] {
		names = append(names, s.firstColumn(ctx, "DESCRIBE "+source)...)
	}
	return names
}

// isDataFile reports whether a pattern leads to a regular file, which can be read without using it up.
func isDataFile(pattern string) bool {
	matches, _ := filepath.Glob(pattern) // A malformed pattern has none.
	if len(matches) == 0 {
		return false
	}
	info, err := os.Stat(matches[0])
	return err == nil && info.Mode().IsRegular()
}

func (s *Shell) firstColumn(ctx context.Context, statement string) (values []string) {
	r := s.Executor.Execute(ctx, &s.session, statement)
	for b := r.Next(ctx); b != nil; b = r.Next(ctx) {
		for row := range b.Rows {
			values = append(values, string(b.Cols[0].Raw(row)))
		}
	}
	return values
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// matching returns the names that begin with prefix in any case, sorted and each once.
func matching(names []string, prefix string) (matches []string) {
	for _, name := range names {
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix)) && isPlain(name) {
			matches = append(matches, name)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// paths completes the inside of a string as a path, and if asked, closes it after a file's name.
func paths(typed string, closing bool) (choices []string) {
	folder, prefix := filepath.Split(typed)
	if info, err := os.Stat(folder + "."); err != nil || !info.IsDir() {
		return nil
	}
	dir, err := os.Open(folder + ".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxListed) // Those that could be read are enough.
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) || prefix == "" && name[0] == '.' || !isPlain(name) {
			continue
		}
		choice := strings.ReplaceAll(folder+name, "'", "''")
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			choice += "/"
		} else if closing {
			choice += "'"
		}
		choices = append(choices, choice)
	}
	slices.Sort(choices)
	return choices
}
