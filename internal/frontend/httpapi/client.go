package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

// Client runs statements on a broker elsewhere, as if it were in this process.
// The session stays here, and its options go with each statement.
type Client struct {
	User        *url.Userinfo // Nil sends no credentials.
	MaxRowBytes int64

	base *url.URL
	http *http.Client
}

// NewClient returns a client of the broker at a URL or a HOST:PORT. secure may be nil.
func NewClient(address string, secure *tls.Config) (*Client, error) {
	const connectTimeout = 10 * time.Second
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("it takes the broker's URL, such as http://127.0.0.1:8099") // The text may hold a password.
	}
	if secure != nil && base.Scheme != "https" {
		return nil, errors.New("certificates need an https:// URL")
	}
	c := &Client{User: base.User, base: base, http: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig: secure, TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: idleTimeout / 2,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	base.User = nil
	return c, nil
}

// String returns the broker's URL, without credentials.
func (c *Client) String() string { return c.base.String() }

// Close drops the idle connection.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Execute starts one statement. Ending ctx or the result closes the connection, which cancels it.
func (c *Client) Execute(ctx context.Context, sess *session.Session, text string, args ...sql.Argument) *result.Result {
	r := &result.Result{Started: time.Now()}
	if local, err := setOption(sess, text); local {
		r.End(err)
	} else if len(args) > 0 {
		r.End(fault.New(fault.Unsupported, "parameters cannot be sent over HTTP"))
	} else if rows, err := c.post(ctx, sess, text); err != nil {
		r.End(err)
	} else {
		r.Receive(ctx, rows, c.MaxRowBytes)
	}
	return r
}

// setOption runs a statement if it is a SET or a RESET.
func setOption(sess *session.Session, text string) (isOne bool, err error) {
	if len(text) > mostSetBytes {
		return false, nil
	}
	switch parsed, _ := sql.Parse(text); parsed := parsed.(type) { // The server will say what is wrong.
	case *sql.Set:
		if strings.Contains(parsed.Value, ";") {
			return true, fault.At(parsed.Pos(), fault.Validation, "over HTTP, an option's value cannot hold a semicolon")
		}
		return true, fault.Locate(sess.Set(parsed.Name, parsed.Value), parsed.Pos())
	case *sql.Reset:
		return true, fault.Locate(sess.Reset(parsed.Name), parsed.Pos())
	}
	return false, nil
}

func (c *Client) post(ctx context.Context, sess *session.Session, text string) (io.ReadCloser, error) {
	if !utf8.ValidString(text) { // JSON would change it.
		return nil, fault.New(fault.Syntax, "the statement is not valid UTF-8")
	}
	query := queryBody{SQL: &text}
	for name, value := range sess.Values {
		query.QueryOptions += name + "=" + value + ";"
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(query); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath("query").String(), &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", rowsType)
	if c.User != nil {
		password, _ := c.User.Password()
		request.SetBasicAuth(c.User.Username(), password)
	}
	reply, err := c.http.Do(request)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("cannot reach %s: %w", c, errors.Unwrap(err))
	case reply.Header.Get("Content-Type") == rowsType:
		return reply.Body, nil
	}
	defer reply.Body.Close()
	var refusal struct{ Error string }
	if json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&refusal) != nil || refusal.Error == "" {
		return nil, fmt.Errorf("%s answered %s, and not as a Spillway broker does; check the port, and http:// against https://", c, reply.Status)
	}
	return nil, fmt.Errorf("%s answered %s: %s", c, reply.Status, refusal.Error)
}
