package parquet

import (
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
)

// pageIndex gathers a chunk's page index. Only columns that do not repeat have
// one, because the pages of the others may end inside a row.
type pageIndex struct {
	pages     growing // A meta.IndexedPage for each.
	bounds    growing // Their minimums and maximums, one after another.
	unbounded bool    // Some page has values but no bounds.
}

func (x *pageIndex) add(mem *memory.Account, page meta.IndexedPage, s *meta.Statistics) {
	if s.HasMin && s.HasMax {
		page.MinBytes, page.MaxBytes = int32(len(s.Min)), int32(len(s.Max))
		x.bounds.add(mem, s.Min)
		x.bounds.add(mem, s.Max)
	} else if page.Nulls < page.Rows {
		x.unbounded = true
	}
	memory.As[meta.IndexedPage](x.pages.extend(mem, meta.IndexedPageBytes))[0] = page
}

// finish returns the indexes of a chunk whose data pages start at offset, and starts the next. Either may be empty.
func (x *pageIndex) finish(offset int64) (columnIndex, offsetIndex []byte) {
	if pages := memory.As[meta.IndexedPage](x.pages.bytes); len(pages) > 0 {
		if offsetIndex = meta.AppendOffsetIndex(nil, pages, offset); !x.unbounded {
			columnIndex = meta.AppendColumnIndex(nil, pages, x.bounds.bytes)
		}
	}
	x.pages.truncate(0)
	x.bounds.truncate(0)
	x.unbounded = false
	return columnIndex, offsetIndex
}
