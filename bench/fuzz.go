package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/querygen"
)

// roundQueries is how many queries share a set of tables and a process.
const roundQueries = 250

// A variant is one way to run the queries, whose answers are compared with DuckDB's.
type variant struct {
	name       string
	options    []string
	settings   []string
	spillFloor float64 // The least share of queries that must spill.
}

var spillwayVariants = []variant{
	{name: "roomy"},
	{name: "max-groups", settings: []string{"SET mseAggregationSpillMaxGroups = 2"}, spillFloor: 0.15},
	{name: "always-spill", spillFloor: 0.40,
		options: []string{"--set", "spillway.debug.spill.always=true", "--set", "spillway.debug.batch.rows=3"}},
}

// selfVariant tests the generator: an answer that SQL fixes depends neither on
// threads nor on the order of the tables' rows.
var selfVariant = variant{name: "duckdb-shuffled"}

func shuffled(views []string) []string {
	var changed []string
	for _, view := range views {
		changed = append(changed, view+" ORDER BY hash(id)")
	}
	return changed
}

// A tally is the outcome of one variant.
type tally struct {
	variant
	agreed            querygen.Coverage
	different, failed int
	excused           int // DuckDB gave Spillway's answer once its optimizer was off.
}

type fuzzer struct {
	driver
	options  querygen.Options
	out      io.Writer
	show     int // Reproductions left to print.
	tallies  []*tally
	rejected int // Queries that DuckDB failed, which therefore prove nothing.
}

func fuzzCommand(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("fuzz", flag.ContinueOnError)
	f := fuzzer{out: os.Stdout}
	f.register(flags, 30*time.Second)
	cache := cacheFlag(flags)
	queries := flags.Int("queries", 1000, "number of queries")
	seed := flags.Uint64("seed", 1, "seed of the tables and queries")
	features := flags.String("features", "all", "aggregates or all")
	without := flags.String("without", "", "comma-separated `features` to leave out, as the report names them")
	only := flags.String("variant", "", "run only this `variant`: roomy, max-groups or always-spill")
	self := flags.Bool("self", false, "compare DuckDB with itself on one thread and shuffled rows, to test the generator")
	flags.IntVar(&f.show, "show", 5, "most reproductions to print")
	rest, err := parseFlags(flags, args)
	if err != nil {
		return err
	}
	if len(rest) > 0 || *queries < 1 || *features != "all" && *features != "aggregates" {
		return errors.New("fuzz takes only options, at least one query, and --features aggregates or all")
	}
	f.options.All, f.memory = *features == "all", cmp.Or(f.memory, roomyMemory)
	if f.options.Without, err = parseFeatures(*without); err != nil {
		return err
	}
	if *self {
		f.tallies = []*tally{{variant: selfVariant}}
		return f.run(ctx, *seed, *queries)
	}
	for _, v := range spillwayVariants {
		if *only == "" || *only == v.name {
			f.tallies = append(f.tallies, &tally{variant: v})
		}
	}
	if len(f.tallies) == 0 {
		return fmt.Errorf("no variant %q", *only)
	}
	if err := f.prepare(ctx, *cache); err != nil {
		return err
	}
	defer f.close()
	return f.run(ctx, *seed, *queries)
}

func parseFeatures(list string) ([]querygen.Feature, error) {
	var features []querygen.Feature
	known := querygen.Options{All: true}.Features()
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(known, querygen.Feature(name)) {
			return nil, fmt.Errorf("no feature %q; there are %v", name, known)
		}
		features = append(features, querygen.Feature(name))
	}
	return features, nil
}

func (f *fuzzer) run(ctx context.Context, seed uint64, queries int) error {
	for round := 0; round*roundQueries < queries; round++ {
		g := querygen.New(seed<<20+uint64(round), f.options)
		batch := make([]querygen.Query, min(roundQueries, queries-round*roundQueries))
		for i := range batch {
			batch[i] = g.Next()
		}
		setup := g.Tables()
		if round%8 == 7 {
			setup = g.Views() // Their vectors are flat or constant, where a table's are mostly dictionaries.
		}
		if err := f.round(ctx, setup, batch); err != nil {
			return err
		}
	}
	return f.summarize(queries)
}

func (f *fuzzer) round(ctx context.Context, views []string, batch []querygen.Query) error {
	want, err := duckResponses(ctx, f.threads, views, batch)
	if err != nil {
		return err
	}
	for i, q := range batch {
		if want[i].Failure != nil {
			f.rejected++
			f.reproduce("DuckDB failed", want[i].Failure, variant{}, q)
		}
	}
	for _, t := range f.tallies {
		var got []querygen.Response
		if t.name == selfVariant.name {
			got, err = duckResponses(ctx, 1, shuffled(views), batch)
		} else {
			got, err = f.spillwayResponses(ctx, t.variant, views, batch)
		}
		if err != nil {
			return err
		}
		for i, q := range batch {
			if want[i].Failure == nil {
				f.judge(ctx, t, q, got[i], want[i])
			}
		}
	}
	return ctx.Err()
}

func (f *fuzzer) judge(ctx context.Context, t *tally, q querygen.Query, got, want querygen.Response) {
	if got.Failure != nil {
		t.failed++
		f.reproduce(t.name+" failed", got.Failure, t.variant, q)
		return
	}
	difference := querygen.Compare(got.Rows, want.Rows, q.Ordered)
	if difference == nil {
		t.agreed.Add(q, len(got.Rows), got.Spilled)
		return
	}
	plain, err := duckResponses(ctx, 1, append(slices.Clone(q.Views), "PRAGMA disable_optimizer"), []querygen.Query{q})
	if t.name != selfVariant.name && err == nil && plain[0].Failure == nil && querygen.Compare(got.Rows, plain[0].Rows, q.Ordered) == nil {
		t.excused++
		return
	}
	t.different++
	f.reproduce(t.name+" differs", difference, t.variant, q)
}

