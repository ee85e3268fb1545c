// Command spillway runs analytical SQL inside a hard memory limit.
//
// Results go to standard output and all else to standard error. The exit status
// is 0, or 1 if a statement failed, or 2 for wrong usage.
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	_ "github.com/spillway-db/spillway/cmd/spillway/internal/boot" // For the runtime's options.
	"github.com/spillway-db/spillway/internal/frontend/shell"
	"github.com/spillway-db/spillway/internal/result"
)

// The exit statuses.
const (
	statusOK     = 0
	statusFailed = 1
	statusUsage  = 2
)

// errReported is a failure that the user has already been told of.
var errReported = errors.New("a statement failed")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version and exit."`
	Engine  engineFlags      `embed:""`
}

// commands returns the command that args begin with, or else all: kong takes milliseconds to learn all their flags.
func commands(args []string) (options []kong.Option) {
	for _, c := range []struct {
		name, tags string
		flags      any
		help       string
	}{
		{"query", "", new(queryCommand), "Run SQL statements, separated by semicolons."},
		{"shell", `default:"withargs"`, new(shellCommand), "Run SQL interactively. This is the default on a terminal."},
		{"serve", "", new(serveCommand), "Serve Pinot, PostgreSQL and Arrow Flight SQL clients."},
		{"demo", "", new(demoCommand), "Serve sample tables, and print the address of the web console."},
		{"cluster", "", new(clusterCommand), "Run a controller, a broker and servers on this machine."},
		{"controller", "", new(controllerCommand), "Run a cluster's controller, which manages tables and places their segments."},
		{"broker", "", new(brokerCommand), "Run a cluster's broker, which takes clients' queries."},
		{"server", "", new(serverCommand), "Run a cluster's server, which keeps segments and runs parts of queries."},
		{"import", "", new(importCommand), "Copy the database at --db into a cluster."},
	} {
		option := kong.DynamicCommand(c.name, c.help, "", c.flags, c.tags)
		if len(args) > 0 && args[0] == c.name {
			return []kong.Option{option}
		}
		options = append(options, option)
	}
	return options
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	var cli commandLine
	parser := kong.Must(&cli, append(commands(args), kong.Name("spillway"),
		kong.Description("Analytical SQL that gives the whole answer, inside the memory you gave it."),
		kong.Vars{"version": "spillway " + version(), "formats": strings.Join(result.Formats, ", ")})...)
	if len(args) == 0 && !shell.IsTerminal(os.Stdin) {
		parser.Stdout, parser.Exit = os.Stderr, func(int) {}
		_, _ = parser.Parse([]string{"--help"}) // It prints the help, then misses a command.
		return statusUsage
	}
	command, err := parser.Parse(protectComment(args))
	if err != nil {
		report("error", err.Error()+"\nRun 'spillway --help' or 'spillway query --help' for usage.")
		return statusUsage
	}
	err = command.Run(&cli.Engine)
	if err == nil {
		return statusOK
	}
	if !errors.Is(err, errReported) {
		report("error", err.Error())
	}
	if errors.As(err, new(usageError)) {
		return statusUsage
	}
	return statusFailed
}

// protectComment keeps SQL that begins with a comment from being taken for a flag.
func protectComment(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.HasPrefix(arg, "--") && name != "--command" && (strings.ContainsAny(name, " \n") || strings.Contains(arg, "\n"))
	})
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	if i > 0 && (args[i-1] == "-c" || args[i-1] == "--command") {
		return slices.Concat(args[:i-1], []string{"--command=" + args[i]}, args[i+1:])
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

func report(kind, message string) { shell.Report(kind, message) }

func warn(message string) { report("warning", message) }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
