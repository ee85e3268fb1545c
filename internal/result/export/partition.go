package export

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	nullFolder = "__HIVE_DEFAULT_PARTITION__"

	// maxFolderBytes is the longest name that file systems take.
	maxFolderBytes = 255
)

// partitioned is an export into Hive folders. It sorts the rows by their folder's
// path, stably, and then writes one folder after another.
type partitioned struct {
	ctx   context.Context
	tree  tree
	files encoders
	kept  []int // The columns that the files hold.

	sorter *runs.Sorter
	keyed  vector.Batch // The kept columns, then folders.
	folder *vector.Vector
	path   []byte
	text   []byte

	out     blob.Writer // The file that is open, if one is.
	encoder encoder
}

func openPartitioned(ctx context.Context, store *blob.Store, target string, s *settings) (_ Export, err error) {
	p := &partitioned{ctx: ctx, files: encoders{settings: s}}
	for i, column := range s.columns {
		if s.keepPartitionColumns || !slices.Contains(s.partitionBy, i) {
			p.kept, p.files.columns = append(p.kept, i), append(p.files.columns, column)
		}
	}
	if blob.IsRemote(target) {
		p.tree, err = openRemoteTree(ctx, store, target, s.overwrite)
	} else {
		p.tree, err = openLocalTree(ctx, target, s.overwrite)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *partitioned) Begin(mem *memory.Account, budget int64) error {
	p.files.mem, p.files.budget = mem, budget
	spec := runs.Spec{Keys: []runs.Key{{Column: len(p.kept)}}}
	for i, column := range append(slices.Clone(p.files.columns), types.Field{Type: types.Bytes}) {
		spec.Types, spec.Output = append(spec.Types, column.Type), append(spec.Output, i)
	}
	p.sorter, p.folder = runs.New(spec, mem).NewSorter(mem, budget/2), vector.New(types.Bytes, mem)
	return nil
}

func (p *partitioned) Append(b *vector.Batch) error {
	p.folder.Reset(b.Rows)
	folders := vector.Values[vector.View](p.folder)
	for row := range b.Rows {
		if row > 0 && p.sameKeys(b, row-1, row) {
			folders[row] = folders[row-1]
			continue
		}
		if err := p.spellFolder(b, row); err != nil {
			return err
		}
		folders[row] = p.folder.Copy(p.path)
	}
	p.keyed.Cols = append(p.keyed.Pick(b, p.kept).Cols, p.folder)
	return p.sorter.Add(&p.keyed)
}

func (p *partitioned) sameKeys(b *vector.Batch, i, j int) bool {
	for _, key := range p.files.partitionBy {
		if col := b.Cols[key]; col.IsNull(i) != col.IsNull(j) || !bytes.Equal(col.Raw(i), col.Raw(j)) {
			return false
		}
	}
	return true
}

// spellFolder sets path to a row's folder: name=value/ for each key.
func (p *partitioned) spellFolder(b *vector.Batch, row int) error {
	p.path = p.path[:0]
	for _, key := range p.files.partitionBy {
		column, col, start := p.files.settings.columns[key], b.Cols[key], len(p.path)
		p.text = append(p.text[:0], column.Name...)
		p.path = append(appendEscaped(p.path, p.text, false), '=')
		if col.IsNull(row) || column.Type.Kind == types.KindNull {
			p.path = append(p.path, nullFolder...)
		} else {
			p.text = types.AppendText(p.text[:0], column.Type, col.Raw(row))
			readAsNull := string(p.text) == nullFolder || bytes.EqualFold(p.text, []byte("NULL"))
			p.path = appendEscaped(p.path, p.text[:min(len(p.text), maxFolderBytes)], readAsNull)
		}
		if len(p.path)-start > maxFolderBytes {
			return fault.New(fault.Runtime, "the value %.40q of %q makes a folder's name longer than %d bytes", p.text, column.Name, maxFolderBytes)
		}
		p.path = append(p.path, '/')
	}
	return nil
}

// appendEscaped percent-encodes all but what is plain in any path or URL, and if asked, the first byte too.
func appendEscaped(dst, text []byte, first bool) []byte {
	const hexDigits = "0123456789ABCDEF"
	for i, c := range text {
		plain := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' || c == '~'
		if plain && (i > 0 || !first) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return dst
}

func (p *partitioned) Finish() error {
	stopped := func() error { return context.Cause(p.ctx) }
	reader, err := p.sorter.Read(stopped)
	if err != nil {
		return err
	}
	var columns []types.Type
	for _, column := range p.files.columns {
		columns = append(columns, column.Type)
	}
	part := vector.NewBatch(columns, p.files.mem)
	for {
		b, err := reader.Next(p.batchRows())
		if err != nil {
			return err
		}
		if b == nil {
			return p.endFile()
		}
		if err := cmp.Or(stopped(), p.distribute(b, part)); err != nil {
			return err
		}
	}
}

// batchRows keeps a batch of wide rows within a small part of the budget.
func (p *partitioned) batchRows() int {
	const valueBytes, parts = 16, 8
	return memory.FloorPow2(p.files.budget/parts/int64(valueBytes*(len(p.kept)+1)), 8, vector.MaxRows)
}

// distribute writes sorted rows to their folders' files.
func (p *partitioned) distribute(b, part *vector.Batch) error {
	folders := vector.Values[vector.View](b.Cols[len(p.kept)].Flat())
	for from, to := 0, 0; from < b.Rows; from = to {
		for to < b.Rows && folders[to].Equal(&folders[from]) {
			to++
		}
		if folder := folders[from].Bytes(); p.out == nil || !bytes.Equal(folder, p.path) {
			if err := p.startFile(folder); err != nil {
				return err
			}
		}
		if err := p.encoder.Write(part.Slice(b, from, to)); err != nil {
			return err
		}
	}
	return nil
}

func (p *partitioned) startFile(folder []byte) (err error) {
	if err := p.endFile(); err != nil {
		return err
	}
	p.path = append(p.path[:0], folder...)
	out, err := p.tree.create(string(folder), "data_0"+p.files.extension(), p.files.mem)
	if err != nil {
		return err
	}
	p.out = out
	p.encoder, err = p.files.start(out)
	return err
}

func (p *partitioned) endFile() error {
	if p.out == nil {
		return nil
	}
	if err := p.encoder.Close(); err != nil {
		return err
	}
	out := p.out
	p.out = nil
	return p.tree.add(out)
}

func (p *partitioned) Commit() error { return p.tree.commit() }

func (p *partitioned) Close() {
	if p.out != nil {
		p.out.Abort()
	}
	p.tree.close()
}
