package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"

	"golang.org/x/term"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/shell"
)

// connectFlags choose a broker elsewhere in place of an engine in this process.
type connectFlags struct {
	Connect *string `placeholder:"URL" help:"Run on the broker at this address, such as http://127.0.0.1:8099."`
	User    string  `placeholder:"NAME" help:"With --connect, the user. The password is in SPILLWAY_PASSWORD, or is asked for."`
	TLSCA   string  `name:"tls-ca" placeholder:"FILE" help:"With --connect, trust these PEM certificates instead of the system's."`
	TLSCert string  `name:"tls-certificate" placeholder:"FILE" help:"With --connect, a PEM client certificate."`
	TLSKey  string  `name:"tls-key" placeholder:"FILE" help:"Its key, unless that is in the same file."`
}

// withExecutor runs work on the broker that the flags choose. where says which, for a banner.
func (c *connectFlags) withExecutor(flags *engineFlags, cfg config.Config, work func(ctx context.Context, e shell.Executor, where string) error) error {
	switch {
	case c.Connect == nil && c.User+c.TLSCA+c.TLSCert+c.TLSKey != "":
		return usageError{errors.New("--user and the --tls flags need --connect")}
	case c.Connect == nil:
		return flags.withEngine(cfg, func(ctx context.Context, e *engine.Engine) error {
			return work(ctx, e, "with "+config.FormatSize(cfg.Memory)+" of memory")
		})
	case flags.DB != nil:
		return usageError{errors.New("give --connect or --db, not both")}
	}
	client, err := c.client()
	if err != nil {
		return usageError{fmt.Errorf("--connect: %w", err)}
	}
	defer client.Close()
	client.MaxRowBytes = cfg.Pool() / 4
	return flags.supervise(func(ctx context.Context) error { return work(ctx, client, "on "+client.String()) })
}

func (c *connectFlags) client() (*httpapi.Client, error) {
	secure, err := c.certificates()
	if err != nil {
		return nil, err
	}
	client, err := httpapi.NewClient(*c.Connect, secure)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(c.User, client.User.Username())
	password, known := client.User.Password()
	if !known {
		password, known = os.LookupEnv("SPILLWAY_PASSWORD")
	}
	switch {
	case name == "":
		return client, nil
	case !known && !shell.IsTerminal(os.Stdin):
		return nil, fmt.Errorf("put the password of %q in SPILLWAY_PASSWORD", name)
	case !known:
		fmt.Fprint(os.Stderr, "Password: ")
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		if fmt.Fprintln(os.Stderr); err != nil {
			return nil, err
		}
		password = string(typed)
	}
	client.User = url.UserPassword(name, password)
	return client, nil
}

func (c *connectFlags) certificates() (secure *tls.Config, err error) {
	if c.TLSCA+c.TLSCert+c.TLSKey == "" {
		return nil, nil
	}
	secure = &tls.Config{MinVersion: tls.VersionTLS12}
	if c.TLSCA != "" {
		if secure.RootCAs, err = listen.LoadAuthorities(c.TLSCA); err != nil {
			return nil, err
		}
	}
	if c.TLSCert+c.TLSKey != "" {
		pair, err := tls.LoadX509KeyPair(c.TLSCert, cmp.Or(c.TLSKey, c.TLSCert))
		if err != nil {
			return nil, fmt.Errorf("cannot load --tls-certificate and --tls-key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}
