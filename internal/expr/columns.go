package expr

import "github.com/spillway-db/spillway/internal/types"

// TypesOf returns the type of each expression.
func TypesOf[E Expr](exprs []E) []types.Type {
	all := make([]types.Type, len(exprs))
	for i, e := range exprs {
		all[i] = e.Type()
	}
	return all
}
