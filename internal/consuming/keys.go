package consuming

// MaxComparisons is the most comparison columns of a table.
const MaxComparisons = 7

// Keys says how an upsert or a dedup table treats rows that share a primary key. Columns are given by their places.
type Keys struct {
	Mode    Mode
	Primary []int

	// The rest is for upserts.
	Comparison []int      // With none, the record that comes last wins.
	Delete     int        // The column that marks a record as its key's deletion, or -1.
	Strategies []Strategy // For each column, if upserts are partial.
}

// Strategy is how a partial upsert joins a column's new value to its old one.
type Strategy string

// The strategies. But for ForceOverwrite, each takes the other value where one is NULL.
const (
	Overwrite      Strategy = "OVERWRITE"
	ForceOverwrite Strategy = "FORCE_OVERWRITE"
	Ignore         Strategy = "IGNORE"
	Increment      Strategy = "INCREMENT"
	AppendItems    Strategy = "APPEND"
	Union          Strategy = "UNION"
	Min            Strategy = "MIN"
	Max            Strategy = "MAX"
)

// Required returns the columns without which a record cannot be placed.
func (k *Keys) Required() []int {
	if len(k.Comparison) == 1 {
		return append([]int{k.Comparison[0]}, k.Primary...)
	}
	return k.Primary
}
