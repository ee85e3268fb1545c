// Package geo reads and writes shapes in the bytes that Pinot keeps them in.
//
// The first byte is the kind, with its top bit set for a geography: longitudes and
// latitudes on a sphere. Numbers follow, big-endian. A point is two doubles, and many
// points are their count and then each whole. Lines and polygons are counts of parts
// and of points, each part's first point, and the points. A clockwise ring starts a
// polygon, and the others are its holes. Collections are not supported.
package geo

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"
	"github.com/twpayne/go-geom/xy"
)

// Kinds names the kinds by their numbers.
var Kinds = []string{"Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"}

const (
	point byte = iota
	multiPoint
	line
	multiLine
	polygon
	multiPolygon

	// Spherical is the bit of the first byte that marks a geography.
	Spherical byte = 0x80

	pointBytes = 17
	maxBytes   = 1 << 20 // Of a shape, and of its text.
)

var (
	big         = binary.BigEndian
	errNotShape = errors.New("the bytes are not a point, line or polygon of at most 1 MiB")
)

// Shape is a geometry or a geography.
type Shape struct {
	Kind      byte
	Spherical bool
	flat      []float64 // x and y in turn. An empty point has none.
	ends      []int     // Of each line or ring, in flat.
}

// AppendPoint appends a point.
func AppendPoint(dst []byte, x, y float64, spherical bool) []byte {
	return appendFloats(append(dst, header(point, spherical)), x, y)
}

func header(kind byte, spherical bool) byte {
	if spherical {
		return kind | Spherical
	}
	return kind
}

func appendFloats(dst []byte, values ...float64) []byte {
	for _, value := range values {
		dst = big.AppendUint64(dst, math.Float64bits(value))
	}
	return dst
}

// Append appends s.
func (s *Shape) Append(dst []byte) []byte {
	switch dst = append(dst, header(s.Kind, s.Spherical)); {
	case s.Kind == point && s.Empty():
		return appendFloats(dst, math.NaN(), math.NaN())
	case s.Kind == multiPoint:
		dst = big.AppendUint32(dst, uint32(len(s.flat)/2))
		for at := range slices.Chunk(s.flat, 2) {
			dst = AppendPoint(dst, at[0], at[1], s.Spherical)
		}
		return dst
	case s.Kind != point:
		dst = big.AppendUint32(big.AppendUint32(dst, uint32(len(s.ends))), uint32(len(s.flat)/2))
		start := 0
		for _, end := range s.ends {
			dst, start = big.AppendUint32(dst, uint32(start/2)), end
		}
	}
	return appendFloats(dst, s.flat...)
}

// Read makes s the shape in b, reusing its memory.
func (s *Shape) Read(b []byte) error {
	if len(b) < 5 || len(b) > maxBytes || b[0]&^Spherical > multiPolygon {
		return errNotShape
	}
	s.Kind, s.Spherical, s.flat, s.ends = b[0]&^Spherical, b[0]&Spherical != 0, s.flat[:0], s.ends[:0]
	count, points := int64(big.Uint32(b[1:])), b[5:]
	switch s.Kind {
	case point:
		count, points = 1, b
	case multiPoint:
	default:
		return s.readParts(count, b[5:])
	}
	if int64(len(points)) != count*pointBytes {
		return errNotShape
	}
	for at := 0; at < len(points); at += pointBytes {
		if x, y := floatAt(points[at+1:]), floatAt(points[at+9:]); !math.IsNaN(x) && !math.IsNaN(y) {
			s.flat = append(s.flat, x, y)
		}
	}
	return s.check()
}

func floatAt(b []byte) float64 { return math.Float64frombits(big.Uint64(b)) }

