package bind

import (
	"math"
	"strconv"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// sample keeps a random part of node's rows.
func (f *frame) sample(node plan.Node, s *sql.Sampled) plan.Node {
	pos := s.Pos()
	size, err := strconv.ParseFloat(s.Size, 64)
	random := f.call("random", pos)
	if s.Percent {
		if err != nil || size > 100 {
			f.invalid(pos, "a sample's percentage must be from 0 to 100, not %s", s.Size)
		}
		chance := &expr.Const{Value: types.FixedValue(types.Double, size/100)}
		return &plan.Filter{Input: node, Conditions: []expr.Expr{f.compare(expr.Lt, random, chance, pos)}}
	}
	if err != nil || size != math.Trunc(size) || size >= math.MaxInt64 {
		f.invalid(pos, "a sample's rows must be a whole number, not %s", s.Size)
	}
	lot := plan.Define{Column: f.ids.NewColumn("lot", types.Double), Expr: random}
	shuffled := &plan.Sort{Input: extend(node, lot), Keys: []plan.SortKey{{Expr: lot.Column}}, Limit: plan.NoLimit}
	return &plan.Limit{Input: shuffled, Count: int64(size)}
}
