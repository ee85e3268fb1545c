package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
)

// growthSuite names the suite that runs TPC-H at two scale factors under one limit.
const growthSuite = "growth"

// The larger scale factor is growthFactor times the smaller, and may take mostGrowth times as long.
const (
	growthFactor = 10
	mostGrowth   = 15
)

func (r *runner) runGrowth(ctx context.Context, cache string, scale float64, only string) error {
	r.memory, r.runs = cmp.Or(r.memory, "256MB"), 0
	limit, err := r.limit()
	if err != nil {
		return err
	}
	small, smallErr := loadTPCH(ctx, cache, scale, only)
	large, largeErr := loadTPCH(ctx, cache, growthFactor*scale, only)
	if err := cmp.Or(smallErr, largeErr); err != nil {
		return err
	}
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	measure := func(load workload, q query) measurement {
		r.views, r.oracle = load.views, &oracle{views: load.views, dir: load.dir, work: r.work}
		want, err := r.oracle.answer(ctx, q)
		if err != nil {
			return measurement{failure: fmt.Errorf("the expected answer: %w", err)}
		}
		return r.check(ctx, r.spillway, q, want)
	}
	table := report{out: os.Stdout, limit: limit, sides: [2]string{fmt.Sprintf("SF%g", growthFactor*scale), fmt.Sprintf("SF%g", scale)}}
	table.begin(fmt.Sprintf("growth of tpch, Spillway alone, %d threads, memory limit %s, one run in a fresh process", r.threads, r.memory))
	var failure error
	var smallTotal, largeTotal float64
	for _, q := range small.queries {
		before, after := measure(small, q), measure(large, q)
		if err := ctx.Err(); err != nil {
			return err
		}
		if before.failure != nil || before.peakRSS > limit {
			failure = fmt.Errorf("%s failed or passed the limit at scale factor %g", q.name, scale)
		}
		table.add(q.name, after, before)
		smallTotal, largeTotal = smallTotal+before.ms, largeTotal+after.ms
	}
	if err := errors.Join(table.end(), failure); err != nil {
		return err
	}
	fmt.Printf("\nIn all, %.0f ms against %.0f ms: %.1f times.\n", largeTotal, smallTotal, largeTotal/smallTotal)
	if largeTotal > mostGrowth*smallTotal {
		return fmt.Errorf("%d times the data took over %d times as long", growthFactor, mostGrowth)
	}
	return nil
}
