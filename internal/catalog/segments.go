package catalog

import (
	"slices"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// opener returns a function that opens segments as one table, and remembers it if it succeeds.
func opener(fields []types.Field, segments []string) func() (format.Table, error) {
	var mu sync.Mutex
	var opened format.Table
	return func() (format.Table, error) {
		if len(segments) == 0 {
			return emptyTable(fields), nil
		}
		mu.Lock()
		defer mu.Unlock()
		if opened != nil {
			return opened, nil
		}
		table, err := parquet.Open(segments, nil)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(fields, table.Fields(), func(a, b types.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }) {
			return nil, fault.New(fault.Execution, "%s has the columns %v, not its table's %v", segments[0], table.Fields(), fields)
		}
		opened = table
		return table, nil
	}
}

// emptyTable is a table without rows.
type emptyTable []types.Field

func (t emptyTable) Fields() []types.Field      { return t }
func (emptyTable) Rows() int64                  { return 0 }
func (emptyTable) Estimate(int) format.Estimate { return format.Estimate{} }

func (emptyTable) Scan(format.ScanSpec, *memory.Account) (format.Scan, error) {
	return emptyScan{}, nil
}

// emptyScan is also its own reader, which never has a morsel to read.
type emptyScan struct{ format.Reader }

func (emptyScan) Morsels() int                                              { return 1 }
func (s emptyScan) NewReader(*memory.Account, int64) (format.Reader, error) { return s, nil }
func (emptyScan) Claim() (int, bool, error)                                 { return 0, false, nil }
func (emptyScan) Close() error                                              { return nil }
