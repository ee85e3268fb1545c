package sqltest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestSummarizeKeepsManyColumnsInOrder(t *testing.T) {
	var items, want []string
	for c := range 140 {
		items = append(items, fmt.Sprintf("i * 0 + %d AS x%[1]d", c))
		want = append(want, fmt.Sprintf("x%d | LONG | %[1]d | %[1]d | 1 | %[1]d.0 | 0.0 | %[1]d | %[1]d | %[1]d | 3 | 0.00", c))
	}
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory})
	if got := db.Must("SUMMARIZE SELECT " + strings.Join(items, ", ") + " FROM range(3) t(i)").Lines(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
