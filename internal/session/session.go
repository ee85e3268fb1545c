// Package session holds the query options that SET, RESET and OPTION(...) change.
//
// Names match whatever their case and underscores. A malformed value of a known
// option is always an error, and changes nothing. An unknown name is accepted in
// the pinot dialect, and is an error in the standard one. No option can raise a
// limit of the operator's.
package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
)

// Session is one client's options. The zero Session has the standard dialect
// and no limits. It is not safe for concurrent use.
type Session struct {
	// Cursor is set by a front end that will read each result as a result.Stored.
	Cursor bool

	// Protocol names the way that the client came over the network, and is empty for
	// a local one. SQL from the network is held to User's tables and to the allowed files.
	Protocol string
	User     *auth.User // Nil may do anything.
	ReadOnly bool       // Statements that change anything are refused.
	Upload   string     // A file that the server has saved for the client, which is allowed wherever it lies.

	// DefaultLimit, if above zero, is the LIMIT of a query that has none, unless it asks for the multi-stage engine.
	DefaultLimit int64

	values map[*option]string
	pinned []*option
}

// Remote returns the session of a client on the network.
func Remote(protocol string, user *auth.User) *Session {
	return &Session{Protocol: protocol, User: user}
}

// Clone returns a session with the same options, which changes independently.
func (s *Session) Clone() *Session {
	clone := *s
	clone.values = maps.Clone(s.values)
	return &clone
}

// Options returns the options in force.
func (s *Session) Options() Options {
	o := Options{ScratchLimit: scratch.NoLimit, SpoolMemory: EnginesChoice, SpoolDisk: EnginesChoice, Cursor: s.Cursor, DefaultLimit: s.DefaultLimit}
	for _, opt := range options {
		if value, ok := s.values[opt]; ok {
			_ = opt.apply(&o, value) // Set has checked it.
		}
	}
	return o
}

// Set gives an option a value.
func (s *Session) Set(name, value string) error {
	opt := lookup(name)
	if opt == nil {
		return s.unknown(name)
	}
	if err := opt.apply(new(Options), value); err != nil {
		return fault.New(fault.Validation, "%s must be %w, not %.100q", name, err, value)
	}
	if s.values == nil {
		s.values = map[*option]string{}
	}
	if !slices.Contains(s.pinned, opt) {
		s.values[opt] = strings.Clone(value) // It may be part of a large message.
	}
	return nil
}

// Pin gives an option a value that Set does not change, for a protocol in which SET outranks OPTION(...).
func (s *Session) Pin(name, value string) error {
	opt := lookup(name)
	s.pinned = slices.DeleteFunc(slices.Clone(s.pinned), func(other *option) bool { return other == opt })
	err := s.Set(name, value)
	s.pinned = append(s.pinned, opt)
	return err
}

// Values yields the name and the value of each option that has been set, the dialect first.
func (s *Session) Values(yield func(name, value string) bool) {
	for _, opt := range options {
		if value, ok := s.values[opt]; ok && !yield(opt.names[0], value) {
			return
		}
	}
}

// Reset gives an option its default again.
func (s *Session) Reset(name string) error {
	opt := lookup(name)
	if opt == nil {
		return s.unknown(name)
	}
	delete(s.values, opt)
	return nil
}

// Names returns every name of every option.
func Names() (names []string) {
	for _, opt := range options {
		names = append(names, opt.names...)
	}
	return names
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func lookup(name string) *option {
	name = fold(name)
	for _, opt := range options {
		for _, known := range opt.names {
			if strings.EqualFold(known, name) {
				return opt
			}
		}
	}
	return nil
}

// elsewhere says what stands for other engines' options.
var elsewhere = map[string]string{
	"memorylimit":   "; use --memory for the process, or queryMemoryLimit for a query",
	"threads":       "; use --threads",
	"tempdirectory": "; use --spill-dir",
}

func (s *Session) unknown(name string) error {
	switch {
	case s.Options().Pinot:
		return nil
	case config.IsSetting(name):
		return fault.New(fault.Validation, "%s is not a query option; only the operator can change it, with --set or --config", name)
	}
	advice, ok := elsewhere[fold(name)]
	if !ok {
		advice = fault.DidYouMean(fold(name), Names())
	}
	return fault.New(fault.Validation, "unknown option %.100q%s", name, advice)
}
