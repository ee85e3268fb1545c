package timeline

import (
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/types"
)

func TestEveryFormatIsAnInstant(t *testing.T) {
	midnight := time.Date(2014, 1, 3, 0, 0, 0, 0, time.UTC).UnixMilli()
	long := func(x int64) types.Value { return types.FixedValue(types.Long, x) }
	for _, c := range []struct {
		format  string
		value   types.Value
		instant int64
		before  string // The value at the millisecond before.
	}{
		{"1:DAYS:EPOCH", types.FixedValue(types.Int, int32(16073)), midnight, "16072"},
		{"1:DAYS:EPOCH", long(-1), -86_400_000, "-2"},
		{"EPOCH|HOURS|6", long(16073 * 4), midnight, "64291"},
		{"1:SECONDS:EPOCH", long(midnight / 1000), midnight, "1388707199"},
		{"EPOCH", long(midnight), midnight, "1388707199999"},
		{"1:NANOSECONDS:EPOCH", long(midnight*1e6 + 5), midnight, "1388707199999999999"},
		{"1:MILLISECONDS:TIMESTAMP", types.FixedValue(types.Timestamp, midnight*1000), midnight, "2014-01-02 23:59:59.999999"},
		{"", types.FixedValue(types.Date, int32(16073)), midnight, "2014-01-02"},
		{"1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", types.FixedValue(types.Int, int32(20140103)), midnight, "20140102"},
		{"SIMPLE_DATE_FORMAT|yyyy-MM-dd HH|America/New_York", types.StringValue("2014-01-02 19"), midnight, "2014-01-02 18"},
	} {
		f, ok := NewFormat(c.value.Type, c.format)
		if !ok || !f.Ordered() {
			t.Fatalf("%s is refused", c.format)
		}
		if got, ok := f.Instant(c.value); !ok || got != c.instant {
			t.Errorf("%s in %s is %d, not %d", c.value, c.format, got, c.instant)
		}
		if got := f.ValueAt(c.instant - 1).String(); got != c.before {
			t.Errorf("before %s in %s comes %s, not %s", c.value, c.format, got, c.before)
		}
	}
	for _, format := range []string{"SIMPLE_DATE_FORMAT|MM/dd/yyyy", "SIMPLE_DATE_FORMAT|yyyy-M-d", "1:DAYS:EPOCH"} {
		if f, _ := NewFormat(types.String, format); f.Ordered() {
			t.Errorf("text in %s does not sort by time", format)
		}
	}
}
