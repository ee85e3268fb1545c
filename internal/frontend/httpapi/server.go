// Package httpapi serves Pinot's broker routes, and holds the rules that every
// HTTP listener shares.
//
// Behind a Server, a handler sees only requests that are authenticated and that
// no foreign web page made. A client that is slow to send or to receive loses its
// connection. Results are streamed, so a request holds a bounded amount of heap.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/listen"
)

const (
	maxHeaderBytes = 32 << 10 // The request line counts, and so the SQL of a GET.
	idleTimeout    = time.Minute

	// A body must bring paceBytes more within each ClientTimeout.
	paceBytes = 16 << 10
)

// Options are what a Server needs beside its routes.
type Options struct {
	Config config.Config
	Users  *auth.Users
	Log    *slog.Logger
}

// Server serves one listener.
type Server struct {
	Options
	routes http.Handler
	http   http.Server
	open   sync.WaitGroup // Connections.
}

// NewServer puts routes behind the shared rules, and adds /health to them.
func NewServer(routes http.Handler, o Options) *Server {
	s := &Server{Options: o, routes: routes}
	s.http = http.Server{
		Handler: http.HandlerFunc(s.guard), ErrorLog: slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: o.Config.Serving.ClientTimeout, IdleTimeout: idleTimeout,
		Protocols: new(http.Protocols),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				s.open.Add(1)
			} else if state == http.StateClosed || state == http.StateHijacked {
				s.open.Done()
			}
		},
	}
	s.http.Protocols.SetHTTP1(true) // With one request to a connection, the limit on connections bounds requests too.
	return s
}

// Serve returns nil after Shutdown.
func (s *Server) Serve(l *listen.Listener) error {
	var accepted net.Listener = l
	if l.TLS != nil {
		accepted = tls.NewListener(l, l.TLS)
	} else {
		const body = `{"code":503,"error":"too many connections (spillway.connections.max)","numServersQueried":0,"numServersResponded":0}` + "\n"
		l.Refusal = fmt.Appendf(nil, "HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	}
	if err := s.http.Serve(accepted); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown lets requests finish until ctx ends, then cuts off the rest. It returns once every handler has.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	if err != nil {
		err = s.http.Close()
	}
	s.open.Wait()
	if routes, ok := s.routes.(io.Closer); ok {
		err = errors.Join(err, routes.Close())
	}
	return err
}

type userKey struct{}

// UserOf returns who made a request. It is nil where there are no users.
func UserOf(r *http.Request) *auth.User {
	user, _ := r.Context().Value(userKey{}).(*auth.User)
	return user
}

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	w = &pacedWriter{ResponseWriter: w, timeout: s.Config.ResultIdleTimeout}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	body := r.Body
	if r.ContentLength != 0 {
		body = pace(w, body, s.Config.Serving.ClientTimeout)
	}
	if r.Method == http.MethodGet && slices.Contains([]string{"/health", "/health/liveness", "/health/readiness"}, r.URL.Path) {
		WriteText(w, "OK")
		return
	}
	if err := s.checkOrigin(r); err != nil {
		FailWith(w, err)
		return
	}
	user, err := s.Users.FromHeader(r.Header.Get("Authorization"))
	if err != nil {
		s.Log.Warn("authentication failed", "client", r.RemoteAddr)
		w.Header().Set("WWW-Authenticate", `Basic realm="spillway", charset="UTF-8"`)
		FailWith(w, err)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), userKey{}, user))
	r.Body = body
	s.routes.ServeHTTP(w, r)
}

// checkOrigin refuses what a browser sends for another site's page, by any method.
// A page whose own name has been pointed at this server has the same origin, and
// is told by that name; it is harmless where it would need a password or a certificate.
func (s *Server) checkOrigin(r *http.Request) error {
	foreign := false
	switch site := r.Header.Get("Sec-Fetch-Site"); {
	case site != "":
		foreign = site != "same-origin" && site != "none"
	default:
		for _, header := range []string{"Origin", "Referer"} {
			if value := r.Header.Get(header); value != "" {
				from, err := url.Parse(value)
				foreign = foreign || err != nil || !strings.EqualFold(from.Host, r.Host)
			}
		}
		// Over plain HTTP to another machine, a browser can be made to send none of those.
		foreign = foreign || r.URL.Query().Has("sql") && strings.HasPrefix(r.UserAgent(), "Mozilla/") && r.Header.Get("Origin")+r.Referer() == ""
	}
	if foreign && (r.Method != http.MethodGet || r.URL.Path != "/") { // Any page may link to the console's, which holds no data.
		return fault.New(fault.Denied, "permission denied: the request may come from a web page of another origin")
	}
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
	known := host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host) != nil ||
		slices.ContainsFunc(s.Config.Serving.AllowedHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && !local.IP.IsLoopback() {
		known = known || !strings.Contains(host, ".") // A container's or a neighbour's name, which no site can have.
	}
	if !known && !s.Users.Enabled() && r.TLS == nil {
		return fault.New(fault.Denied, "permission denied: the server does not answer to the name %.200q; add it to spillway.http.hosts", host)
	}
	return nil
}

// pacedBody fails a request whose body comes too slowly. Time that the handler spends elsewhere does not count.
type pacedBody struct {
	io.ReadCloser
	conn          *http.ResponseController
	timeout, left time.Duration
	owed          int
	ended         bool
}

func pace(w http.ResponseWriter, body io.ReadCloser, timeout time.Duration) io.ReadCloser {
	b := &pacedBody{ReadCloser: body, conn: http.NewResponseController(w), timeout: timeout}
	_ = b.conn.SetReadDeadline(time.Now().Add(timeout)) // For a body that only the server reads, to discard it.
	return b
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended { // The server now watches the connection, and a deadline would end the request.
		return b.ReadCloser.Read(p)
	}
	if b.owed <= 0 {
		b.owed, b.left = paceBytes, b.timeout
	}
	deadline := time.Now().Add(b.left)
	_ = b.conn.SetReadDeadline(deadline)
	n, err := b.ReadCloser.Read(p)
	b.owed, b.left, b.ended = b.owed-n, time.Until(deadline), err != nil
	return n, err
}

// pacedWriter fails a write that the client does not take.
type pacedWriter struct {
	http.ResponseWriter
	timeout time.Duration // Zero is for ever.
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pacedWriter) Write(p []byte) (int, error) {
	if w.timeout > 0 {
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout))
	}
	return w.ResponseWriter.Write(p)
}
