package session

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/scratch"
)

func TestOptions(t *testing.T) {
	const none = scratch.NoLimit
	for settings, want := range map[string]Options{
		"":                                    {ScratchLimit: none},
		"TIMEOUT_MS=1500 scratch_limit=0":     {Timeout: 1500 * time.Millisecond},
		"scratchLimit=1MB scratchLimit=-1":    {ScratchLimit: none},
		"dialect=Pinot whatever=1":            {Pinot: true, IntegerDivision: true, ScratchLimit: none},
		"integerDivision=false dialect=pinot": {Pinot: true, ScratchLimit: none},
		"mseAggregationSpillEnabled=false":    {ScratchLimit: none},
		"mseAggregationSpillMaxGroups=5":      {SpillMaxGroups: 5, SpillPartitions: 8, ScratchLimit: none},
		"mseAggregationSpillPartitions=64 mseAggregationSpillMaxGroups=5": {SpillMaxGroups: 5, SpillPartitions: 64, ScratchLimit: none},
		"maxRowsInJoin=9 joinOverflowMode=break queryMemoryLimit=1MiB":    {MaxRowsInJoin: 9, BreakOnJoinOverflow: true, MemoryLimit: 1 << 20, ScratchLimit: none},
	} {
		var s Session
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			if err := s.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
		want.SpoolMemory, want.SpoolDisk = EnginesChoice, EnginesChoice
		if got := s.Options(); got != want {
			t.Errorf("%s: got %+v, want %+v", settings, got, want)
		}
	}
}

func TestMalformedValuesFailInBothDialects(t *testing.T) {
	for _, dialect := range []string{"standard", "pinot"} {
		var s Session
		if err := s.Set("dialect", dialect); err != nil {
			t.Fatal(err)
		}
		before := s.Options()
		for _, opt := range options {
			for _, name := range opt.names {
				if name == "clientQueryId" { // Any text will do.
					continue
				}
				for _, value := range []string{"", "nonsense", "-2", "1.5", "99999999999999999999"} {
					if err := s.Set(name, value); err == nil || !strings.Contains(err.Error(), name+" must be") {
						t.Errorf("%s: %s = %q gave %v", dialect, name, value, err)
					}
				}
			}
		}
		if s.Options() != before {
			t.Errorf("%s: failures changed the options to %+v", dialect, s.Options())
		}
	}
}

func TestStandardRefusesWhatWouldDoNothing(t *testing.T) {
	for name, want := range map[string]string{
		"num_group_limit":  `did you mean "numGroupsLimit"`,
		"memory_limit":     "--memory",
		scratch.KeyEnabled: "only the operator",
	} {
		if err := new(Session).Set(name, "true"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
