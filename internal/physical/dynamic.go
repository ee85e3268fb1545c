package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec/scan"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/scanfilter"
)

// pushDown hands filter, which is about the value of e in the rows of n, to the
// scans that the value comes from. It returns about how many rows those scans
// read, and so zero if none took it. n must not be built yet.
func (b *builder) pushDown(n plan.Node, e expr.Expr, filter *scanfilter.Dynamic) (rows int64) {
	if b.options.NoScanFilters {
		return 0
	}
	plan.Origins(&n, e, func(leaf *plan.Node, column *expr.Column) {
		if s, ok := (*leaf).(*plan.Scan); ok {
			at := slices.IndexFunc(s.Read, func(c *expr.Column) bool { return c.ID == column.ID })
			b.dynamic[s] = append(b.dynamic[s], scan.Dynamic{Column: at, Filter: filter})
			rows += max(s.Table.Rows(), 1)
		}
	})
	return rows
}
