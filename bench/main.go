// Bench measures Spillway beside DuckDB and checks that their answers agree.
//
// It runs on Linux and macOS. It is a module of its own, so that DuckDB and cgo never become dependencies
// of the product. Spillway is driven only through its command line.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const usage = `Usage: go run . COMMAND [options]

  gen [SUITE...]  generate and cache the data of the suites (default: all)
  run SUITE       time a suite on both engines and compare the answers
  fuzz            compare the engines on generated queries
  duck [SQL]      run SQL (or standard input) on DuckDB

Suites: serve, h2o, tpch, tpcds, pressure, wide, widejoin, csv, files, json, load.
Also cluster, dashboard, planner, startup, stream and growth.
COMMAND -h lists the options of a command.
`

var commands = map[string]func(ctx context.Context, args []string) error{
	"gen":  genCommand,
	"run":  runCommand,
	"fuzz": fuzzCommand,
	"duck": duckCommand,
	// The program starts these two itself.
	"query":  peerCommand,
	"launch": launchCommand,
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// parseFlags allows options on either side of the arguments that it returns.
func parseFlags(flags *flag.FlagSet, args []string) ([]string, error) {
	var positional []string
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return positional, nil
		}
		positional = append(positional, flags.Arg(0))
		args = flags.Args()[1:]
	}
}
