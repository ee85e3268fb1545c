package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// startupSuite names the suite that times `select 1` from a process's start to its exit.
const startupSuite = "startup"

// peerAlone is DuckDB in a program that holds nothing else, so that it does not pay for the harness's libraries.
const peerAlone = "./selectone"

func (r *runner) runStartup(ctx context.Context, cache string) error {
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	root, err := checkoutRoot()
	if err != nil {
		return err
	}
	peer := filepath.Join(r.work, "selectone")
	build := exec.CommandContext(ctx, "go", "build", "-o", peer, peerAlone)
	build.Dir = filepath.Join(root, "bench")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the peer: %w\n%s", err, output)
	}
	threads, starts := strconv.Itoa(r.threads), 10*r.runs+1
	engines := [2]struct {
		command []string
		want    string
		times   []float64
	}{
		{command: []string{r.spillway, "query", "--threads", threads, "select 1"}, want: "1\n1\n"},
		{command: []string{peer, threads}, want: "1\n"},
	}
	for range 1 + starts {
		for i := range engines {
			e, start := &engines[i], time.Now()
			output, err := exec.CommandContext(ctx, e.command[0], e.command[1:]...).Output()
			e.times = append(e.times, time.Since(start).Seconds()*1000)
			if err != nil {
				return fmt.Errorf("%s: %w", e.command[0], err)
			}
			if err := compareRow(e.command[0], string(output), e.want); err != nil {
				return err
			}
		}
	}
	table := report{out: os.Stdout}
	table.begin(fmt.Sprintf("startup, %d threads, the whole process, one warm-up, then the median of %d", r.threads, starts))
	table.add("select 1", measurement{ms: median(engines[0].times[1:])}, measurement{ms: median(engines[1].times[1:])})
	return table.end()
}
