package consuming

import (
	"errors"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// Concat returns the rows of several tables, one after another. The fields of each begin
// with the given ones, and its scans have exactly as many morsels as they say.
func Concat(fields []types.Field, tables ...format.Table) format.Table {
	return &concat{fields, tables}
}

type concat struct {
	fields []types.Field
	tables []format.Table
}

func (c *concat) Fields() []types.Field        { return c.fields }
func (c *concat) Estimate(int) format.Estimate { return format.Estimate{} }

func (c *concat) Rows() (rows int64) {
	for _, t := range c.tables {
		rows += t.Rows()
	}
	return rows
}

func (c *concat) Scan(spec format.ScanSpec, mem *memory.Account) (format.Scan, error) {
	s := &concatScan{starts: []int{0}}
	for _, t := range c.tables {
		scan, err := t.Scan(spec, mem)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.scans, s.starts = append(s.scans, scan), append(s.starts, s.Morsels()+scan.Morsels())
	}
	return s, nil
}

type concatScan struct {
	scans   []format.Scan
	starts  []int        // The first morsel of each scan, and then their number.
	current atomic.Int64 // The scans before this one have no morsel left.
}

func (s *concatScan) Morsels() int { return s.starts[len(s.starts)-1] }

func (s *concatScan) Close() (err error) {
	for _, scan := range s.scans {
		err = errors.Join(err, scan.Close())
	}
	return err
}

func (s *concatScan) NewReader(mem *memory.Account, budget int64) (format.Reader, error) {
	return &concatReader{scan: s, mem: mem, budget: budget}, nil
}

type concatReader struct {
	format.Reader // Of scan number at, or nil.
	scan          *concatScan
	at            int
	mem           *memory.Account
	budget        int64
}

func (r *concatReader) Claim() (int, bool, error) {
	for s := r.scan; ; {
		if r.Reader == nil {
			if r.at = int(s.current.Load()); r.at == len(s.scans) {
				return 0, false, nil
			}
			reader, err := s.scans[r.at].NewReader(r.mem, r.budget)
			if err != nil {
				return 0, false, err
			}
			r.Reader = reader
		}
		if morsel, ok, err := r.Reader.Claim(); ok || err != nil {
			return s.starts[r.at] + morsel, ok, err
		}
		s.current.CompareAndSwap(int64(r.at), int64(r.at+1))
		if err := r.Close(); err != nil {
			return 0, false, err
		}
	}
}

func (r *concatReader) Close() error {
	reader := r.Reader
	if r.Reader = nil; reader == nil {
		return nil
	}
	return reader.Close()
}
