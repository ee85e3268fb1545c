package aggregate

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// overElements makes the multi-value form of an aggregate of one argument, which
// takes the elements of arrays as its values.
func overElements(bind func(*call) (*Bound, error)) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		if len(c.args) == 0 || c.args[0].Type.Kind != types.KindArray {
			return nil, c.invalid("needs an array as argument 1")
		}
		c.args[0] = function.Arg{Type: c.args[0].Type.Item(0)}
		inner, err := bind(c)
		if err != nil {
			return nil, err
		}
		if len(inner.Args) != 1 {
			return nil, c.invalid("takes only constants after its array")
		}
		array := types.Array(inner.Args[0])
		if inner.Folder != nil && !inner.Distinct {
			b := folded(elementFolder{inner.Folder}, inner.Result, array)
			b.IgnoresDuplicates = inner.IgnoresDuplicates
			return b, nil
		}
		name, newInner := c.name, inner.newFolding
		if inner.Gatherer != nil {
			newInner = inner.Gatherer.New
		}
		b := gathered(Gatherer{New: func(mem *memory.Account) Collector {
			return &elementSorter{
				name: name, inner: newInner(mem), distinct: inner.Distinct, compare: comparer(inner.Args[0]),
				elements: listBuffer{mem: mem}, spare: listBuffer{mem: mem}, chunk: []*vector.Vector{vector.New(inner.Args[0], mem)},
			}
		}}, inner.Result, array)
		if !inner.Args[0].ComparesByKey() {
			b.OfElements = inner
		}
		return b, nil
	}
}

// elementFolder gives a Folder each array's elements that are not NULL.
type elementFolder struct{ Folder }

func (f elementFolder) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	elements := []*vector.Vector{vector.New(args[0].Type().Item(0), nil)}
	width, views := elements[0].Width(), elements[0].HasViews()
	owners, data := make([]rows.Ref, 0, foldChunk), make([]byte, 0, foldChunk*width)
	flush := func() error {
		elements[0].Wrap(data, nil)
		err := f.Folder.Update(owners, offset, elements, arena)
		owners, data = owners[:0], data[:0]
		return err
	}
	for i, g := range groups {
		items := types.Items(args[0].Raw(i)) // A NULL has no bytes, and so no items.
		for n := range items.Len() {
			raw, null := items.At(n)
			if null {
				continue
			}
			if owners = append(owners, g); views {
				view := vector.Borrow(raw)
				data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, view.Head), view.Tail)
			} else {
				data = append(data, raw...)
			}
			if len(owners) == foldChunk {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

// maxElementBytes bounds what an elementSorter holds of one group.
const maxElementBytes = 64 << 20

// elementSorter serves the multi-value aggregates that need their values sorted
// or distinct, where OfElements cannot, as in a window. It holds the
// elements of the current group, without duplicates where those do not count.
type elementSorter struct {
	name     string
	inner    Collector
	distinct bool
	compare  func(a, b []byte) int

	elements, spare listBuffer
	order           pile[uint32]
	compactAt       int // The size at which to drop duplicates next.
	chunk           []*vector.Vector
}

const minCompactBytes = 64 << 10

func (s *elementSorter) Begin(int64) { s.compactAt = minCompactBytes }

func (s *elementSorter) size() int {
	return types.ItemsSize(s.elements.count(), len(s.elements.data.items))
}

func (s *elementSorter) Add(args []*vector.Vector, from, to int) error {
	for i := from; i < to; i++ {
		items := types.Items(args[0].Raw(i))
		for n := range items.Len() {
			if raw, null := items.At(n); !null {
				if err := s.elements.add(raw, false); err != nil {
					return err
				}
			}
		}
		if s.distinct && s.size() < s.compactAt {
			continue
		}
		if err := s.compact(); err != nil {
			return err
		}
		if s.size() > maxElementBytes {
			return fault.New(fault.ResourceLimit, "%s holds at most %d MiB of one group's elements; UNNEST the array and use %s, which has no limit",
				s.name, maxElementBytes>>20, strings.TrimSuffix(s.name, "MV"))
		}
	}
	return nil
}

func (s *elementSorter) element(i uint32) []byte {
	raw, _ := s.elements.at(int(i))
	return raw
}

// sorted returns the numbers of the elements that count, in ascending order of value.
func (s *elementSorter) sorted() []uint32 {
	s.order.reset(s.elements.mem)
	order := s.order.extend(s.elements.mem, s.elements.count())
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(a, b uint32) int { return s.compare(s.element(a), s.element(b)) })
	if s.distinct {
		return slices.CompactFunc(order, func(a, b uint32) bool { return s.compare(s.element(a), s.element(b)) == 0 })
	}
	return order
}

func (s *elementSorter) compact() error {
	if !s.distinct {
		return nil
	}
	for _, i := range s.sorted() {
		if err := s.spare.add(s.element(i), false); err != nil {
			return err
		}
	}
	s.elements.reset()
	s.elements, s.spare = s.spare, s.elements
	s.compactAt = max(2*s.size(), minCompactBytes)
	return nil
}

func (s *elementSorter) End(out *vector.Vector, row int) error {
	order := s.sorted()
	s.inner.Begin(int64(len(order)))
	for part := range slices.Chunk(order, foldChunk) {
		s.chunk[0].Reset(len(part))
		for i, element := range part {
			s.chunk[0].SetRaw(i, s.element(element))
		}
		if err := s.inner.Add(s.chunk, 0, len(part)); err != nil {
			return err
		}
	}
	s.elements.reset()
	s.order.reset(s.elements.mem)
	return s.inner.End(out, row)
}
