package config

import (
	"errors"
	"math"
	"strings"
	"time"
)

// Serving holds the settings that concern only clients on the network.
type Serving struct {
	Timeout      time.Duration // Of a query on Pinot's routes.
	DefaultLimit int64         // Of a single-stage query without a LIMIT. Zero is none.

	AllowedFiles []string // Directories and bucket prefixes.
	AllowedHosts []string // Names, beside localhost, by which HTTP clients without a password may call the server.

	// The keys under each role's access.control prefix, less the prefix.
	BrokerAccess, ControllerAccess map[string]string

	TLSCertificate, TLSKey, TLSClientCA string // PEM files.

	Connections   int           // For each listener. Zero follows from Memory.
	RequestBytes  int64         // Zero follows from Memory.
	ClientTimeout time.Duration // How long a client may take over each part of a request.
	ShutdownGrace time.Duration
	UploadBytes   int64 // The largest request to /ingestFromFile.

	CursorRows       int64
	CursorExpiration time.Duration
	MaxCursors       int
}

func defaultServing() Serving {
	return Serving{
		Timeout: 10 * time.Second, ClientTimeout: 10 * time.Second, ShutdownGrace: 10 * time.Second,
		CursorRows: 10_000, CursorExpiration: time.Hour, MaxCursors: 100,
		UploadBytes: 4 << 30,
	}
}

// The prefixes of Pinot's settings for users.
const (
	BrokerAccessPrefix     = "pinot.broker.access.control."
	ControllerAccessPrefix = "controller.admin.access.control."
)

// MaxConnections returns how many connections each listener takes.
func (c *Config) MaxConnections() int {
	const heapBytesEach, most = 160_000, 4096
	if c.Serving.Connections > 0 {
		return c.Serving.Connections
	}
	return int(min(c.HeapAllowance()/heapBytesEach, most))
}

// MaxRequestBytes returns the size of the largest request that carries SQL.
func (c *Config) MaxRequestBytes() int64 {
	if c.Serving.RequestBytes > 0 {
		return c.Serving.RequestBytes
	}
	return min(c.HeapAllowance()/12, 16<<20)
}

func init() {
	for key, set := range map[string]func(s *Serving, text string) error{
		"pinot.broker.timeoutMs": func(s *Serving, t string) (err error) { s.Timeout, err = parseMillis(t, 1); return },
		"pinot.broker.default.query.limit": func(s *Serving, t string) (err error) {
			s.DefaultLimit, err = ParseCount[int64](t, 0, math.MaxInt64)
			return
		},
		"pinot.broker.cursor.fetch.rows": func(s *Serving, t string) (err error) {
			s.CursorRows, err = ParseCount[int64](t, 1, math.MaxInt64)
			return
		},

		"pinot.broker.cursor.response.store.expiration": func(s *Serving, t string) (err error) { s.CursorExpiration, err = parsePeriod(t); return },

		"spillway.cursors.max":       func(s *Serving, t string) (err error) { s.MaxCursors, err = ParseCount(t, 1, 1<<20); return },
		"spillway.connections.max":   func(s *Serving, t string) (err error) { s.Connections, err = ParseCount(t, 1, 1<<20); return },
		"spillway.request.max.bytes": func(s *Serving, t string) (err error) { s.RequestBytes, err = ParseSize(t); return },
		"spillway.upload.max.bytes":  func(s *Serving, t string) (err error) { s.UploadBytes, err = ParseSize(t); return },
		"spillway.client.timeout.ms": func(s *Serving, t string) (err error) { s.ClientTimeout, err = parseMillis(t, 1); return },
		"spillway.shutdown.grace.ms": func(s *Serving, t string) (err error) { s.ShutdownGrace, err = parseMillis(t, 0); return },
		"spillway.files.allow":       func(s *Serving, t string) error { s.AllowedFiles = SplitList(t); return nil },
		"spillway.http.hosts":        func(s *Serving, t string) error { s.AllowedHosts = SplitList(t); return nil },
		"spillway.tls.certificate":   func(s *Serving, t string) error { s.TLSCertificate = t; return nil },
		"spillway.tls.key":           func(s *Serving, t string) error { s.TLSKey = t; return nil },
		"spillway.tls.client.ca":     func(s *Serving, t string) error { s.TLSClientCA = t; return nil },
	} {
		settings[key] = func(c *Config, text string) error { return set(&c.Serving, text) }
	}
}

// setAccess keeps a setting about users, if key is one. Package auth reads them together.
func (s *Serving) setAccess(key, value string) bool {
	for prefix, kept := range map[string]*map[string]string{BrokerAccessPrefix: &s.BrokerAccess, ControllerAccessPrefix: &s.ControllerAccess} {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			if *kept == nil {
				*kept = map[string]string{}
			}
			(*kept)[rest] = strings.TrimSpace(value)
			return true
		}
	}
	return false
}

// SplitList returns the items of a list that commas separate, without blanks.
func SplitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseMillis(text string, least int64) (time.Duration, error) {
	ms, err := ParseCount(text, least, math.MaxInt64)
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, err
}

// parsePeriod reads a length of time as Pinot writes it.
func parsePeriod(text string) (period time.Duration, err error) {
	text = strings.ToLower(text)
	if count, rest, ok := strings.Cut(text, "d"); ok {
		var days int64
		days, err = ParseCount[int64](count, 0, 10_000)
		period, text = time.Duration(days)*24*time.Hour, rest+"0s"
	}
	rest, restErr := time.ParseDuration(text)
	if err != nil || restErr != nil || rest < 0 || period+rest <= 0 {
		return 0, errors.New("a period such as 1h or 1d12h30m")
	}
	return period + rest, nil
}
