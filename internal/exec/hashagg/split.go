package hashagg

import (
	"unsafe"

	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// With few groups, each row's update waits for the one before it. It is quicker to split
// the batch by group once, and fold each part in registers, if several calls share that cost.

func (f *folder) worthSplitting(l *lane, batchRows int) bool {
	const leastSingles, leastRows = 3, 64
	return len(f.keys) > 0 && l.singles >= leastSingles && f.table.count <= 2*l.singles && batchRows > leastRows*f.table.count
}

// updateByGroup is update for the uses that have a single.
func (f *folder) updateByGroup(lane int, groups []rows.Ref, payload []*vector.Vector) error {
	parts := f.vectors(&f.scratch[lane].filtered, lane, len(f.keys)).Cols
	addresses := unsafe.Slice((*uint64)(unsafe.Pointer(&groups[0])), len(groups))
	for n := range f.table.count {
		group := f.table.base + rows.Ref((n+1)*f.layout.Width)
		sel := simd.SelectRange64(f.sel.Resize(f.Mem, len(groups)), addresses, uint64(group), 0)
		if len(sel) == 0 {
			continue
		}
		for c, part := range parts {
			part.Select(payload[c], sel)
		}
		for _, u := range f.lanes[lane].uses {
			if u.single == nil {
				continue
			}
			f.args = f.args[:0]
			for _, arg := range u.args {
				f.args = append(f.args, parts[arg].Flat())
			}
			if err := u.single.UpdateSingle(group, f.calls[u.call].offset, f.args, len(sel), &f.table.arena); err != nil {
				return err
			}
		}
	}
	return nil
}
