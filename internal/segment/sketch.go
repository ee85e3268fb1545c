package segment

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate/sketch"
)

// A sketch summarizes the values of one column in some rows (docs/tables.md has its bytes).
// Its first byte says how it counts them.
const (
	listSketch     = 1 // By a list of their hashes.
	registerSketch = 2 // By HyperLogLog, to a standard error of 4.6%.
)

const (
	maxListed    = 64
	registerBits = 9
	numRegisters = 1 << registerBits

	maxFrequent      = 8
	maxFrequentBytes = 43 // A longer value is never noted as frequent.
	rarestFrequent   = 64 // Nor one that is in fewer than one in so many rows.
)

// These bound what Sketches keeps and returns.
const (
	maxMergedListed   = 1024
	maxCandidates     = 512
	maxMergedFrequent = 16
)

var errBadSketch = errors.New("a column's sketch is malformed")

type registers [numRegisters]uint8

func (r *registers) record(hash uint64) {
	rank := uint8(bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1)) + 1)
	if at := &r[hash>>(64-registerBits)]; rank > *at {
		*at = rank
	}
}

// recordListed records a hash of which only the upper half was kept.
func (r *registers) recordListed(half uint32) { r.record(uint64(half)<<32 | 1<<31) }

// Frequent is a value, in its raw form, and about how many rows hold it.
type Frequent struct {
	Raw  []byte
	Rows int64
}

// Sketches merges the sketches of one column, in bounded memory. The zero value has none.
type Sketches struct {
	rows       int64
	incomplete bool     // Some rows had no sketch.
	inexact    bool     // Only the registers hold all the values...
	listed     []uint32 // ...or else these sorted hashes do too.
	registers  registers
	candidates map[string]int64
}

// Add merges the sketch of so many rows. After one that is empty or malformed, the count is unknown.
func (m *Sketches) Add(encoded []byte, rows int64) error {
	m.rows += rows
	rest, ok := m.addCount(encoded)
	for ok && len(rest) > 0 {
		size := 1 + int(rest[0])
		count, n := binary.Uvarint(rest[min(size, len(rest)):])
		if ok = n > 0 && count <= uint64(rows); ok {
			m.addFrequent(rest[1:size], int64(count))
			rest = rest[size+n:]
		}
	}
	if m.incomplete = m.incomplete || !ok; !ok && len(encoded) > 0 {
		return errBadSketch
	}
	return nil
}

func (m *Sketches) addCount(encoded []byte) (rest []byte, ok bool) {
	if len(encoded) < 2 {
		return nil, false
	}
	switch kind, head, body := encoded[0], encoded[1], encoded[2:]; {
	case kind == listSketch && len(body) >= 4*int(head):
		for i := range int(head) {
			m.addListed(binary.LittleEndian.Uint32(body[4*i:]))
		}
		return body[4*int(head):], true
	case kind == registerSketch && len(body) >= numRegisters/2 && head <= 64-registerBits:
		m.inexact, m.listed = true, nil
		for i := range m.registers {
			m.registers[i] = max(m.registers[i], min(head+body[i/2]>>(i%2*4)&15, 65-registerBits))
		}
		return body[numRegisters/2:], true
	}
	return nil, false
}

func (m *Sketches) addListed(half uint32) {
	m.registers.recordListed(half)
	if at, found := slices.BinarySearch(m.listed, half); !m.inexact && !found {
		if m.listed = slices.Insert(m.listed, at, half); len(m.listed) > maxMergedListed {
			m.inexact, m.listed = true, nil
		}
	}
}

func (m *Sketches) addFrequent(raw []byte, rows int64) {
	if m.candidates == nil {
		m.candidates = map[string]int64{}
	}
	if m.candidates[string(raw)] += rows; len(m.candidates) > maxCandidates {
		for _, rare := range m.ranked()[maxCandidates/2:] {
			delete(m.candidates, string(rare.Raw))
		}
	}
}

func (m *Sketches) ranked() (all []Frequent) {
	for raw := range maps.Keys(m.candidates) {
		all = append(all, Frequent{[]byte(raw), m.candidates[raw]})
	}
	slices.SortFunc(all, func(a, b Frequent) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), bytes.Compare(a.Raw, b.Raw)) })
	return all
}

// Distinct returns the number of different values, without NULL.
func (m *Sketches) Distinct() (n int64, exact, ok bool) {
	switch {
	case m.incomplete:
		return 0, false, false
	case m.inexact:
		return min(sketch.CountRegisters(m.registers[:]), m.rows), false, true
	}
	return int64(len(m.listed)), true, true
}

// Frequent returns the commonest values, commonest first. It leaves out those
// that are not much commoner than the average, unless they fill many rows.
func (m *Sketches) Frequent() []Frequent {
	least := m.rows / maxMergedFrequent
	if distinct, _, _ := m.Distinct(); distinct > 0 {
		least = min(least, 2*m.rows/distinct)
	}
	least = max(least, m.rows/rarestFrequent, 2)
	common := slices.DeleteFunc(m.ranked(), func(f Frequent) bool { return f.Rows < least })
	return common[:min(len(common), maxMergedFrequent)]
}

// encode returns one sketch for all that were added.
func (m *Sketches) encode() (b []byte) {
	switch {
	case m.incomplete:
		return nil
	case m.inexact || len(m.listed) > maxListed:
		least := slices.Min(m.registers[:])
		b = append(b, registerSketch, least)
		for pair := range slices.Chunk(m.registers[:], 2) {
			b = append(b, min(pair[0]-least, 15)|min(pair[1]-least, 15)<<4)
		}
	default:
		b = append(b, listSketch, byte(len(m.listed)))
		for _, half := range m.listed {
			b = binary.LittleEndian.AppendUint32(b, half)
		}
	}
	common := m.Frequent()
	for _, f := range common[:min(len(common), maxFrequent)] {
		b = binary.AppendUvarint(append(append(b, byte(len(f.Raw))), f.Raw...), uint64(f.Rows))
	}
	return b
}
