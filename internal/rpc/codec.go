package rpc

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"github.com/spillway-db/spillway/internal/plan"
)

// A plan is written by reflection, so that no field can be forgotten: a struct as its fields in turn,
// and a pointer once, then by its number. Unlike gob, that keeps what is shared shared, and nil apart
// from empty. Both directions panic on what they cannot handle.

// maxDepth is far beyond the nesting that the parser and the optimizer allow.
const maxDepth = 100_000

type encoder struct {
	out   []byte
	seen  map[any]int
	scans []*plan.Scan
}

func (e *encoder) count(n int) { e.out = binary.AppendUvarint(e.out, uint64(n)) }

func (e *encoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		e.count(1)
	case kind == reflect.Bool:
		e.count(0)
	case v.CanInt():
		e.out = binary.AppendVarint(e.out, v.Int())
	case v.CanUint():
		e.out = binary.AppendUvarint(e.out, v.Uint())
	case v.CanFloat():
		e.out = binary.AppendUvarint(e.out, math.Float64bits(v.Float()))
	case kind == reflect.String:
		e.count(v.Len())
		e.out = append(e.out, v.String()...)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			e.value(v.Field(i))
		}
	case v.IsNil():
		e.count(0)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		e.count(v.Len() + 1)
		e.out = append(e.out, v.Bytes()...)
	case kind == reflect.Slice:
		e.count(v.Len() + 1)
		for i := range v.Len() {
			e.value(v.Index(i))
		}
	case kind == reflect.Interface && slices.Contains(variants, v.Elem().Type()):
		e.count(slices.Index(variants, v.Elem().Type()) + 1)
		e.value(v.Elem())
	case kind == reflect.Pointer:
		e.pointer(v)
	default:
		panic("it holds a " + v.Type().String())
	}
}

func (e *encoder) pointer(p reflect.Value) {
	number, known := e.seen[p.Interface()]
	if !known {
		number = len(e.seen) + 1
		e.seen[p.Interface()] = number
	}
	if e.count(number); !known {
		e.value(e.standIn(p))
	}
}

type decoder struct {
	in       []byte
	pointers []reflect.Value
	scans    []*plan.Scan
	depth    int
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.in)
	if size <= 0 {
		panic("it is cut short")
	}
	d.in = d.in[size:]
	return n
}

func (d *decoder) take(n uint64) (taken []byte) {
	taken, d.in = d.in[:n], d.in[n:]
	return taken
}

func (d *decoder) value(v reflect.Value) {
	if d.depth++; d.depth > maxDepth {
		panic("it is nested too deeply")
	}
	defer func() { d.depth-- }()
	kind := v.Kind()
	if kind == reflect.Struct {
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
		return
	}
	switch n := d.number(); {
	case n == 0:
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(n>>1) ^ -int64(n&1))
	case v.CanUint():
		v.SetUint(n)
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(n))
	case kind == reflect.String:
		v.SetString(string(d.take(n)))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes(append([]byte{}, d.take(n-1)...))
	case kind == reflect.Slice && n-1 <= uint64(len(d.in)):
		v.Set(reflect.MakeSlice(v.Type(), int(n-1), int(n-1)))
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case kind == reflect.Interface:
		held := reflect.New(variants[n-1]).Elem()
		d.value(held)
		v.Set(held)
	case kind == reflect.Pointer && n <= uint64(len(d.pointers)):
		v.Set(d.pointers[n-1])
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.pointers = append(d.pointers, v)
		d.fill(v)
	default:
		panic("it has an impossible " + v.Type().String())
	}
}
