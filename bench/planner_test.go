package main

import (
	"slices"
	"testing"
)

func TestEveryOrderShufflesEachListOfTables(t *testing.T) {
	all := everyOrder("SELECT extract(year FROM d), 1 FROM a, b x, c WHERE k IN (SELECT k FROM\n d,\n e\nWHERE true)")
	slices.Sort(all)
	if want := "SELECT extract(year FROM d), 1 FROM  c, b x,a WHERE k IN (SELECT k FROM\n \n e,d\nWHERE true)"; len(slices.Compact(all)) != 12 || !slices.Contains(all, want) {
		t.Errorf("got %q", all)
	}
}
