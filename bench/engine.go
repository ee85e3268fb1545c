package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	roomyMemory = "8GB"
	// defaultMemory leaves each engine the limit that it chooses itself.
	defaultMemory = "default"
)

var errTimedOut = errors.New("timed out")

// A driver starts engines, one at a time, under the same limits.
type driver struct {
	spillway  string // The binary; built from the checkout if empty.
	threads   int
	memory    string
	openFiles int
	timeout   time.Duration

	self string // This program, which is both the launcher and the peer.
	work string // A private directory.
}

func (d *driver) register(flags *flag.FlagSet, timeout time.Duration) {
	flags.StringVar(&d.spillway, "spillway", "", "Spillway's `binary` (default: built from the checkout)")
	flags.IntVar(&d.threads, "threads", 2, "threads of each engine")
	flags.StringVar(&d.memory, "memory", "", "memory limit, a `size` such as 128MB, or "+defaultMemory+" for each engine's own (default: the suite's, or "+roomyMemory+")")
	flags.IntVar(&d.openFiles, "open-files", 0, "limit on open files, as ulimit -n")
	flags.DurationVar(&d.timeout, "timeout", timeout, "time allowed to each process")
}

// open makes the private directory inside cache, which unlike /tmp is on a disk.
func (d *driver) open(cache string) (err error) {
	if d.self, err = os.Executable(); err != nil {
		return err
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	if cache, err = filepath.Abs(cache); err != nil {
		return err
	}
	d.work, err = os.MkdirTemp(cache, ".work-")
	return err
}

// prepare opens the driver and builds Spillway. Unless it fails, the caller closes the driver.
func (d *driver) prepare(ctx context.Context, cache string) error {
	if err := d.open(cache); err != nil {
		return err
	}
	err := d.buildSpillway(ctx)
	if err != nil {
		d.close()
	}
	return err
}

// limit returns the bytes that Spillway's peak RSS may not pass.
func (d *driver) limit() (int64, error) {
	if d.memory == defaultMemory {
		return math.MaxInt64, nil
	}
	return parseSize(d.memory)
}

func (d *driver) close() {
	if err := os.RemoveAll(d.work); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
}

func (d *driver) buildSpillway(ctx context.Context) error {
	if d.spillway != "" {
		return nil
	}
	root, err := checkoutRoot()
	if err != nil {
		return err
	}
	d.spillway = filepath.Join(d.work, "spillway")
	build := exec.CommandContext(ctx, "go", "build", "-o", d.spillway, "./cmd/spillway")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build Spillway: %w\n%s", err, output)
	}
	return nil
}

// An execution is what one process left behind.
type execution struct {
	output  string    // The file that holds its standard output, until the next execution.
	times   []float64 // Milliseconds for each statement.
	peakRSS int64
}

var timerLine = regexp.MustCompile(`(?m)^Time: ([0-9]+(?:\.[0-9]+)?) ms\n`)

// execute runs statements in a fresh process of binary. After a failure it
// still returns what the process left.
func (d *driver) execute(ctx context.Context, binary string, statements []string, options ...string) (execution, error) {
	script, report, spillDir := filepath.Join(d.work, "script.sql"), filepath.Join(d.work, "rss"), filepath.Join(d.work, "spill")
	run := execution{output: filepath.Join(d.work, "output")}
	err := errors.Join(os.RemoveAll(report), os.RemoveAll(spillDir), os.Mkdir(spillDir, 0o700),
		os.WriteFile(script, []byte(joinStatements(statements)), 0o600))
	if err != nil {
		return run, err
	}
	output, err := os.Create(run.output)
	if err != nil {
		return run, err
	}
	defer output.Close()

	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	if d.memory != defaultMemory {
		options = append([]string{"--memory", d.memory}, options...)
	}
	launcher := exec.CommandContext(ctx, d.self, slices.Concat(
		[]string{"launch", "--report", report, "--open-files", strconv.Itoa(d.openFiles), binary, "query"},
		[]string{"--threads", strconv.Itoa(d.threads), "--spill-dir", spillDir, "-f", script},
		options)...)
	var messages bytes.Buffer
	launcher.Stdout, launcher.Stderr = output, &messages
	launcher.Cancel = func() error { return launcher.Process.Signal(syscall.SIGTERM) } // It kills the engine.
	failure := launcher.Run()

	for _, match := range timerLine.FindAllStringSubmatch(messages.String(), -1) {
		ms, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only numbers.
		run.times = append(run.times, ms)
	}
	peak, err := os.ReadFile(report)
	if err == nil {
		run.peakRSS, err = strconv.ParseInt(string(peak), 10, 64)
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return run, fmt.Errorf("%w after %v", errTimedOut, d.timeout)
	case failure != nil:
		return run, fmt.Errorf("%.1500s", strings.TrimSpace(timerLine.ReplaceAllString(messages.String(), "")+"\n"+failure.Error()))
	default:
		return run, err
	}
}

var sizePattern = regexp.MustCompile(`^([0-9]{1,15}(?:\.[0-9]+)?) ?([kmg]i?b|b|)$`)

// parseSize reads a size in which MB is 10^6 and MiB is 2^20.
func parseSize(text string) (int64, error) {
	units := map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	if match := sizePattern.FindStringSubmatch(strings.ToLower(text)); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only numbers.
		if size := number * units[match[2]]; 1 <= size && size < 1<<62 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 128MB or 2GiB", text)
}
