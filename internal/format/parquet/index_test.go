//go:build full

package parquet

import (
	"bytes"
	"fmt"
	"testing"

	other "github.com/parquet-go/parquet-go"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Spillway reads no page index, so another reader judges them, and the bloom filters too.
func TestAnotherReaderUsesIndexesAndFilters(t *testing.T) {
	const groups, batches = 2, 20
	kinds, mem := []types.Type{types.Long, types.String}, newAccount(t, 1<<28)
	var out bytes.Buffer
	file, err := NewWriter(&out, fieldsOf(kinds), mem, 0)
	group, groupErr := NewGroupWriter(fieldsOf(kinds), []int{0, 1}, mem, 1<<24)
	if err != nil || groupErr != nil {
		t.Fatal(err, groupErr)
	}
	text := func(n int64) []byte { return fmt.Appendf(nil, "a longer text %05d", n/1000) }
	isNull := func(n int64) bool { return n%7 == 0 || n >= 16384 && n < 32768 }
	b, n := vector.NewBatch(kinds, nil), int64(0)
	for i := range groups * batches {
		b.Reset(vector.MaxRows)
		for row := range b.Rows {
			if vector.Values[int64](b.Cols[0])[row] = 2 * n; isNull(n) {
				b.Cols[1].SetNull(row)
			} else {
				b.Cols[1].SetRaw(row, text(n))
			}
			n++
		}
		if err = group.Write(b); err == nil && i%batches == batches-1 {
			err = file.AppendGroup(group)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	read, err := other.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil || len(read.RowGroups()) != groups {
		t.Fatal(err)
	}
	for g, rowGroup := range read.RowGroups() {
		first, chunks := int64(g*batches*vector.MaxRows), rowGroup.ColumnChunks()
		falsePositives := 0
		for n := first; n < first+rowGroup.NumRows(); n++ {
			number, _ := chunks[0].BloomFilter().Check(other.Int64Value(2 * n))
			word, _ := chunks[1].BloomFilter().Check(other.ByteArrayValue(text(n)))
			if !number || !word && !isNull(n) {
				t.Fatalf("a filter lacks row %d", n)
			}
			if odd, _ := chunks[0].BloomFilter().Check(other.Int64Value(2*n + 1)); odd {
				falsePositives++
			}
		}
		if falsePositives > int(rowGroup.NumRows()/50) || chunks[1].BloomFilter().Size() > 256 {
			t.Errorf("%d false positives; %d bytes for a few dozen values", falsePositives, chunks[1].BloomFilter().Size())
		}
		for _, chunk := range chunks {
			checkPageIndex(t, chunk)
		}
	}
}

// checkPageIndex goes to each page by its offset, and compares it with its statistics.
func checkPageIndex(t *testing.T, chunk other.ColumnChunk) {
	stats, statsErr := chunk.ColumnIndex()
	offsets, err := chunk.OffsetIndex()
	if statsErr != nil || err != nil || offsets.NumPages() < 3 || stats.NumPages() != offsets.NumPages() {
		t.Fatalf("the index is missing or short: %v, %v", statsErr, err)
	}
	pages := chunk.Pages()
	defer pages.Close()
	for i, end := offsets.NumPages()-1, chunk.NumValues(); i >= 0; i, end = i-1, offsets.FirstRowIndex(i) {
		if err := pages.SeekToRow(offsets.FirstRowIndex(i)); err != nil {
			t.Fatal(err)
		}
		page, err := pages.ReadPage()
		if err != nil {
			t.Fatal(err)
		}
		least, most, bounded := page.Bounds()
		if page.NumRows() != end-offsets.FirstRowIndex(i) || page.NumNulls() != stats.NullCount(i) || stats.NullPage(i) != (page.NumNulls() == page.NumRows()) ||
			bounded && (!other.Equal(least, stats.MinValue(i)) || !other.Equal(most, stats.MaxValue(i))) {
			t.Errorf("page %d has %d rows and %d NULLs from %v to %v; the index says %d from %v to %v",
				i, page.NumRows(), page.NumNulls(), least, most, stats.NullCount(i), stats.MinValue(i), stats.MaxValue(i))
		}
	}
}
