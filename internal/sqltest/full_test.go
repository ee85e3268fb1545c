//go:build full

package sqltest

func init() { full = true }
