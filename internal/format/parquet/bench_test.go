package parquet

import (
	"os"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
)

// BenchmarkColumns decodes each column of the file that SPILLWAY_PARQUET names.
func BenchmarkColumns(b *testing.B) {
	path := os.Getenv("SPILLWAY_PARQUET")
	if path == "" {
		b.Skip("SPILLWAY_PARQUET is not set")
	}
	b.Run("footer", func(b *testing.B) {
		for b.Loop() {
			mustOpen(b, path)
		}
	})
	table := mustOpen(b, path)
	for i, field := range table.Fields() {
		b.Run(field.Name, func(b *testing.B) {
			mem := newAccount(b, 16<<20)
			for b.Loop() {
				err := eachWindow(table, format.ScanSpec{Fields: []int{i}}, mem, testBudget, func(r format.Reader, _, _ int) error {
					_, err := r.Column(0, nil)
					return err
				})
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(table.Rows()), "ns/row")
		})
	}
}
