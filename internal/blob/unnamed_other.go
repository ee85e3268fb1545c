//go:build !linux

package blob

import (
	"errors"
	"os"
)

func createUnnamed(string) *os.File { return nil }

func nameFile(*os.File, string) error { return errors.ErrUnsupported }
