package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// plannerSuite names the suite that judges plans and estimates, on Spillway's own tables.
const plannerSuite = "planner"

// The most that a join's estimate may be off, as a factor in either direction.
const (
	mostMedianError = 2
	mostTailError   = 10 // At the 90th percentile.
)

func (r *runner) runPlanner(ctx context.Context, cache string, scale float64, only string) error {
	load, err := loadTPCH(ctx, cache, scale, only)
	if err != nil {
		return err
	}
	r.memory = cmp.Or(r.memory, roomyMemory)
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	statements := skewedTables(scale)
	for _, view := range load.views {
		statements = append(statements, strings.Replace(view, "CREATE VIEW", "CREATE TABLE", 1))
	}
	p := plans{runner: r, database: filepath.Join(r.work, "tables")}
	if _, err := r.ensureDatabase(ctx, r.spillway, p.database, statements); err != nil {
		return err
	}
	fmt.Printf("planner, on tables of tpch at scale factor %g, %d threads\n\n", scale, r.threads)
	return errors.Join(p.checkEstimates(ctx, load.queries), p.checkSkew(ctx), p.checkOrders(ctx, load.queries))
}

// plans asks Spillway how it runs queries on one database.
type plans struct {
	*runner
	database string
}

func (p plans) run(ctx context.Context, statements []string, options ...string) (execution, error) {
	return p.execute(ctx, p.spillway, statements, append([]string{"--db", p.database, "--format", "csv"}, options...)...)
}

// explain calls visit with the lines of each statement's plan.
func (p plans) explain(ctx context.Context, statements []string, visit func(lines []string), options ...string) error {
	e, err := p.run(ctx, statements, options...)
	if err != nil {
		return err
	}
	file, err := os.Open(e.output)
	if err != nil {
		return err
	}
	defer file.Close()
	var lines []string
	for reader, count := csv.NewReader(file), 0; ; {
		record, err := reader.Read()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err == nil && record[0] != "plan" {
			lines = append(lines, record[0])
			continue
		}
		if len(lines) > 0 {
			visit(lines)
			lines, count = nil, count+1
		}
		if err != nil && count != len(statements) {
			return fmt.Errorf("%d plans for %d statements", count, len(statements))
		} else if err != nil {
			return nil
		}
	}
}

var (
	joinLine    = regexp.MustCompile(`^[│├└─ ]*Join `)
	rowsLine    = regexp.MustCompile(`rows=(\d+) +estimate=(\d+) `)
	costOfPlan  = regexp.MustCompile(`; cost: ([0-9.e+]+);`)
	tableList   = regexp.MustCompile(`(?i)\b(FROM\s+)(\w+(?: \w+)?(?:\s*,\s*\w+(?: \w+)?)+)(\s+WHERE)\b`)
	anyEstimate = regexp.MustCompile(` +estimate=.*`)
)

// checkEstimates compares every join's estimate with its rows. Joins hand no filters down
// to scans here, or a join would lack the rows that those above it are going to drop.
func (p plans) checkEstimates(ctx context.Context, queries []query) error {
	var statements []string
	for _, q := range queries {
		statements = append(statements, "EXPLAIN ANALYZE "+q.sql)
	}
	var all []float64
	fmt.Println("| Query | q-error of each join, from the top |\n|---|---|")
	err := p.explain(ctx, statements, func(lines []string) {
		var shown []string
		for i, line := range lines[:len(lines)-1] {
			if !joinLine.MatchString(line) {
				continue
			}
			factor := math.Inf(1) // Of a join that has no estimate.
			if match := rowsLine.FindStringSubmatch(lines[i+1]); match != nil {
				rows, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only numbers.
				estimate, _ := strconv.ParseFloat(match[2], 64)
				factor = max(rows, estimate, 1) / max(min(rows, estimate), 1)
			}
			all, shown = append(all, factor), append(shown, fmt.Sprintf("%.1f", factor))
		}
		if shown != nil {
			fmt.Printf("| %s | %s |\n", queries[0].name, strings.Join(shown, ", "))
		}
		queries = queries[1:]
	}, "--set", "spillway.debug.no.scan.filters=true")
	if err != nil || len(all) == 0 {
		return cmp.Or(err, errors.New("the queries have no join"))
	}
	slices.Sort(all)
	tail := all[int(math.Ceil(0.9*float64(len(all))))-1]
	fmt.Printf("\nq-error of %d joins: median %.2f, 90th percentile %.2f, largest %.1f\n\n", len(all), median(all), tail, all[len(all)-1])
	if median(all) > mostMedianError || tail > mostTailError {
		return fmt.Errorf("the q-error may be at most %d at the median and %d at the 90th percentile", mostMedianError, mostTailError)
	}
	return nil
}

