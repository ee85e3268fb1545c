package physical

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
)

func (b *builder) join(*plan.Join, needs) (flow, error) {
	return flow{}, fault.New(fault.Unsupported, "joins are not supported")
}
