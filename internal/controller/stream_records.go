package controller

import (
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// readRecords says in spec how records become rows, which is as those of a JSON file do.
func (c *tableConfig) readRecords(s *schema, spec *consuming.Spec) error {
	p, err := newPipeline(s, c)
	if err != nil {
		return err
	}
	for _, name := range p.inputs() {
		t, isColumn := p.typeOf(name)
		if !isColumn {
			t = types.JSON
		} else if function.FieldFromJSON(t) == nil {
			return invalid("column %q is %s, which JSON cannot fill", name, t)
		}
		spec.Inputs = append(spec.Inputs, types.Field{Name: name, Type: t})
	}
	spec.Steps = func(now time.Time) ([]consuming.Step, error) {
		// A pipeline is good for one statement, and each reading of a config has a report of its own.
		p, err := newPipeline(s, &tableConfig{root: node{reading: &reading{Report: newReport()}, value: c.root.value}})
		if err != nil {
			return nil, err
		}
		return p.steps(spec.Inputs, now)
	}
	steps, err := spec.Steps(time.Now())
	if err != nil {
		return err
	}
	// Binding fixes now(), so only steps that do not ask for it can be kept.
	if other, err := spec.Steps(time.Unix(1, 1000)); err == nil && slices.EqualFunc(steps, other, sameStep) {
		spec.Steps = func(time.Time) ([]consuming.Step, error) { return steps, nil }
	}
	return nil
}

func sameStep(a, b consuming.Step) bool {
	return slices.EqualFunc(a.Outputs, b.Outputs, expr.Equal) && slices.EqualFunc(a.Conditions, b.Conditions, expr.Equal)
}

// steps binds the pipeline over records with the given fields.
func (p *pipeline) steps(fields []types.Field, now time.Time) (steps []consuming.Step, _ error) {
	in, env := &input{path: "records", format: "json", fields: map[string]string{}}, pinotDialect
	for _, f := range fields {
		in.fields[fold(f.Name)] = f.Name
	}
	env.Now = now.UnixMicro()
	q, err := bind.Query(p.insert(in).Query, records{fields: fields}, env)
	if err != nil {
		return nil, invalid("the transforms: %v", err)
	}
	for node, outputs := q.Root, exprsOf(q.Output); ; {
		step := consuming.Step{Input: node.Columns(), Outputs: outputs}
		switch n := node.(type) {
		case *plan.Project:
			outputs = nil
			for _, define := range n.Defines {
				outputs = append(outputs, define.Expr)
			}
			node = n.Input
		case *plan.Filter:
			step.Conditions, outputs, node = n.Conditions, exprsOf(n.Columns()), n.Input
		case *plan.Scan:
			steps = append(steps, step)
			slices.Reverse(steps)
			return steps, nil
		default:
			return nil, fault.New(fault.Unsupported, "the transforms must be functions of one record")
		}
		steps = append(steps, step)
	}
}

func exprsOf(columns []*expr.Column) []expr.Expr {
	exprs := make([]expr.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = column
	}
	return exprs
}

// records is a catalog whose one file has fields, and is never read.
type records struct {
	format.Table
	fields []types.Field
}

func (r records) Fields() []types.Field             { return r.fields }
func (records) Lookup(string) (bind.Relation, bool) { return bind.Relation{}, false }
func (records) Names() []string                     { return nil }

func (r records) OpenFiles(string, []string, map[string]types.Value) (format.Table, error) {
	return r, nil
}
