package pgwire

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/session"
)

// serverVersion tells clients which PostgreSQL's behaviour to expect.
const serverVersion = "15.0 (Spillway)"

// A setting is one of PostgreSQL's parameters.
type setting struct {
	name, initial string
	reported      bool         // Clients are told its value without asking.
	means         lazy.Pattern // The spellings of the one value that it can have.
	accept        func(c *conn, value string) (string, error)
}

func anyValue(_ *conn, value string) (string, error) { return value[:min(len(value), 256)], nil }

var (
	on                = pattern(`(?:on|true|yes|1)`)
	off               = pattern(`(?:off|false|no|0)`)
	readOnlyByDefault = &setting{name: "default_transaction_read_only", initial: "off", reported: true, accept: onOrOff}
)

var settings = []*setting{
	{name: "server_version", initial: serverVersion, reported: true},
	{name: "server_version_num", initial: "150000"},
	{name: "server_encoding", initial: "UTF8", reported: true},
	{name: "integer_datetimes", initial: "on", reported: true},
	{name: "is_superuser", initial: "off", reported: true},
	{name: "max_identifier_length", initial: "63"},
	{name: "client_encoding", initial: "UTF8", reported: true, means: pattern(`'?(?:UTF[-_]?8|UNICODE|SQL_ASCII)'?`)},
	{name: "DateStyle", initial: "ISO, MDY", reported: true, means: pattern(`ISO\b.*`)},
	{name: "IntervalStyle", initial: "postgres", reported: true, means: pattern(`postgres`)},
	{name: "TimeZone", initial: "UTC", reported: true, means: pattern(`(?:Etc/)?(?:UTC|GMT)`)},
	{name: "standard_conforming_strings", initial: "on", reported: true, means: on},
	{name: "bytea_output", initial: "hex", means: pattern(`hex`)},
	{name: "transaction_isolation", initial: "read committed", means: pattern(`read (?:un)?committed`)},
	{name: "default_transaction_isolation", initial: "read committed", means: pattern(`read (?:un)?committed`)},
	{name: "application_name", reported: true, accept: anyValue},
	{name: "search_path", initial: remote.Schema, accept: anyValue},
	{name: "extra_float_digits", initial: "1", accept: anyValue},
	{name: "client_min_messages", initial: "notice", accept: anyValue},
	{name: "statement_timeout", initial: "0", accept: setTimeout},
	readOnlyByDefault,
}

func onOrOff(_ *conn, value string) (string, error) {
	switch {
	case on().MatchString(value):
		return "on", nil
	case off().MatchString(value):
		return "off", nil
	}
	return "", refuse(invalidValue, "%.100q is neither on nor off", value)
}

func setTimeout(c *conn, value string) (string, error) {
	text := strings.NewReplacer(" ", "", "min", "m").Replace(value)
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "ms"
	}
	switch limit, err := time.ParseDuration(text); {
	case err != nil || limit < 0:
		return "", refuse(invalidValue, "statement_timeout must be milliseconds, or a time such as 30s, not %.100q", value)
	case limit == 0:
		return value, c.session.Reset("timeoutMs")
	default:
		return value, c.session.Set("timeoutMs", strconv.FormatInt(max(limit.Milliseconds(), 1), 10))
	}
}

func findSetting(name string) *setting {
	if i := slices.IndexFunc(settings, func(s *setting) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return settings[i]
	}
	return nil
}

func (c *conn) setting(s *setting) string {
	if value, ok := c.settings[s]; ok {
		return value
	}
	return s.initial
}

func (c *conn) report(s *setting) {
	if s.reported {
		c.out.send(&pgproto3.ParameterStatus{Name: s.name, Value: cString(c.setting(s))})
	}
}

func (c *conn) set(s *setting, value string) error {
	if strings.EqualFold(value, "DEFAULT") {
		value = s.initial
	}
	err := c.apply(s, value)
	c.report(s)
	return err
}

func (c *conn) apply(s *setting, value string) error {
	if s.accept == nil {
		if value != s.initial && (s.means == nil || !s.means().MatchString(value)) {
			return refuse(notSupported, "%s can only be %q here, not %.100q", s.name, s.initial, value)
		}
		return nil
	}
	value, err := s.accept(c, value)
	if err == nil {
		c.settings[s] = strings.Clone(value)
	}
	return err
}

var startupOption = lazy.Regexp(`(?:-c\s*|--)([^\s=]+)=(\S*)`)

// startSettings applies what a client asked for as it connected, which may include query options.
func (c *conn) startSettings(parameters map[string]string) error {
	c.startup = parameters
	for _, m := range startupOption().FindAllStringSubmatch(parameters["options"], -1) {
		c.startup[m[1]] = m[2]
	}
	// Drivers send their machine's zone. It means nothing here, as no type has a zone.
	maps.DeleteFunc(c.startup, func(name, _ string) bool {
		return slices.Contains([]string{"user", "database", "options", "timezone"}, strings.ToLower(name)) || strings.HasPrefix(name, "_pq_.")
	})
	return c.resetAll()
}

// resetAll returns the session to what it was when the client had connected.
func (c *conn) resetAll() (err error) {
	c.session, c.settings = session.Remote(c.session.Protocol, c.session.User), map[*setting]string{}
	for _, name := range slices.Sorted(maps.Keys(c.startup)) {
		if s := findSetting(name); s != nil {
			err = c.apply(s, c.startup[name])
		} else {
			err = c.session.Set(name, c.startup[name])
		}
		if err != nil {
			return refuse(invalidValue, "%v", err)
		}
	}
	for _, s := range settings {
		c.report(s)
	}
	return nil
}

func show(name string) *command {
	switch strings.ToUpper(strings.Join(strings.Fields(name), " ")) {
	case "TIME ZONE":
		name = "TimeZone"
	case "TRANSACTION ISOLATION LEVEL":
		name = "transaction_isolation"
	}
	s := findSetting(name)
	if s != nil {
		name = s.name
	}
	shown := oneValue(name, func(c *conn) (string, error) {
		if s == nil {
			return "", refuse(undefinedObject, "SHOW knows no parameter %.100q", name)
		}
		return c.setting(s), nil
	})
	shown.tag = "SHOW"
	return shown
}