func (f *fuzzer) reproduce(title string, cause error, v variant, q querygen.Query) {
	if f.show--; f.show < 0 {
		return
	}
	command := strings.Join(slices.Concat([]string{"spillway query --threads", fmt.Sprint(f.threads)}, v.options), " ")
	comment := fmt.Sprintf("%s: %.3000v\n%s -f FILE", title, cause, command)
	q.Views = slices.Concat(q.Views, v.settings)
	fmt.Fprintf(f.out, "-- %s\n%s\n", strings.ReplaceAll(comment, "\n", "\n-- "), q.Script())
}

// duckResponses copies each view into a table, so that DuckDB plans it only once.
func duckResponses(ctx context.Context, threads int, setup []string, batch []querygen.Query) ([]querygen.Response, error) {
	var responses []querygen.Response
	for len(responses) < len(batch) {
		db, err := openDuck(duckConfig{threads: threads})
		if err != nil {
			return nil, err
		}
		for _, statement := range setup {
			err = errors.Join(err, execAll(ctx, db, strings.Replace(statement, "CREATE VIEW", "CREATE TABLE", 1)))
		}
		for err == nil && len(responses) < len(batch) {
			response := duckResponse(ctx, db, batch[len(responses)].SQL)
			if responses = append(responses, response); response.Failure != nil {
				break // An internal error leaves the database unusable.
			}
		}
		if err := errors.Join(err, db.Close(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return responses, nil
}

// spillwayResponses charges a crash or a hang to the first query without a
// response, and runs the rest in a new process.
func (f *fuzzer) spillwayResponses(ctx context.Context, v variant, views []string, batch []querygen.Query) ([]querygen.Response, error) {
	setup := slices.Concat(views, v.settings)
	var responses []querygen.Response
	for len(responses) < len(batch) {
		statements := slices.Clone(setup)
		for _, q := range batch[len(responses):] {
			statements = append(statements, q.SQL)
		}
		e, failure := f.execute(ctx, f.spillway, statements, slices.Concat([]string{"--format", "response", "--keep-going"}, v.options)...)
		printed, err := readResponses(e.output)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(printed) < len(setup) || len(printed) > len(statements) {
			return nil, errors.Join(fmt.Errorf("%d responses to %d statements", len(printed), len(statements)), failure)
		}
		for i, statement := range setup {
			if printed[i].Failure != nil {
				return nil, fmt.Errorf("%s;\n%w", statement, printed[i].Failure)
			}
		}
		responses = append(responses, printed[len(setup):]...)
		if errors.Is(failure, errTimedOut) && len(printed) > len(setup) && len(printed) < len(statements) {
			continue // The batch was slow. A query hangs only if it uses up a process alone.
		}
		if len(printed) < len(statements) {
			responses = append(responses, querygen.Response{Failure: errors.Join(errors.New("the process ended"), failure)})
		} else if failure != nil && !slices.ContainsFunc(printed, func(r querygen.Response) bool { return r.Failure != nil }) {
			return nil, fmt.Errorf("every statement succeeded, but the process failed: %w", failure)
		}
	}
	return responses, nil
}

// readResponses ignores a last line that was cut short.
func readResponses(path string) ([]querygen.Response, error) {
	text, err := os.ReadFile(path)
	var responses []querygen.Response
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		response, err := querygen.ParseResponse(line)
		if err != nil {
			response.Failure = err
		}
		responses = append(responses, response)
	}
	return responses, err
}

// unjudgedCeiling is the greatest share of queries that DuckDB may fail or contradict itself on.
const unjudgedCeiling = 0.01

func (f *fuzzer) summarize(queries int) error {
	var failures []error
	fmt.Fprintf(f.out, "%d queries, of which DuckDB failed %d.\n\n", queries, f.rejected)
	fmt.Fprintln(f.out, "| Variant | Agreed | Differed | Failed | Agreed only with DuckDB's optimizer off | Returned rows (floor) | Spilled (floor) |")
	fmt.Fprintln(f.out, "| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
	for _, t := range f.tallies {
		c := &t.agreed
		fmt.Fprintf(f.out, "| %s | %d | %d | %d | %d | %.1f%% (%.0f%%) | %.1f%% (%.0f%%) |\n", t.name, c.Queries, t.different, t.failed,
			t.excused, 100*c.Share(c.WithRows), 100*querygen.RowsFloor, 100*c.Share(c.Spilled), 100*t.spillFloor)
		if t.different+t.failed > 0 {
			failures = append(failures, fmt.Errorf("%s: %d answers differed and %d queries failed", t.name, t.different, t.failed))
		}
		if unjudged := f.rejected + t.excused; float64(unjudged) > unjudgedCeiling*float64(queries) {
			failures = append(failures, fmt.Errorf("%s: DuckDB could not judge %d queries, over %.0f%%", t.name, unjudged, 100*unjudgedCeiling))
		}
		if err := c.Check(f.options, t.spillFloor); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
		}
	}
	var shares []string
	first := f.tallies[0]
	for _, feature := range f.options.Features() {
		shares = append(shares, fmt.Sprintf("%s %.1f%%", feature, 100*first.agreed.Share(first.agreed.Features[feature])))
	}
	fmt.Fprintf(f.out, "\nFeatures of the queries that agreed in %s (floor %.1f%%, from %d queries): %s.\n",
		first.name, 100*querygen.FeatureFloor, querygen.FeatureSample, strings.Join(shares, ", "))
	return errors.Join(failures...)
}
