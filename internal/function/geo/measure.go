package geo

import (
	"errors"
	"math"
	"slices"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/xy"
	"github.com/twpayne/go-geom/xy/location"
)

// earthRadius is Pinot's, in metres.
const earthRadius = 6_371_010

var errMixed = errors.New("both shapes must be geometries, or both geographies")

// Coordinates returns those of a point that is not empty.
func (s *Shape) Coordinates() (x, y float64, _ error) {
	if s.Kind != point {
		return 0, 0, errors.New("the shape must be a point")
	}
	return s.flat[0], s.flat[1], nil
}

// Area returns that of a geometry.
func (s *Shape) Area() (area float64, _ error) {
	if s.Spherical {
		return 0, errors.New("the area of a geography is not supported")
	}
	if s.Kind >= polygon {
		s.parts(func(ring []float64, _ int, shell bool) {
			if part := math.Abs(xy.SignedArea(geom.XY, ring)); shell {
				area += part
			} else {
				area -= part
			}
		})
	}
	return area, nil
}

// Contains reports whether a point lies inside a polygon and not on its edge. Edges are straight in the plane, for geographies too.
func (s *Shape) Contains(inner *Shape) (bool, error) {
	switch {
	case s.Spherical != inner.Spherical:
		return false, errMixed
	case s.Kind < polygon || inner.Kind != point:
		return false, errors.New("only whether a polygon holds a point can be told")
	case inner.Empty():
		return false, nil
	}
	inside, onEdge := false, false
	s.parts(func(ring []float64, _ int, _ bool) { // Rings nest, so each that holds the point turns the answer.
		at := xy.LocatePointInRing(geom.XY, inner.flat, ring)
		inside, onEdge = inside != (at == location.Interior), onEdge || at == location.Boundary
	})
	return inside && !onEdge, nil
}

// Distance returns that between two shapes that are not empty: in the plane from a point to any shape, or in metres between two points on the Earth.
func Distance(a, b *Shape) (float64, error) {
	if b.Kind != point {
		a, b = b, a
	}
	switch {
	case a.Spherical != b.Spherical:
		return 0, errMixed
	case b.Kind != point || a.Spherical && a.Kind != point:
		return 0, errors.New("one geometry must be a point, and of geographies both")
	case a.Spherical:
		return greatCircle(a.flat, b.flat)
	}
	if a.Kind >= polygon {
		if inside, _ := a.Contains(b); inside {
			return 0, nil
		}
	}
	least := math.Inf(1)
	a.parts(func(part []float64, _ int, _ bool) {
		least = min(least, xy.DistanceFromPointToLineString(geom.XY, b.flat, part))
	})
	if a.Kind <= multiPoint {
		for at := range slices.Chunk(a.flat, 2) {
			least = min(least, math.Hypot(at[0]-b.flat[0], at[1]-b.flat[1]))
		}
	}
	return least, nil
}

func greatCircle(a, b []float64) (float64, error) {
	if max(math.Abs(a[0]), math.Abs(b[0])) > 180 || max(math.Abs(a[1]), math.Abs(b[1])) > 90 {
		return 0, errors.New("a longitude must be from -180 to 180, and a latitude from -90 to 90")
	}
	const radians = math.Pi / 180
	sinA, cosA := math.Sincos(a[1] * radians)
	sinB, cosB := math.Sincos(b[1] * radians)
	sinApart, cosApart := math.Sincos((a[0] - b[0]) * radians)
	return earthRadius * math.Atan2(math.Hypot(cosB*sinApart, cosA*sinB-sinA*cosB*cosApart), sinA*sinB+cosA*cosB*cosApart), nil
}
