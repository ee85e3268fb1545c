//go:build full

package sqltest

import "slices"

func init() {
	sqlSetups, generatedSeeds = append(slices.Clip(Setups), clustered, scattered), 4
}
