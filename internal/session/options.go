package session

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/scratch"
)

// EnginesChoice is the value of a size that was not set.
const EnginesChoice = -1

// Options is what a session and a statement decide about one query. A limit of zero is no limit.
type Options struct {
	Pinot           bool // The pinot dialect, rather than standard.
	IntegerDivision bool
	Timeout         time.Duration
	ClientQueryID   string // A name to cancel the query by.
	DefaultLimit    int64

	MemoryLimit  int64
	ScratchLimit int64 // Zero forbids disk; no limit is scratch.NoLimit.
	RowsLimit    int64

	Direct                 bool  // The result is not spooled.
	Cursor                 bool  // The result is kept whole, to be read in any order.
	SpoolMemory, SpoolDisk int64 // EnginesChoice, or bytes.

	StreamStats *bool // Nil leaves it to the broker.

	SpillMaxGroups  int
	SpillPartitions int // Zero is the engine's choice.

	NumGroupsLimit, MaxRowsInJoin, MaxRowsInWindow                    int64
	ErrorOnNumGroupsLimit, BreakOnJoinOverflow, BreakOnWindowOverflow bool
}

type option struct {
	names []string
	apply func(o *Options, text string) error // Its error finishes "NAME must be ...".
}

func define(name string, apply func(*Options, string) error) *option {
	return &option{names: []string{name}, apply: apply}
}

// options are applied in this order, so one may set the default of a later one.
var options = []*option{
	define("dialect", func(o *Options, s string) (err error) {
		o.Pinot, err = config.ParseEither(s, "standard", "pinot")
		o.IntegerDivision = o.Pinot
		return err
	}),
	define("integerDivision", func(o *Options, s string) (err error) { o.IntegerDivision, err = config.ParseBool(s); return }),
	define("timeoutMs", func(o *Options, s string) error {
		ms, err := positive(s)
		o.Timeout = time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		return err
	}),
	define("clientQueryId", func(o *Options, s string) error {
		if o.ClientQueryID = s; len(s) > 256 {
			return errors.New("at most 256 bytes")
		}
		return nil
	}),
	define("useMultistageEngine", func(o *Options, s string) error {
		multistage, err := config.ParseBool(s)
		if multistage {
			o.DefaultLimit = 0
		}
		return err
	}),
	define("queryMemoryLimit", func(o *Options, s string) (err error) {
		if o.MemoryLimit, err = config.ParseSize(s); err == nil && o.MemoryLimit == 0 {
			return errors.New("a size above zero")
		}
		return err
	}),
	define("scratchLimit", func(o *Options, s string) (err error) {
		if o.ScratchLimit = scratch.NoLimit; strings.TrimSpace(s) != "-1" {
			o.ScratchLimit, err = config.ParseSize(s)
		}
		return err
	}),
	define("numRowsProducedLimit", func(o *Options, s string) (err error) {
		o.RowsLimit, err = config.ParseCount[int64](s, 0, math.MaxInt64)
		return err
	}),
	define("spoolQueryResults", func(o *Options, s string) error {
		spools, err := config.ParseBool(s)
		o.Direct = !spools
		return err
	}),
	{names: []string{"maxResultSpoolingMem", "maxPinnedResultSpoolingMemory"}, apply: func(o *Options, s string) (err error) {
		o.SpoolMemory, err = config.ParseSize(s)
		return err
	}},
	define("maxSpilledResultSpoolingMem", func(o *Options, s string) (err error) { o.SpoolDisk, err = config.ParseSize(s); return }),
	define("mseAggregationSpillMaxGroups", func(o *Options, s string) (err error) {
		o.SpillMaxGroups, err = config.ParseCount(s, 1, math.MaxInt)
		o.SpillPartitions = 8
		return err
	}),
	define("mseAggregationSpillPartitions", func(o *Options, s string) (err error) {
		o.SpillPartitions, err = config.ParseCount(s, 1, 64)
		return err
	}),
	define("numGroupsLimit", func(o *Options, s string) (err error) { o.NumGroupsLimit, err = positive(s); return }),
	define("errorOnNumGroupsLimit", func(o *Options, s string) (err error) { o.ErrorOnNumGroupsLimit, err = config.ParseBool(s); return }),
	define("maxRowsInJoin", func(o *Options, s string) (err error) { o.MaxRowsInJoin, err = positive(s); return }),
	define("joinOverflowMode", func(o *Options, s string) (err error) { o.BreakOnJoinOverflow, err = breaks(s); return }),
	define("maxRowsInWindow", func(o *Options, s string) (err error) { o.MaxRowsInWindow, err = positive(s); return }),
	define("windowOverflowMode", func(o *Options, s string) (err error) { o.BreakOnWindowOverflow, err = breaks(s); return }),

	// The operator's gate overwrites the first; NULL is always handled.
	define("mseAggregationSpillEnabled", checkBool),
	define("enableNullHandling", checkBool),
	define("TimeZone", func(_ *Options, s string) error {
		if !strings.EqualFold(s, "UTC") {
			return errors.New("UTC")
		}
		return nil
	}),

	{names: []string{"useStreamStatsReporting", "streamStats"}, apply: func(o *Options, s string) error {
		on, err := config.ParseBool(s)
		o.StreamStats = &on
		return err
	}},
}

func positive(s string) (int64, error)     { return config.ParseCount[int64](s, 1, math.MaxInt64) }
func breaks(s string) (bool, error)        { return config.ParseEither(s, "THROW", "BREAK") }
func checkBool(_ *Options, s string) error { _, err := config.ParseBool(s); return err }
