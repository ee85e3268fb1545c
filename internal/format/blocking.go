package format

import "context"

// Blocking is a Reader that may have to wait for the network.
type Blocking interface {
	// BlockWith has it wait through block, which frees the worker's turn meanwhile, and ends the wait with the query.
	BlockWith(block func(wait func(context.Context)))
}
