package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/console"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

var (
	//go:embed demo_tables.sql
	demoTables string

	// demoExamples has each script under a line of "--- " and its title.
	//go:embed demo_examples.sql
	demoExamples string
)

type demoCommand struct {
	Serve  serveCommand `embed:""`
	Orders int          `default:"2000000" placeholder:"N" help:"Rows in the largest sample table. Default: ${default}."`
}

// Run is the command.
func (c *demoCommand) Run(flags *engineFlags) error {
	switch {
	case flags.DB != nil:
		return usageError{errors.New("the demo's tables are temporary; to keep a database, use spillway serve --db")}
	case c.Serve.HTTP == "off":
		return usageError{errors.New("--http cannot be off, as it serves the console")}
	case c.Orders < 1:
		return usageError{errors.New("--orders must be at least 1")}
	}
	n, err := newNode(everyRole, config.Default(), flags, c.Serve.servingFlags, c.Serve.addresses())
	if err != nil {
		return err
	}
	for _, example := range strings.Split(demoExamples, "--- ")[1:] {
		title, script, _ := strings.Cut(example, "\n")
		n.examples = append(n.examples, console.Example{Title: title, SQL: strings.TrimSpace(script)})
	}
	services = append(services, service{"demo", roleBroker, c.makeTables})
	return n.run(flags, engine.Hooks{})
}

// makeTables ends by printing the console's address, to which clients can already connect.
func (c *demoCommand) makeTables(n *node) (stop func(), err error) {
	n.log.Info("making the sample tables", "orders", c.Orders)
	ctx, done := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer done()
	for statement := range sql.Pieces(strings.ReplaceAll(demoTables, "{orders}", fmt.Sprint(c.Orders))) {
		if err := n.engine.Execute(ctx, new(session.Session), statement.Text).Err(); err != nil {
			return nil, err
		}
	}
	_, err = fmt.Println(consoleAddress(n))
	return nil, err
}

func consoleAddress(n *node) string {
	l, scheme := n.listeners["http"], "http"
	if l.TLS != nil {
		scheme = "https"
	}
	host, port, _ := net.SplitHostPort(l.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return scheme + "://" + net.JoinHostPort(host, port) + "/"
}
