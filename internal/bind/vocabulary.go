package bind

import "slices"

// TableFunctions returns the names of the functions that stand in FROM.
func TableFunctions() []string { return slices.Clone(tableFunctions) }

// WindowFunctions returns the names of the functions that need OVER.
func WindowFunctions() []string { return slices.Clone(windowNames) }
