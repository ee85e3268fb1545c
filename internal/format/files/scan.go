package files

import (
	"cmp"
	"context"
	"sync"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// morselBytes is a guess at the least of a file that is worth a worker.
const morselBytes = 1 << 20

// scan moves all its readers through one file at a time, so each holds at most one open.
type scan struct {
	*table
	spec format.ScanSpec
	mem  *memory.Account

	mu      sync.Mutex
	next    int
	current *pass // Nil between files.
	morsels int
	err     error
}

// pass is the scan of one file.
type pass struct {
	format.Scan
	path    string
	columns []origin
	users   int // Its readers, and the scan while the pass is current. Guarded by the scan's lock.
}

// origin is where a column comes from in one file.
type origin struct {
	column int         // Of the file's own scan, or -1.
	stored types.Type  // That column's type.
	value  types.Value // Of every row, if there is no such column.
}

func (p *pass) leave() error {
	if p.users--; p.users > 0 {
		return nil
	}
	return p.Close()
}

func (s *scan) Morsels() (n int) {
	for _, file := range s.files {
		n += 1 + int(file.Size/morselBytes)
	}
	return n
}

func (s *scan) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		err = s.current.leave()
	}
	s.current, s.next = nil, len(s.files)
	s.mem.Close()
	return err
}

// start begins the scan of a file. It returns nil if the file's path rules it out.
func (s *scan) start(file int) (_ *pass, err error) {
	if s.env.Context.Err() != nil {
		return nil, context.Cause(s.env.Context)
	}
	p := &pass{path: s.files[file].Path, columns: make([]origin, len(s.spec.Fields)), users: 1}
	known := make([]format.Bounds, len(p.columns))
	setValue := func(i int, value types.Value) {
		if p.columns[i], known[i] = (origin{column: -1, value: value}), (format.Bounds{AllNulls: true}); !value.Null {
			known[i] = format.Bounds{Min: &value, Max: &value, NoNulls: true}
		}
	}
	for i, field := range s.spec.Fields {
		if c := s.ofPath[field]; c != nil {
			value, err := c.valueOf(p.path)
			if err != nil {
				return nil, err
			}
			setValue(i, value)
		}
	}
	if s.spec.Skip != nil && s.spec.Skip(func(column int) format.Bounds { return known[column] }) {
		return nil, nil
	}
	one, places, err := s.part(file, s.spec.Fields, s.mem)
	if err != nil {
		return nil, err
	}
	spec, stored := format.ScanSpec{BatchRows: s.spec.BatchRows}, one.Fields()
	for i, field := range s.spec.Fields {
		switch {
		case s.ofPath[field] != nil:
		case places[i] < 0:
			setValue(i, types.NullOf(s.fields[field].Type))
		default:
			p.columns[i] = origin{column: len(spec.Fields), stored: stored[places[i]].Type}
			spec.Fields = append(spec.Fields, places[i])
		}
	}
	if s.spec.Skip != nil {
		spec.Skip = func(own func(int) format.Bounds) bool {
			return s.spec.Skip(func(i int) format.Bounds {
				if c := p.columns[i]; c.column >= 0 && c.stored.Equal(s.fields[s.spec.Fields[i]].Type) {
					return own(c.column)
				}
				return known[i]
			})
		}
	}
	p.Scan, err = one.Scan(spec, s.mem)
	return p, err
}

type reader struct {
	scan   *scan
	parent *memory.Account
	budget int64

	pass      *pass
	mem       *memory.Account // For this pass.
	own       format.Reader
	rows      int
	constants []*vector.Vector
	casts     []*expr.Program
}

func (s *scan) NewReader(mem *memory.Account, budget int64) (format.Reader, error) {
	return &reader{scan: s, parent: mem, budget: budget}, nil
}

func (r *reader) Claim() (morsel int, ok bool, err error) {
	s := r.scan
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && (s.current != nil || s.next < len(s.files)) {
		if ok, s.err = r.claimCurrent(); ok && s.err == nil {
			s.morsels++
			return s.morsels - 1, true, nil
		}
	}
	return 0, false, s.err
}

// claimCurrent takes a morsel of the current file, or else moves the scan a step on.
func (r *reader) claimCurrent() (ok bool, err error) {
	defer memory.Catch(&err)
	s := r.scan
	if r.pass != s.current {
		if err := r.leave(); err != nil {
			return false, err
		}
	}
	if s.current == nil {
		p, err := s.start(s.next)
		if s.next++; err == nil {
			s.current = p
		}
		return false, err
	}
	if r.pass == nil {
		if err := r.join(s.current); err != nil {
			return false, err
		}
	}
	if _, ok, err = r.own.Claim(); ok || err != nil {
		return ok, err
	}
	s.current = nil
	return false, r.pass.leave()
}

func (r *reader) join(p *pass) (err error) {
	p.users++
	r.pass, r.mem = p, r.parent.Child()
	r.constants, r.casts = make([]*vector.Vector, len(p.columns)), make([]*expr.Program, len(p.columns))
	for i, c := range p.columns {
		if want := r.scan.fields[r.scan.spec.Fields[i]].Type; c.column < 0 {
			r.constants[i] = vector.New(want, r.mem)
			r.constants[i].SetConstant(c.value, 1)
		} else if !c.stored.Equal(want) {
			input := &expr.Column{Of: c.stored}
			cast, err := widened(input, want)
			if err != nil {
				return r.cannotCast(i, err)
			}
			r.casts[i] = expr.NewProgram([]expr.Expr{cast}, []*expr.Column{input}, r.mem)
		}
	}
	own, err := p.NewReader(r.mem, r.budget)
	if err == nil {
		r.own = own
	}
	return err
}

func (r *reader) cannotCast(column int, err error) error {
	f := r.scan.fields[r.scan.spec.Fields[column]]
	return fault.New(fault.CodeOf(err), "%s: cannot read the column %q as %s, which other files make it: %w", r.pass.path, f.Name, f.Type, err)
}

func (r *reader) leave() (err error) {
	if r.own != nil {
		err = r.own.Close()
	}
	if r.pass != nil {
		r.mem.Close()
		err = cmp.Or(err, r.pass.leave())
	}
	r.pass, r.own = nil, nil
	return err
}

func (r *reader) Advance() (_ int, err error) {
	r.rows, err = r.own.Advance()
	return r.rows, err
}

func (r *reader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer memory.Catch(&err)
	rows := r.rows
	if sel != nil {
		rows = len(sel)
	}
	if v := r.constants[column]; v != nil {
		v.Repeat(rows)
		return v, nil
	}
	v, err := r.own.Column(r.pass.columns[column].column, sel)
	if err != nil || r.casts[column] == nil {
		return v, err
	}
	cast, err := r.casts[column].Eval(&vector.Batch{Cols: []*vector.Vector{v}, Rows: rows})
	if err != nil {
		return nil, r.cannotCast(column, err)
	}
	return cast.Cols[0], nil
}

func (r *reader) Close() error {
	r.scan.mu.Lock()
	defer r.scan.mu.Unlock()
	return r.leave()
}
