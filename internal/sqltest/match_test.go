package sqltest

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"
)

// patience keeps a statement that hangs from taking the other tests with it.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// sameRows compares rows as a sequence, or else as a multiset.
func sameRows[Row any](got, want []Row, ordered bool, same func(got, want Row) bool) bool {
	if ordered || len(got) != len(want) {
		return slices.EqualFunc(got, want, same)
	}
	left := slices.Clone(want)
	for _, row := range got {
		i := slices.IndexFunc(left, func(wanted Row) bool { return same(row, wanted) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return true
}

// near reports whether two numbers agree within tolerance, absolute or relative.
func near(a, b, tolerance float64) bool {
	return a == b || !math.IsInf(a-b, 0) && math.Abs(a-b) <= tolerance*max(1, math.Abs(a), math.Abs(b))
}
