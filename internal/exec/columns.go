package exec

// Pick returns the elements of all at the given places, in that order.
func Pick[T any](all []T, places []int) []T {
	picked := make([]T, len(places))
	for i, at := range places {
		picked[i] = all[at]
	}
	return picked
}

// FirstColumns returns the numbers from zero up to n.
func FirstColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}
