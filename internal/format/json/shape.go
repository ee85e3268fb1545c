package json

import (
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

// shape is what the sample shows of the values at one place in the records.
type shape struct {
	key                             string
	count, scalars, arrays, objects int // count includes nulls.
	bytes                           int
	misfit                          fit // The ways that some scalar does not fit.

	element *shape
	members []*shape
	byKey   map[string]int
	values  *shape // If set, the objects are maps, and this stands for all members.
}

// shapeHeap is about what a shape takes, and then its reading and its field, besides their key.
const shapeHeap = 512

// surveyor builds shapes from checked text.
type surveyor struct {
	*decoder
	opts   *options
	credit int // Bytes reserved and not yet used.
	err    error
}

func (s *surveyor) newShape(key []byte) *shape {
	const step = 64 << 10
	if s.credit -= shapeHeap + 2*len(key); s.credit < 0 && s.err == nil {
		s.err, s.credit = s.out.Mem.Reserve(int64(step-s.credit)), step
	}
	return &shape{key: string(key)}
}

// add takes in the value at i, within depth others, and returns its end.
func (s *surveyor) add(into *shape, i, depth int) (end int) {
	switch c := s.text[i]; {
	case c == 'n' || depth >= s.opts.maxDepth || s.err != nil:
		end = s.skipValue(i, 0)
	case c == '{':
		end = s.addObject(into, i, depth)
	case c == '[':
		if into.arrays++; into.element == nil {
			into.element = s.newShape(nil)
		}
		var more bool
		for end, more = s.enter(i, ']'); more; {
			end, more = s.onward(s.add(into.element, end, depth+1), ']')
		}
	default:
		into.scalars++
		if end = s.skipValue(i, 0); into.misfit == fitAll {
			break
		} else if c == '"' {
			into.misfit |= fitAll &^ fitOfString(s.content(s.text[i+1:end-1]), ^into.misfit, s.opts)
		} else {
			into.misfit |= fitAll &^ fitOfBare(s.text[i:end])
		}
	}
	into.count, into.bytes = into.count+1, into.bytes+end-i
	return end
}

func (s *surveyor) addObject(into *shape, i, depth int) int {
	into.objects++
	i, more := s.enter(i, '}')
	for place := 0; more && s.err == nil; place++ {
		quoted, value := s.skipKey(i)
		key := s.content(quoted)
		var member *shape
		if place < len(into.members) && into.members[place].key == string(key) {
			member = into.members[place]
		} else {
			member = s.member(into, key, depth)
		}
		i, more = s.onward(s.add(member, value, depth+1), '}')
	}
	for more { // Memory ran out.
		_, value := s.skipKey(i)
		i, more = s.onward(s.skipValue(value, 0), '}')
	}
	return i
}

// member returns the shape that takes a key's values. Many keys whose values are alike make the objects maps.
func (s *surveyor) member(of *shape, key []byte, depth int) *shape {
	if place, ok := of.byKey[string(key)]; ok {
		return of.members[place]
	}
	if n := len(of.members); of.values == nil && (n >= MaxKeys || n == s.opts.mapKeys && depth > 0 && of.membersAlike()) {
		s.makeMap(of, depth)
	}
	if of.values != nil {
		return of.values
	}
	if of.byKey == nil {
		of.byKey = map[string]int{}
	}
	member := s.newShape(key)
	of.byKey[member.key], of.members = len(of.members), append(of.members, member)
	return member
}

func (sh *shape) membersAlike() bool {
	const numbers = fitLong | fitWide | fitDouble
	sorts := map[[4]bool]bool{}
	for _, m := range sh.members {
		if m.scalars+m.arrays+m.objects > 0 {
			sorts[[4]bool{m.scalars > 0, m.arrays > 0, m.objects > 0, ^m.misfit&numbers != 0}] = true
		}
	}
	return len(sorts) <= 1
}

func (s *surveyor) makeMap(sh *shape, depth int) {
	members := sh.members
	if sh.members, sh.byKey = nil, nil; sh.values == nil {
		sh.values = s.newShape(nil)
	}
	for _, m := range members {
		s.merge(sh.values, m, depth+1)
	}
}

func (s *surveyor) merge(into, from *shape, depth int) {
	into.count, into.bytes, into.misfit = into.count+from.count, into.bytes+from.bytes, into.misfit|from.misfit
	into.scalars, into.arrays, into.objects = into.scalars+from.scalars, into.arrays+from.arrays, into.objects+from.objects
	if into.element == nil {
		into.element = from.element
	} else if from.element != nil {
		s.merge(into.element, from.element, depth+1)
	}
	if from.values != nil {
		s.makeMap(into, depth)
		s.merge(into.values, from.values, depth+1)
	}
	for _, m := range from.members {
		s.merge(s.member(into, []byte(m.key), depth), m, depth+1)
	}
}

// isSparse reports whether the average key is in too few of the objects to be a field.
func (s *surveyor) isSparse(sh *shape) bool {
	total := 0
	for _, m := range sh.members {
		total += m.count
	}
	return float64(total) < s.opts.leastAppearance*float64(sh.objects*len(sh.members))
}

// readingOf settles the type of a shape within depth others.
func (s *surveyor) readingOf(sh *shape, depth int) (r *reading) {
	switch values := sh.scalars + sh.arrays + sh.objects; {
	case depth >= min(s.opts.maxDepth, source.MaxDepth):
		return &reading{Type: types.JSON}
	case values == 0:
		return &reading{Type: types.String}
	case values == sh.scalars:
		return bestReading(fitAll&^sh.misfit, s.opts)
	case values == sh.arrays:
		return collectionOf(types.KindArray, s.readingOf(sh.element, depth+1))
	case values != sh.objects:
		return &reading{Type: types.JSON}
	case sh.values == nil && len(sh.members) == 0:
		return collectionOf(types.KindMap, &reading{Type: types.JSON})
	case sh.values != nil || s.isSparse(sh):
		s.makeMap(sh, depth)
		return collectionOf(types.KindMap, s.readingOf(sh.values, depth+1))
	}
	return s.fieldsOf(sh, depth)
}

func (s *surveyor) fieldsOf(sh *shape, depth int) *reading {
	items := make([]*reading, len(sh.members))
	for i, m := range sh.members {
		items[i] = s.readingOf(m, depth+1)
		items[i].key = m.key
	}
	return structOf(items)
}
