// Package config holds what the operator decides and no query can change, and
// reads the sizes, counts and switches that settings and query options share.
//
// A malformed value is always an error, and so is an unknown key that begins
// with "spillway.". Other unknown keys are only noted, so that a Pinot
// cluster's properties file can be used as it is.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/magiconair/properties"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/vector"
)

// Limits of the settings.
const (
	LeastMemory = 96_000_000
	MaxThreads  = 1024
)

// FromFreeDisk is the disk budget that follows from the space that is free at start.
const FromFreeDisk = -1

// Config is one engine's settings.
type Config struct {
	Memory  int64 // The peak size of the process.
	Threads int

	Database string // A directory, or "" if tables are temporary.

	// Shared says that the engine serves several clients at once. Whoever starts it sets this.
	Shared bool

	MaxWaitingQueries int           // Of each size, for admission.
	ResultIdleTimeout time.Duration // How long a result may go unread; zero is for ever.

	SpillEnabled      bool
	SpillDir          string
	SpillQueryBytes   int64
	SpillProcessBytes int64

	S3         S3
	Serving    Serving
	Statistics Statistics
	Node       Node
	Stages     Stages

	// These force rare paths, for tests.
	SpillAlways     bool
	BatchRows       int // Zero is the engine's choice.
	SplitAggregates bool
	NoScanFilters   bool

	// Ignored lists the keys that were set and change nothing.
	Ignored []string
}

// Default returns the settings that suit this machine.
func Default() Config {
	return Config{
		Memory:            defaultMemory(),
		Threads:           min(runtime.GOMAXPROCS(0), MaxThreads),
		MaxWaitingQueries: 1024,
		SpillEnabled:      true,
		SpillDir:          defaultSpillDir(),
		SpillQueryBytes:   FromFreeDisk,
		SpillProcessBytes: FromFreeDisk,
		Serving:           defaultServing(),
		Node:              defaultNode(),
		Stages:            defaultStages(),
	}
}

func defaultSpillDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "spillway", "spill")
}

// UseDatabase keeps tables in dir, and spills there too unless another place has been chosen.
func (c *Config) UseDatabase(dir string) {
	if c.Database = dir; dir != "" && c.SpillDir == defaultSpillDir() {
		c.SpillDir = filepath.Join(dir, "spill")
	}
}

func defaultMemory() int64 {
	const assumed = 1 << 30 // Where the system does not say.
	total, err := memlimit.FromSystem()
	if err != nil {
		total = assumed
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total / 10 * 7)
}

// HeapAllowance returns the part of Memory that is left to the Go heap, uncharged.
func (c *Config) HeapAllowance() int64 { return max(20_000_000, c.Memory/16) }

// Pool returns the part of Memory that the governor shares among queries.
func (c *Config) Pool() int64 {
	const binary = 56_000_000 // The program's own pages.
	etcd, _ := c.Node.EtcdMemory()
	return c.Memory - binary - c.HeapAllowance() - etcd
}

// Validate reports a limit that no engine can run in.
func (c *Config) Validate() error {
	switch {
	case c.Memory < c.Least():
		return fmt.Errorf("a memory limit of %s is too small to run in; the least is %s", FormatSize(c.Memory), FormatSize(c.Least()))
	case c.Threads < 1 || c.Threads > MaxThreads:
		return fmt.Errorf("the number of threads must be from 1 to %d, not %d", MaxThreads, c.Threads)
	}
	return c.Statistics.validate()
}

var settings = map[string]func(c *Config, text string) error{
	scratch.KeyEnabled:      func(c *Config, s string) (err error) { c.SpillEnabled, err = ParseBool(s); return },
	scratch.KeyQueryBytes:   func(c *Config, s string) (err error) { c.SpillQueryBytes, err = ParseSize(s); return },
	scratch.KeyProcessBytes: func(c *Config, s string) (err error) { c.SpillProcessBytes, err = ParseSize(s); return },
	scratch.KeyDir: func(c *Config, s string) error {
		if c.SpillDir = s; s == "" {
			return errors.New("a directory")
		}
		return nil
	},
	"spillway.admission.queue.max": func(c *Config, s string) (err error) { c.MaxWaitingQueries, err = ParseCount(s, 1, 1<<20); return },
	"spillway.result.idle.timeout.ms": func(c *Config, s string) error {
		ms, err := ParseCount[int64](s, 0, math.MaxInt32)
		c.ResultIdleTimeout = time.Duration(ms) * time.Millisecond
		return err
	},
	"spillway.debug.spill.always":     func(c *Config, s string) (err error) { c.SpillAlways, err = ParseBool(s); return },
	"spillway.debug.split.aggregates": func(c *Config, s string) (err error) { c.SplitAggregates, err = ParseBool(s); return },
	"spillway.debug.no.scan.filters":  func(c *Config, s string) (err error) { c.NoScanFilters, err = ParseBool(s); return },
	"spillway.debug.batch.rows":       func(c *Config, s string) (err error) { c.BatchRows, err = ParseCount(s, 1, vector.MaxRows); return },
}

// IsSetting reports whether key names one of the operator's settings.
func IsSetting(key string) bool {
	return settings[key] != nil || strings.HasPrefix(key, StatsPrefix)
}

// Set changes one setting.
func (c *Config) Set(key, value string) error {
	var err error
	key = strings.TrimSpace(key)
	switch forProvider := c.Statistics.keep(key, value); {
	case settings[key] != nil:
		err = settings[key](c, strings.TrimSpace(value))
	case forProvider, c.Serving.setAccess(key, value):
	case strings.HasPrefix(strings.ToLower(key), "spillway."):
		return fmt.Errorf("unknown setting %q%s", key, Suggest(key))
	default:
		c.Ignored = append(c.Ignored, key)
	}
	if err != nil {
		return fmt.Errorf("%s must be %w, not %q", key, err, value)
	}
	return nil
}

// Suggest returns the end of a message that names the setting nearest to an unknown key, if one is near.
func Suggest(key string) string {
	if IsSetting(key) {
		return ""
	}
	return fault.DidYouMean(key, slices.Sorted(maps.Keys(settings)))
}

// Load applies a Java-style properties file.
func (c *Config) Load(path string) error {
	const maxFileBytes = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s: a properties file may have at most 1 MiB", path)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, key := range loaded.Keys() {
		value, _ := loaded.Get(key)
		if err := c.Set(key, value); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
