package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const standardIntervalBytes = 12

// UseStandardIntervals, called before the first Write, stores intervals as Parquet's
// own INTERVAL, which other programs read. A value that it cannot hold is then an error.
func (w *Writer) UseStandardIntervals() {
	leaf := 0
	for i := range w.footer.Schema {
		e := &w.footer.Schema[i]
		if e.Physical == meta.Group {
			continue
		}
		if l := w.leaves[leaf]; l.typ.Kind == types.KindInterval {
			l.standardInterval, e.Logical, e.Length = true, meta.Interval, standardIntervalBytes
			w.footer.Types = strings.Replace(w.footer.Types, fmt.Sprintf("%d:%s ", leaf, l.typ.Kind), "", 1)
		}
		leaf++
	}
}

func (l *leafWriter) appendStandardIntervals(dst *growing, raws []byte) {
	spans := memory.As[types.Span](raws)
	out := dst.extend(l.w.mem, len(spans)*standardIntervalBytes)[:0]
	for _, s := range spans {
		millis := s.Micros / 1000
		if s.Months < 0 || s.Days < 0 || millis < 0 || millis > math.MaxUint32 || s.Micros%1000 != 0 {
			l.w.fail(fault.New(fault.Runtime,
				"column %q has the interval %s, and Parquet's INTERVAL has no sign, no microseconds and at most 1193 hours; cast the column to STRING",
				l.path[0], types.FixedValue(types.Interval, s)))
			return
		}
		for _, part := range [...]uint32{uint32(s.Months), uint32(s.Days), uint32(millis)} {
			out = binary.LittleEndian.AppendUint32(out, part)
		}
	}
}
