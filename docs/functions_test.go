// Package docs tests that the manual's generated pages match the code.
package docs

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/function"
)

var update = flag.Bool("update", false, "rewrite functions.md from the registries")

const preface = "# Functions\n\n" +
	"Generated from the registries by `go test ./docs -update`. Names match whatever their case and underscores.\n" +
	"A row marked with a dialect matters where two share a name; a name that does not clash works in both.\n" +
	"In arguments, `?` marks one that may be left out, `...` one that repeats, and `T` the type that several have in common.\n" +
	"Window functions are in [sql.md](sql.md#windows).\n"

func row(name string, aliases []string, dialect string, signatures []string, help string) string {
	code := func(texts []string, separator string) string {
		return "`" + strings.Join(texts, "`"+separator+"`") + "`"
	}
	names := code(append([]string{name}, aliases...), ", ") + dialect
	return "| " + strings.Join([]string{escape(names), escape(code(signatures, "<br>")), escape(help)}, " | ") + " |\n"
}

func escape(cell string) string { return strings.ReplaceAll(cell, "|", `\|`) }

func reference() string {
	const heading = "\n## %s\n\n| Name | Arguments | Meaning |\n|---|---|---|\n"
	dialects := []string{"", " (standard)", " (pinot)"}
	var page strings.Builder
	fmt.Fprintf(&page, preface+heading, "Aggregates")
	for _, def := range aggregate.Defs() {
		var signatures []string
		for _, signature := range def.Signatures {
			signatures = append(signatures, "("+signature+")")
		}
		if def.MultiValue {
			def.Help += " With the suffix `MV`, over the elements of arrays."
		}
		page.WriteString(row(def.Name, def.Aliases, dialects[def.Dialect], signatures, def.Help))
	}
	category := ""
	for _, def := range function.All() {
		if def.Category != category {
			category = def.Category
			fmt.Fprintf(&page, heading, category)
		}
		var signatures []string
		for _, overload := range def.Overloads {
			signatures = append(signatures, overload.Signature)
		}
		page.WriteString(row(def.Name, def.Aliases, dialects[def.Dialect], signatures, def.Help))
	}
	return page.String()
}

func TestFunctionReferenceIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile("functions.md", []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile("functions.md"); err != nil || string(page) != reference() {
		t.Errorf("functions.md is out of date (%v); run go test ./docs -update", err)
	}
}
