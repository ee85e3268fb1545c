package spillway

import (
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spillway-db/spillway/stats"
)

// counting is a program's own store.
type counting struct {
	stats.Store
	settings map[string]string
	puts     atomic.Int64
}

func (c *counting) Put(table string, segments []stats.Segment) error {
	c.puts.Add(1)
	return c.Store.Put(table, segments)
}

var lastCounting *counting

func init() {
	stats.Register("failing", func(map[string]string) (stats.Store, error) { return nil, errors.New("no such bucket") })
	stats.Register("counting", func(settings map[string]string) (stats.Store, error) {
		memory, err := stats.Lookup("memory")
		if err != nil {
			return nil, err
		}
		inner, err := memory(settings)
		lastCounting = &counting{Store: inner, settings: settings}
		return lastCounting, err
	})
}

// statisticsShown returns how many statistics an engine has of a new table, which it must be able to join.
func statisticsShown(t *testing.T, e *Engine) (shown int64) {
	s := e.NewSession()
	query(t, s, "CREATE TABLE t AS SELECT i FROM range(10) r(i)").Release()
	if total, err := sum(query(t, s, "SELECT a.i FROM t a JOIN t b USING (i)")); total != 45 || err != nil {
		t.Errorf("the join gave %d, %v", total, err)
	}
	r := query(t, s, "SHOW STATS FOR t")
	defer r.Release()
	for r.Next() {
		shown += r.RecordBatch().NumRows()
	}
	return shown
}

func TestAProgramsOwnStatisticsStore(t *testing.T) {
	given := map[string]string{"pinot.broker.stats.store": "counting", "pinot.broker.stats.dir": "there", "pinot.broker.stats.bucket": "b"}
	settings := maps.Clone(given)
	settings["pinot.broker.timeoutMs"] = "5"
	if shown := statisticsShown(t, open(t, Options{Settings: settings})); shown == 0 || lastCounting.puts.Load() == 0 {
		t.Errorf("%d statistics after %d writes", shown, lastCounting.puts.Load())
	}
	if !maps.Equal(lastCounting.settings, given) {
		t.Errorf("the provider was given %v", lastCounting.settings)
	}
}

func TestATypoFailsTheStartAndAProvidersFailureDoesNot(t *testing.T) {
	_, err := Open(Options{Settings: map[string]string{"pinot.broker.stats.store": "sqlte"}})
	if codeOf(err) != CodeValidation || !strings.Contains(err.Error(), `"sqlte"; the stores are counting, failing, memory, sqlite`) {
		t.Errorf("a typo: %v", err)
	}
	var warnings []string
	e := open(t, Options{Settings: map[string]string{"pinot.broker.stats.store": "failing"}, Warn: func(m string) { warnings = append(warnings, m) }})
	if shown := statisticsShown(t, e); shown != 0 || len(warnings) != 1 || !strings.Contains(warnings[0], "no such bucket") {
		t.Errorf("%d statistics, and the warnings %q", shown, warnings)
	}
}
