// Package damage carries the failure of a read out of decoding loops, which
// have no error path, to the boundary where Catch names the file.
package damage

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spillway-db/spillway/internal/fault"
)

type (
	failure struct{ err error }
	foreign struct{ err error }
)

// Pass ends the read with an error that is no fault of the file's.
func Pass(err error) { panic(foreign{err}) }

// Fail ends the read because the file breaks the format.
func Fail(format string, args ...any) {
	Refuse("the file is damaged: "+format, args...)
}

// Refuse ends the read for any other cause.
func Refuse(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}

// Check ends the read if the system reported an error.
func Check(err error) {
	if errors.Is(err, io.EOF) {
		Refuse("the file is truncated")
	}
	if fault.CodeOf(err) == fault.NoTable {
		Refuse("%w", err)
	}
	if err != nil {
		Pass(err) // It names the file already, or is the statement's end.
	}
}

// ReadAt fills b from the file, or ends the read.
func ReadAt(file io.ReaderAt, b []byte, offset int64) {
	if n, err := file.ReadAt(b, offset); n < len(b) {
		Check(err)
	}
}

// Place is what is being read.
type Place struct {
	Path, Column string
}

// Catch, when deferred, stores in *err the failure of a read below it.
func (p *Place) Catch(err *error) {
	var cause error
	switch thrown := recover().(type) {
	case nil:
		return
	case foreign:
		*err = thrown.err
		return
	case failure:
		cause = thrown.err
	case runtime.Error: // A decompression library may trip over bad bytes.
		cause = fmt.Errorf("the file is damaged: %w", thrown)
	default:
		panic(thrown)
	}
	if p.Column != "" {
		*err = fault.New(fault.Execution, "cannot read column %q of Parquet file %q: %w", p.Column, p.Path, cause)
	} else {
		*err = fault.New(fault.Execution, "cannot read Parquet file %q: %w", p.Path, cause)
	}
}
