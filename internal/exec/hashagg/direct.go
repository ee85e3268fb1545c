package hashagg

import (
	"math"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

const (
	maxDirectCells = 1 << 20

	// An integer column is coded by its dictionary only if that is this small. Its values
	// serve better otherwise, because their cells outlive the dictionary.
	maxIntegerEntries = 2048

	// retryAfter is how many batches go by hash after one whose keys had no small domain.
	retryAfter = 32
)

// domain numbers the values of one key column from zero.
type domain struct {
	dictionary uint64 // The ID of the entries whose codes are used, or zero for a range.
	least      int64  // A range is NULL, then size-1 integers from least.
	size       int
}

// direct remembers each key's group in an array, when the keys have few possible
// values: dictionary codes or narrow integers. A hit needs no hash and no comparison.
type direct struct {
	mem      *memory.Account
	maxCells int
	domains  []domain
	cells    []uint32 // Each combination's group, as an offset into the table; zero if unknown.
	stale    bool
	rest     int
	credit   int // Rows coded, less a share of the cells cleared for them.

	cellBuf, codes memory.Buffer[uint32]
}

// forget must be called when the table's groups go.
func (d *direct) forget() { d.stale = true }

// encode returns each row's cell, or nil if this batch must go by hash.
func (d *direct) encode(keys []*vector.Vector, count int) []uint32 {
	if d.rest > 0 {
		d.rest--
		return nil
	}
	cells := 1
	for k, key := range keys {
		before := d.domains[k]
		ok := d.domains[k].cover(key, d.maxCells)
		if cells *= d.domains[k].size; !ok || cells > d.maxCells {
			return d.giveUp()
		}
		d.stale = d.stale || d.domains[k] != before
	}
	d.credit = min(d.credit+count, maxDirectCells)
	if d.stale {
		if d.credit -= cells / 16; d.credit < -maxDirectCells/4 {
			return d.giveUp()
		}
		d.cells, d.stale = d.cellBuf.Resize(d.mem, cells), false
		clear(d.cells)
	}
	if len(keys) == 1 && d.domains[0].dictionary != 0 {
		codes, _ := keys[0].Codes()
		return codes
	}
	codes := d.codes.Resize(d.mem, count)
	clear(codes)
	for k, key := range keys {
		d.domains[k].append(codes, key)
	}
	return codes
}

func (d *direct) giveUp() []uint32 {
	clear(d.domains)
	d.rest, d.credit = retryAfter, 0
	return nil
}

// cover makes the domain include every value of key, and reports whether it could.
func (d *domain) cover(key *vector.Vector, maxSize int) bool {
	storage := key.Type().Storage()
	isInteger := storage == types.StoreUint8 || storage == types.StoreInt32 || storage == types.StoreInt64
	if _, entries := key.Codes(); entries != nil && entries.ID() != 0 && (!isInteger || entries.Len() <= maxIntegerEntries) {
		*d = domain{dictionary: entries.ID(), size: entries.Len()}
		return true
	}
	switch {
	case !isInteger:
		return false
	case storage == types.StoreUint8:
		return coverRange(d, vector.Values[uint8](key.Flat()), key.Flat().Validity(), maxSize)
	case storage == types.StoreInt32:
		return coverRange(d, vector.Values[int32](key.Flat()), key.Flat().Validity(), maxSize)
	}
	return coverRange(d, vector.Values[int64](key.Flat()), key.Flat().Validity(), maxSize)
}

type integer interface{ uint8 | int32 | int64 }

func coverRange[T integer](d *domain, values []T, valid vector.Bitmap, maxSize int) bool {
	if d.dictionary != 0 {
		*d = domain{}
	}
	if d.size > 0 && valid == nil && furthest(values, d.least) < uint64(d.size-1) {
		return true
	}
	least, most := int64(1<<63-1), int64(-1<<63)
	if d.size > 1 {
		least, most = d.least, d.least+int64(d.size-2)
	}
	for i, value := range values {
		if valid == nil || valid.Has(i) {
			least, most = min(least, int64(value)), max(most, int64(value))
		}
	}
	const nearOverflow = 1 << 62
	switch span := most - least; {
	case least > most:
		d.size = 1
	case least < -nearOverflow || most > nearOverflow || span < 0 || span >= int64(maxSize):
		return false
	case d.size != int(span)+2:
		// A margin spares the next batches from widening it again.
		margin := span / 8
		d.least, d.size = least-margin, int(span+2*margin)+2
	}
	return true
}

// furthest returns how far the values reach above least. It is huge if one is below.
func furthest[T integer](values []T, least int64) (most uint64) {
	// No INT then wraps around to within a domain's size.
	if narrow, ok := any(values).([]int32); ok && math.MinInt32 <= least && least < math.MaxInt32-2*maxDirectCells {
		return uint64(simd.Furthest32(unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(narrow))), len(narrow)), uint32(least)))
	}
	for _, value := range values {
		most = max(most, uint64(int64(value)-least))
	}
	return most
}

// append adds key as the lowest digit of codes.
func (d *domain) append(codes []uint32, key *vector.Vector) {
	switch {
	case d.dictionary != 0:
		digits, _ := key.Codes()
		simd.AppendDigits(codes, digits, uint32(d.size), 0)
	case key.Width() == 4 && key.Flat().Validity() == nil:
		simd.AppendDigits(codes, vector.Values[uint32](key.Flat()), uint32(d.size), uint32(d.least-1))
	case key.Width() == 1:
		appendRange(codes, d, vector.Values[uint8](key.Flat()), key.Flat().Validity())
	case key.Width() == 4:
		appendRange(codes, d, vector.Values[int32](key.Flat()), key.Flat().Validity())
	default:
		appendRange(codes, d, vector.Values[int64](key.Flat()), key.Flat().Validity())
	}
}

func appendRange[T integer](codes []uint32, d *domain, values []T, valid vector.Bitmap) {
	size, zero := uint32(d.size), uint32(d.least-1)
	values = values[:len(codes)]
	if valid == nil {
		for i, value := range values {
			codes[i] = codes[i]*size + uint32(value) - zero
		}
		return
	}
	for i, value := range values {
		codes[i] = codes[i]*size + (uint32(value)-zero)*uint32(valid.Bit(i))
	}
}
