// Package lazy puts off work that would otherwise be done at every start of a process.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles at its first call. It is safe for concurrent use.
type Pattern func() *regexp.Regexp

// Regexp is regexp.MustCompile for a package's variables.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
