package expr

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// callStep runs a kernel, and settles forms and NULLs for it.
type callStep struct {
	kernel   function.Kernel
	nulls    function.NullMode
	volatile bool
	pos      int
	args     []*node
	values   []*vector.Vector
	out      *vector.Vector

	// For a Strict kernel, once there have been NULLs: the other rows, and its arguments and result for them.
	rows     rowBuffer
	dense    []*vector.Vector
	denseOut *vector.Vector
}

func (c *compiler) newCall(fn *function.Bound, args []*node, out *vector.Vector, pos int) step {
	s := c.newTest(fn.New(), fn.Nulls, args, out)
	s.volatile, s.pos = fn.Volatile, pos
	return s
}

// newTest returns the step for a kernel that cannot fail.
func (*compiler) newTest(kernel function.Kernel, nulls function.NullMode, args []*node, out *vector.Vector) *callStep {
	return &callStep{kernel: kernel, nulls: nulls, pos: fault.NoPos, args: args, values: make([]*vector.Vector, len(args)), out: out}
}

func (s *callStep) run(p *Program) (*vector.Vector, error) {
	rows := p.input.Rows
	if rows == 0 {
		s.out.Reset(0)
		return s.out, nil
	}
	constant, hasNulls := !s.volatile, false
	for i, arg := range s.args {
		v, err := p.eval(arg)
		if err != nil {
			return nil, err
		}
		if v.Form() != vector.Constant || s.volatile {
			v, constant = v.Flat(), false
			hasNulls = hasNulls || v.Validity() != nil
		} else if s.nulls != function.SeesNulls && v.IsNull(0) {
			s.out.SetConstant(types.NullOf(s.out.Type()), rows)
			return s.out, nil
		}
		s.values[i] = v
	}
	var err error
	switch {
	case constant:
		s.out.Reset(1)
		err = s.kernel(s.out, s.values)
		s.out.Repeat(rows)
	case hasNulls && s.nulls == function.Strict:
		err = s.runWithoutNulls(p, rows)
	default:
		s.out.Reset(rows)
		if err = s.kernel(s.out, s.values); hasNulls && s.nulls == function.StrictTotal {
			s.inheritNulls()
			s.out.ZeroNulls()
		}
	}
	return s.out, fault.Locate(err, s.pos)
}

// inheritNulls marks as NULL the rows where an argument is.
func (s *callStep) inheritNulls() vector.Bitmap {
	valid := s.out.WritableValidity()
	for _, v := range s.values {
		if bits := v.Validity(); bits != nil && v.Form() == vector.Flat {
			for w := range valid {
				valid[w] &= bits[w]
			}
		}
	}
	return valid
}

func (s *callStep) runWithoutNulls(p *Program, rows int) error {
	if s.dense == nil {
		s.rows, s.denseOut = p.newRows(), p.newVector(s.out.Type())
		for _, v := range s.values {
			s.dense = append(s.dense, p.newVector(v.Type()))
		}
	}
	s.out.Reset(rows)
	clear(s.out.Data())
	sel := s.inheritNulls().AppendRows(s.rows.take(rows)[:0], rows, true)
	if len(sel) == 0 {
		return nil
	}
	for i, v := range s.values {
		if v.Form() == vector.Constant {
			s.dense[i].Select(v, sel)
		} else {
			s.dense[i].Gather(v, sel)
		}
	}
	s.denseOut.Reset(len(sel))
	if err := s.kernel(s.denseOut, s.dense); err != nil {
		return err
	}
	s.out.Scatter(s.denseOut, sel)
	return nil
}

type isNullStep struct {
	arg     *node
	negated bool
	out     *vector.Vector
}

func (s *isNullStep) run(p *Program) (*vector.Vector, error) {
	v, err := p.eval(s.arg)
	if err != nil {
		return nil, err
	}
	if !v.MayHaveNulls() || v.Form() == vector.Constant {
		s.out.Reset(1)
		s.out.Data()[0] = bit((v.MayHaveNulls() && v.IsNull(0)) != s.negated)
		s.out.Repeat(v.Len())
		return s.out, nil
	}
	s.out.Reset(v.Len())
	out, flip := s.out.Data(), bit(!s.negated)
	if codes, entries := v.Codes(); entries != nil {
		valid := entries.Validity()
		for i, code := range codes {
			out[i] = uint8(valid.Bit(int(code))) ^ flip
		}
		return s.out, nil
	}
	valid := v.Validity()
	for i := range out {
		out[i] = uint8(valid.Bit(i)) ^ flip
	}
	return s.out, nil
}
