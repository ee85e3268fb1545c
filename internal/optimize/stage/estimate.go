package stage

import (
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
)

// like notes that made has about the rows of model, and returns it.
func (c *cutter) like(model, made plan.Node) plan.Node {
	c.standsFor[made] = c.original(model)
	return made
}

func (c *cutter) original(n plan.Node) plan.Node {
	if model, ok := c.standsFor[n]; ok {
		return model
	}
	return n
}

func (c *cutter) rows(n plan.Node) float64 { return c.query.Rows(c.original(n)) }

func (c *cutter) bytes(n plan.Node) float64 {
	width := 1.0
	for _, column := range n.Columns() {
		width += c.query.Width(column)
	}
	return c.rows(n) * width
}

// estimated returns the query of root, whose estimates answer for the nodes that the cut made.
func (c *cutter) estimated(root plan.Node) *plan.Query {
	q := *c.query
	q.Root, q.Rows = root, c.rows
	q.Confidence = func(n plan.Node) tablestats.Confidence { return c.query.Confidence(c.original(n)) }
	return &q
}
