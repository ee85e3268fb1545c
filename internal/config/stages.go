package config

import "time"

// Stages holds a broker's settings for queries that run on servers.
type Stages struct {
	StreamStats bool
	StatsDrain  time.Duration // How long statistics may trail the last row.
	Silence     time.Duration // How long a server may say nothing before it counts as lost.

	Scatter bool // Deals even a few rows out among all servers, for tests.
}

func defaultStages() Stages {
	return Stages{StreamStats: true, StatsDrain: 50 * time.Millisecond, Silence: 4 * time.Second}
}

func init() {
	streamStats := func(s *Stages, t string) (err error) { s.StreamStats, err = ParseBool(t); return }
	for key, set := range map[string]func(s *Stages, text string) error{
		"pinot.broker.multistage.use.stream.stats.reporting": streamStats,
		"pinot.broker.mse.stream.stats":                      streamStats,

		"pinot.broker.mse.stream.stats.drain.ms": func(s *Stages, t string) (err error) { s.StatsDrain, err = parseMillis(t, 0); return },
		"spillway.server.silence.ms":             func(s *Stages, t string) (err error) { s.Silence, err = parseMillis(t, 100); return },
		"spillway.debug.scatter":                 func(s *Stages, t string) (err error) { s.Scatter, err = ParseBool(t); return },
	} {
		settings[key] = func(c *Config, text string) error { return set(&c.Stages, text) }
	}
}