// checkOrders plans every query with its FROM lists in every order.
func (p plans) checkOrders(ctx context.Context, queries []query) (failure error) {
	const atOnce = 5000
	total := 0
	for _, q := range queries {
		costs, orders := map[string]int{}, everyOrder("EXPLAIN "+q.sql)
		for statements := range slices.Chunk(orders, atOnce) {
			err := p.explain(ctx, statements, func(lines []string) {
				if match := costOfPlan.FindStringSubmatch(lines[0]); match != nil {
					costs[match[1]]++
				} else {
					failure = fmt.Errorf("%s: no cost in %q", q.name, lines[0])
				}
			})
			if err != nil {
				return err
			}
		}
		if total += len(orders); len(costs) != 1 {
			failure = errors.Join(failure, fmt.Errorf("the %d FROM orders of %s have these costs, so many times each: %v", len(orders), q.name, costs))
		}
	}
	if failure == nil {
		fmt.Printf("%d FROM orders of %d queries: each query has one estimated cost\n", total, len(queries))
	}
	return failure
}

// everyOrder returns the text with its lists of tables in every combination of orders.
func everyOrder(text string) (all []string) {
	at := tableList.FindStringSubmatchIndex(text)
	if at == nil {
		return []string{text}
	}
	rests := everyOrder(text[at[5]:])
	for _, tables := range permutations(strings.Split(text[at[4]:at[5]], ",")) {
		for _, rest := range rests {
			all = append(all, text[:at[4]]+strings.Join(tables, ",")+rest)
		}
	}
	return all
}

func permutations(items []string) (all [][]string) {
	if len(items) == 0 {
		return [][]string{nil}
	}
	for i, first := range items {
		for _, rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
			all = append(all, append([]string{first}, rest...))
		}
	}
	return all
}

// skewedTables has clicks from 100,000 referrers, but nine in ten from one of them. So
// a condition that names that one looks, to all but its frequency, as if it left few rows.
func skewedTables(scale float64) []string {
	rows := func(n float64) int { return int(n * max(scale, 0.1)) }
	users, campaigns := rows(200_000), rows(20_000)
	return []string{
		fmt.Sprintf(`CREATE TABLE clicks AS SELECT CASE WHEN i %% 10 > 0 THEN 0 ELSE i // 10 %% 100000 END AS referrer,
			i * 7919 %% %d AS user_id, i // 3 * 104729 %% %d AS campaign_id FROM range(%d) r(i)`, users, campaigns, rows(5_000_000)),
		fmt.Sprintf("CREATE TABLE users AS SELECT i AS id, i %% 73 AS age FROM range(%d) r(i)", users),
		fmt.Sprintf("CREATE TABLE campaigns AS SELECT i AS id, i %% 997 AS bid FROM range(%d) r(i)", campaigns),
	}
}

const skewedJoin = `SELECT count(*), sum(bid * age) FROM clicks, users, campaigns
	WHERE user_id = users.id AND campaign_id = campaigns.id AND referrer = 0`

// checkSkew runs the skewed join in every FROM order, with statistics and without.
func (p plans) checkSkew(ctx context.Context) error {
	var ratios []float64
	changed := 0
	fmt.Println("| Skewed join FROM | With statistics, ms | Without, ms | Ratio | Plans |\n|---|--:|--:|--:|---|")
	for _, text := range everyOrder(skewedJoin) {
		on, onErr := p.trial(ctx, text, true)
		off, offErr := p.trial(ctx, text, false)
		if err := cmp.Or(onErr, offErr); err != nil {
			return err
		}
		if on.answer != off.answer {
			return fmt.Errorf("%w: %q with statistics, and %q without", errWrongAnswer, on.answer, off.answer)
		}
		verdict := "the same"
		if on.plan != off.plan {
			verdict, changed = "differ", changed+1
		}
		ratios = append(ratios, on.ms/off.ms)
		from := strings.Join(strings.Fields(strings.ReplaceAll(tableList.FindStringSubmatch(text)[2], ",", " ")), ", ")
		fmt.Printf("| %s | %.1f | %.1f | %.2f | %s |\n", from, on.ms, off.ms, on.ms/off.ms, verdict)
	}
	fmt.Printf("\nWith statistics the skewed join takes %.2f of the time, in geometric mean\n\n", geometricMean(ratios))
	if changed == 0 || geometricMean(ratios) >= 1 {
		return errors.New("statistics did not give the skewed join a different and faster plan")
	}
	return nil
}

type trial struct {
	plan, answer string
	ms           float64
}

func (p plans) trial(ctx context.Context, text string, statistics bool) (t trial, _ error) {
	setting := fmt.Sprint("pinot.broker.stats.enabled=", statistics)
	err := p.explain(ctx, []string{"EXPLAIN " + text}, func(lines []string) {
		t.plan = anyEstimate.ReplaceAllString(strings.Join(lines[1:], "\n"), "")
	}, "--set", setting)
	if err != nil {
		return t, err
	}
	e, err := p.run(ctx, slices.Repeat([]string{text}, 1+p.runs), "--set", setting, "--timer")
	if err != nil || len(e.times) != 1+p.runs {
		return t, cmp.Or(err, fmt.Errorf("printed %d times for %d statements", len(e.times), 1+p.runs))
	}
	answer, err := os.ReadFile(e.output)
	t.answer, t.ms = string(answer), median(e.times[min(p.runs, 1):])
	return t, err
}
