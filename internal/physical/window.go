package physical

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
)

func (b *builder) window(*plan.Window, needs) (flow, error) {
	return flow{}, fault.New(fault.Unsupported, "windows are not supported")
}
