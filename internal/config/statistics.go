package config

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spillway-db/spillway/stats"
)

// The settings of table statistics. Any other key with the prefix is left to the store's provider.
const (
	StatsPrefix     = "pinot.broker.stats."
	KeyStatsEnabled = StatsPrefix + "enabled"
	KeyStatsStore   = StatsPrefix + "store"
	KeyStatsDir     = StatsPrefix + "dir"
)

// Statistics holds the settings of table statistics.
type Statistics struct {
	Off        bool
	Store, Dir string            // Empty unless they were set.
	Given      map[string]string // Every setting with StatsPrefix. Never modified.

	// InstanceDir is a directory of this instance's own, if it has one and no database. Whoever starts it sets this.
	InstanceDir string
}

func init() {
	settings[KeyStatsEnabled] = func(c *Config, text string) error {
		on, err := ParseBool(text)
		c.Statistics.Off = !on
		return err
	}
	settings[KeyStatsStore] = func(c *Config, text string) error {
		if c.Statistics.Store = text; text == "" {
			return errors.New("the name of a store")
		}
		return nil
	}
	settings[KeyStatsDir] = func(c *Config, text string) error {
		if c.Statistics.Dir = text; text == "" {
			return errors.New("a directory")
		}
		return nil
	}
}

// validate refuses a slip in the store's name, which must not pass for a store that failed.
func (s *Statistics) validate() error {
	if _, err := stats.Lookup(s.Store); err != nil && s.Store != "" {
		return fmt.Errorf("%s: %w", KeyStatsStore, err)
	}
	return nil
}

// keep notes a setting for the store's provider, if key is one.
func (s *Statistics) keep(key, value string) bool {
	if !strings.HasPrefix(key, StatsPrefix) {
		return false
	}
	given := map[string]string{}
	maps.Copy(given, s.Given) // Copies of a Config share it.
	given[key], s.Given = strings.TrimSpace(value), given
	return true
}
