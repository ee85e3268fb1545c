package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

// launchCommand runs a program and writes its peak RSS, in bytes, to a file.
//
// A child's ru_maxrss starts from its parent's peak, and the harness grows large
// while it compares answers. This fresh process stands between them, so only its
// own idle size is inherited, which is then the least that can be reported.
func launchCommand(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("launch", flag.ContinueOnError)
	report := flags.String("report", "", "`file` that receives the peak RSS")
	openFiles := flags.Uint64("open-files", 0, "limit on open files, if not 0")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return errors.New("launch needs a program")
	}
	if *openFiles > 0 {
		// The hard limit too, or Go's runtime would raise the soft one again.
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: *openFiles, Max: *openFiles}); err != nil {
			return err
		}
	}
	child := exec.CommandContext(ctx, flags.Arg(0), flags.Args()[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	err := child.Run()
	if child.ProcessState == nil {
		return err
	}
	peak := child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return errors.Join(err, os.WriteFile(*report, []byte(strconv.FormatInt(peak, 10)), 0o600))
}