func (s *Shape) readParts(parts int64, b []byte) error {
	if len(b) < 4 || int64(len(b)) != 4+4*parts+16*int64(big.Uint32(b)) || parts == 0 && len(b) > 4 || s.Kind == line && parts > 1 {
		return errNotShape
	}
	for at := 4 + 4*int(parts); at < len(b); at += 8 {
		s.flat = append(s.flat, floatAt(b[at:]))
	}
	for part := 1; part < int(parts); part++ {
		s.ends = append(s.ends, 2*int(min(big.Uint32(b[4+4*part:]), maxBytes)))
	}
	if parts > 0 {
		s.ends = append(s.ends, len(s.flat))
	}
	return s.check()
}

func (s *Shape) check() error {
	if slices.ContainsFunc(s.flat, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) }) {
		return errors.New("a coordinate is not finite")
	}
	start, least := 0, 2*2
	if s.Kind >= polygon {
		least = 2 * 4
	}
	for _, end := range s.ends {
		if end-start < least || end > len(s.flat) {
			return errors.New("a line needs two points, and a ring four")
		}
		start = end
	}
	return nil
}

// Empty reports whether s has no point.
func (s *Shape) Empty() bool { return len(s.flat) == 0 }

// Parse reads well-known text in two dimensions.
func Parse(text string, spherical bool) (*Shape, error) {
	if len(text) > maxBytes || strings.Contains(strings.ToUpper(text), "COLLECTION") {
		return nil, errors.New("it must be a point, line or polygon, or many of one kind, in at most 1 MiB")
	}
	g, err := wkt.Unmarshal(text)
	if err != nil {
		return nil, errors.New("it is not well-known text, such as POINT (1 2)")
	} else if g.Layout() != geom.XY {
		return nil, errors.New("a point must have two coordinates")
	}
	s := &Shape{Spherical: spherical, flat: g.FlatCoords()}
	polygons := g.Endss()
	switch g.(type) {
	case *geom.MultiPoint:
		s.Kind = multiPoint
	case *geom.LineString:
		s.Kind, s.ends = line, []int{len(s.flat)}
	case *geom.MultiLineString:
		s.Kind, s.ends = multiLine, g.Ends()
	case *geom.Polygon:
		s.Kind, polygons = polygon, [][]int{g.Ends()}
	case *geom.MultiPolygon:
		s.Kind = multiPolygon
	}
	start := 0
	for _, rings := range polygons {
		for i, end := range rings {
			if ring := s.flat[start:end]; clockwise(ring) != (i == 0) {
				reverse(ring)
			}
			s.ends, start = append(s.ends, end), end
		}
	}
	s.ends = slices.DeleteFunc(slices.Compact(s.ends), func(end int) bool { return end == 0 }) // Empty parts.
	return s, s.check()
}

func clockwise(ring []float64) bool { return xy.SignedArea(geom.XY, ring) > 0 }

func reverse(ring []float64) {
	slices.Reverse(ring)
	for at := range slices.Chunk(ring, 2) {
		at[0], at[1] = at[1], at[0]
	}
}

// parts calls visit with each line or ring, and whether it starts a polygon.
func (s *Shape) parts(visit func(flat []float64, end int, shell bool)) {
	start := 0
	for i, end := range s.ends {
		visit(s.flat[start:end], end, i == 0 || s.Kind == multiPolygon && clockwise(s.flat[start:end]))
		start = end
	}
}

// Geom returns s for the library's encoders. It shares s's memory.
func (s *Shape) Geom() geom.T {
	switch s.Kind {
	case point:
		return geom.NewPointFlat(geom.XY, s.flat)
	case multiPoint:
		return geom.NewMultiPointFlat(geom.XY, s.flat)
	case line:
		return geom.NewLineStringFlat(geom.XY, s.flat)
	case multiLine:
		return geom.NewMultiLineStringFlat(geom.XY, s.flat, s.ends)
	case polygon:
		return geom.NewPolygonFlat(geom.XY, s.flat, s.ends)
	}
	var polygons [][]int
	s.parts(func(_ []float64, end int, shell bool) {
		if shell {
			polygons = append(polygons, nil)
		}
		polygons[len(polygons)-1] = append(polygons[len(polygons)-1], end)
	})
	return geom.NewMultiPolygonFlat(geom.XY, s.flat, polygons)
}
