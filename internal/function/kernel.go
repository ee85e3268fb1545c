package function

import (
	"errors"
	"unsafe"

	"github.com/spillway-db/spillway/internal/vector"
)

// The helpers here make kernels from functions of one row. Their type
// parameters are storage types, bool for BOOLEAN, or []byte for any type that
// is held in views. A []byte argument is lent; a []byte result is copied.

// errNull is what a function of one row returns to make its result NULL.
var errNull = errors.New("the result is NULL")

// column reads a flat or constant vector by row.
type column[T any] struct {
	values []T
	views  []vector.View
	mask   int // Zero for a constant, so that every row is the first.
}

// isBytes reports whether T is []byte. The compiler settles it.
func isBytes[T any]() bool { return unsafe.Sizeof(*new(T)) == unsafe.Sizeof([]byte(nil)) }

func columnOf[T any](v *vector.Vector) (c column[T]) {
	if v.Form() != vector.Constant {
		c.mask = -1
	}
	if isBytes[T]() {
		c.views = vector.Values[vector.View](v)
	} else {
		c.values = vector.Values[T](v)
	}
	return c
}

func (c *column[T]) at(i int) T {
	if isBytes[T]() {
		b := c.views[i&c.mask].Bytes()
		return *(*T)(unsafe.Pointer(&b))
	}
	return c.values[i&c.mask]
}

// set writes row i of out, which c was made from.
func (c *column[T]) set(out *vector.Vector, i int, x T) {
	if isBytes[T]() {
		c.views[i] = out.Copy(*(*[]byte)(unsafe.Pointer(&x)))
	} else {
		c.values[i] = x
	}
}

// nullOr makes row i NULL if err is errNull, and otherwise returns err.
func nullOr(err error, out *vector.Vector, i int) error {
	if errors.Is(err, errNull) {
		out.SetNull(i)
		return nil
	}
	return err
}

func map1[A, R any](f func(A) R) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, r := columnOf[A](args[0]), columnOf[R](out)
		for i := range out.Len() {
			r.set(out, i, f(a.at(i)))
		}
		return nil
	}
}

func map2[A, B, R any](f func(A, B) R) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b, r := columnOf[A](args[0]), columnOf[B](args[1]), columnOf[R](out)
		for i := range out.Len() {
			r.set(out, i, f(a.at(i), b.at(i)))
		}
		return nil
	}
}

// try1 is map1 for a function that may fail or return errNull.
func try1[A, R any](f func(A) (R, error)) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, r := columnOf[A](args[0]), columnOf[R](out)
		for i := range out.Len() {
			if x, err := f(a.at(i)); err == nil {
				r.set(out, i, x)
			} else if err = nullOr(err, out, i); err != nil {
				return err
			}
		}
		return nil
	}
}

func try2[A, B, R any](f func(A, B) (R, error)) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b, r := columnOf[A](args[0]), columnOf[B](args[1]), columnOf[R](out)
		for i := range out.Len() {
			if x, err := f(a.at(i), b.at(i)); err == nil {
				r.set(out, i, x)
			} else if err = nullOr(err, out, i); err != nil {
				return err
			}
		}
		return nil
	}
}

func try3[A, B, C, R any](f func(A, B, C) (R, error)) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b, c, r := columnOf[A](args[0]), columnOf[B](args[1]), columnOf[C](args[2]), columnOf[R](out)
		for i := range out.Len() {
			if x, err := f(a.at(i), b.at(i), c.at(i)); err == nil {
				r.set(out, i, x)
			} else if err = nullOr(err, out, i); err != nil {
				return err
			}
		}
		return nil
	}
}

// rowFunc appends to dst the raw form of the result for row i, or returns errNull.
type rowFunc func(dst []byte, args []*vector.Vector, i int) ([]byte, error)

// byRow makes kernels, for onNew, of any number and type of arguments. Each
// keeps the buffer that f appends to, so f must not return other memory.
func byRow(f rowFunc) func() Kernel {
	const maxKeptBuffer = 64 << 10
	return func() Kernel {
		var kept []byte
		return func(out *vector.Vector, args []*vector.Vector) error {
			buf := kept
			for i := range out.Len() {
				if raw, err := f(buf[:0], args, i); err == nil {
					out.SetRaw(i, raw)
					buf = raw
				} else if err = nullOr(err, out, i); err != nil {
					return err
				}
			}
			if cap(buf) <= maxKeptBuffer {
				kept = buf
			}
			return nil
		}
	}
}

// bit returns 1 for true and 0 for false, without a branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}
