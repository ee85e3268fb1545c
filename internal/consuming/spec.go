package consuming

import (
	"time"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/types"
)

// Spec is a realtime table's settings, checked against its columns. It is immutable.
type Spec struct {
	Kafka Kafka
	Mode  Mode
	Keys  *Keys // Nil if every row is kept.

	// A consuming segment is sealed when it reaches any of these. Its age is that of its first row.
	SealRows, SealBytes int64
	SealAge             time.Duration

	StopOnBadRecord bool

	// Inputs are the keys that are read from a record. Those that are no columns of the table are JSON.
	Inputs []types.Field

	// Steps returns what makes the table's rows of the inputs, at a given time.
	Steps func(now time.Time) ([]Step, error)

	// Required are the places of the columns in which a NULL makes a record bad.
	Required []int
}

// Step drops the rows for which a condition is not true, and computes outputs of the others.
type Step struct {
	Input      []*expr.Column
	Conditions []expr.Expr
	Outputs    []expr.Expr
}

// Kafka says where a table's records are.
type Kafka struct {
	Brokers     []string
	Topic       string
	Uncommitted bool // Records of aborted and open transactions are read too.
	Start       Start

	TLS               bool
	RootsFile         string // Of PEM. With neither this nor Roots, the system's are used.
	Roots, Chain, Key string // PEM.

	Mechanism, User, Password string // Of SASL, if Mechanism is set.
}

// Start is where a new table begins in the partitions that its topic has. The zero Start is the table's creation.
type Start struct {
	Earliest bool
	At       time.Time
	Ago      time.Duration
}
