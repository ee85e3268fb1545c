package json

import (
	"cmp"
	"math"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// The default sample is the start of some files, and probes spread through the rest of those that have a record to a line.
const (
	sampleFiles    = 32
	sampleBytes    = 4 << 20
	leastFileBytes = 256 << 10
	sampleProbes   = 32
	probeBytes     = 16 << 10
	sampleBudget   = 1 << 20
)

// loneColumn names the column of records that are not objects.
const loneColumn = "json"

type sample struct {
	*table
	surveyor
	root        shape
	rows, bytes int64
}

// detect settles the columns, and estimates the rows.
func (t *table) detect(parent *memory.Account) error {
	o, mem := t.opts, parent.Child()
	defer mem.Close()
	s := &sample{table: t, surveyor: surveyor{opts: o}}
	most := cmp.Or(o.sampleFiles, sampleFiles)
	if o.sampleRows == math.MaxInt && o.sampleFiles == 0 {
		most = math.MaxInt
	}
	if o.columns != nil {
		most = 1
	}
	pass := &scan{table: t, mem: mem}
	defer pass.Close()
	r := pass.newCutter(mem, sampleBudget)
	s.decoder = &r.decoder
	files, ratio := source.Spread(t.files, most), 1.0
	for _, file := range files {
		var err error
		if ratio, err = s.readFile(r, file, len(files)); err != nil {
			return err
		}
	}
	for _, file := range t.files {
		t.bytes += int64(float64(file.Size) * ratio)
	}
	t.rows = int64(math.Round(float64(t.bytes) * float64(s.rows) / float64(max(s.bytes, 1))))
	if s.bytes == 0 && o.columns == nil {
		return fault.New(fault.Execution, "%s is empty", files[0].Path)
	}
	return cmp.Or(s.chooseColumns(), s.err)
}

// readFile samples one of that many files, and returns its bytes of text for each byte on disk.
func (s *sample) readFile(r *reader, file blob.Object, files int) (ratio float64, err error) {
	o, pass := s.table.opts, r.scan
	pass.stream.Close()
	pass.stream, pass.left = nil, []blob.Object{file}
	rowLimit, byteLimit := int64(math.MaxInt64), s.bytes+int64(max(sampleBytes/files, leastFileBytes))
	if o.columns != nil {
		rowLimit = 1
	} else if o.sampleRows > 0 {
		rowLimit, byteLimit = int64(o.sampleRows), math.MaxInt64
	}
	for start := s.rows; s.rows-start < rowLimit && s.bytes < byteLimit; {
		if _, _, err := r.Claim(); err != nil {
			return 0, err
		}
		if err := s.readBlock(r); err != nil {
			return 0, err
		}
		if r.block.Last {
			return float64(r.block.Offset+int64(len(r.block.Data))) / float64(max(file.Size, 1)), nil
		}
	}
	if !pass.stream.Plain {
		return source.PackedRatio, nil
	}
	from, probes := r.block.Offset+int64(len(r.block.Data))-1, int64(sampleProbes/files)
	for i := int64(1); i <= probes && r.framing == byLine && o.columns == nil; i++ {
		r.block = r.cutter.Probe(pass.stream, max(from, from+(file.Size-from)*i/probes-probeBytes), probeBytes)
		r.begin(byLine, false)
		_ = s.readBlock(r) // The scan will say what is wrong, and where.
	}
	return 1, nil
}

func (s *sample) readBlock(r *reader) error {
	s.bytes += int64(len(r.block.Data))
	start := 0
	check := func(i int) int {
		start = i
		return r.skipValue(i, 0)
	}
	for {
		if ok, err := r.nextRecord(check); !ok || s.err != nil {
			return cmp.Or(err, s.err)
		}
		if s.rows++; s.table.opts.columns == nil || s.rows == 1 {
			s.add(&s.root, start, 0)
		}
	}
}

func (s *sample) chooseColumns() error {
	o, root := s.table.opts, &s.root
	onlyObjects := root.objects > 0 && (root.scalars+root.arrays == 0 || o.ignoreErrors && root.objects >= root.scalars+root.arrays)
	keyed := len(root.members) > 0 && (len(root.members) <= o.mapKeys || !s.isSparse(root))
	switch {
	case o.records != nil:
		s.records = *o.records
	case o.columns != nil:
		s.records = len(o.columns) > 1 || root.scalars+root.arrays == 0 || o.ignoreErrors
	default:
		s.records = onlyObjects && keyed
	}
	switch {
	case o.columns != nil:
		s.row = statedReading(types.Struct(o.columns...), o)
		if s.records {
			s.row.pinKeys(root)
		} else {
			s.row.items[0].pinKeys(root)
		}
	case !s.records:
		s.row = s.fieldsOf(&shape{members: []*shape{root}}, -1)
		s.row.items[0].key, s.row.Fields[0].Name = loneColumn, loneColumn
	case len(root.members) == 0:
		return fault.New(fault.Execution, "%s has no objects with from 1 to %d keys to make columns of; leave records unset", s.files[0].Path, MaxKeys)
	default:
		s.row = s.fieldsOf(root, 0)
	}
	s.widths = make([]int, len(s.row.items))
	for i, item := range s.row.items {
		of := root
		if place, ok := root.byKey[item.key]; ok && s.records {
			of = root.members[place]
		} else if s.records {
			continue
		}
		s.widths[i] = of.bytes / max(root.count, 1)
	}
	return nil
}
