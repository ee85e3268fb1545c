package function

import (
	"errors"
	"slices"

	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/spillway-db/spillway/internal/function/geo"
	"github.com/spillway-db/spillway/internal/types"
)

var _ = register("Shapes", geoFunctions)

func geoFunctions() []Def {
	def := func(name, help string, overloads ...Overload) Def {
		return Def{Name: name, Dialect: Pinot, Help: help, Overloads: overloads}
	}
	point := func(w *sink, r row) error {
		spherical := r.has(2) && slices.Max(r.raw(2)) != 0
		return w.writeScratch(geo.AppendPoint(w.scratch[:0], types.Load[float64](r.raw(0)), types.Load[float64](r.raw(1)), spherical))
	}
	return []Def{
		def("ST_Point", "The point at x and y, or longitude and latitude; a geography if the last is true or 1.",
			perRow("DOUBLE, DOUBLE, BOOLEAN? -> BYTES", point), perRow("DOUBLE, DOUBLE, LONG -> BYTES", point)),
		def("ST_GeomFromText", "The geometry of well-known text, such as 'POLYGON ((0 0, 0 1, 1 1, 0 0))'. Collections are not supported.", shapeOfText(false)),
		def("ST_GeogFromText", "The geography of well-known text.", shapeOfText(true)),
		def("toSphericalGeography", "A shape as a geography: longitudes and latitudes on the Earth.", shapeAs(true)),
		def("toGeometry", "A shape as a geometry, in the plane.", shapeAs(false)),
		def("ST_AsText", "A shape as well-known text.", onShapes("BYTES -> STRING", func(w *sink, s []geo.Shape) error {
			text, err := wkt.Marshal(s[0].Geom())
			w.writeString(text)
			return err
		})),
		def("ST_AsBinary", "A shape as well-known binary.", onShapes("BYTES -> BYTES", func(w *sink, s []geo.Shape) error {
			b, err := wkb.Marshal(s[0].Geom(), wkb.XDR, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
			w.write(b)
			return err
		})),
		def("ST_GeometryType", "A shape's kind, such as Point.", onShapes("BYTES -> STRING", func(w *sink, s []geo.Shape) error {
			w.writeString(geo.Kinds[s[0].Kind])
			return nil
		})),
		def("ST_X", "A point's x or longitude.", measure("BYTES", func(s []geo.Shape) (float64, error) {
			x, _, err := s[0].Coordinates()
			return x, err
		})),
		def("ST_Y", "A point's y or latitude.", measure("BYTES", func(s []geo.Shape) (float64, error) {
			_, y, err := s[0].Coordinates()
			return y, err
		})),
		def("ST_Distance", "The distance from a point to a geometry, or in metres between two points that are geographies.",
			measure("BYTES, BYTES", func(s []geo.Shape) (float64, error) { return geo.Distance(&s[0], &s[1]) })),
		def("ST_Area", "A geometry's area.", onShapes("BYTES -> DOUBLE", func(w *sink, s []geo.Shape) error {
			area, err := s[0].Area()
			_ = w.double(area)
			return err
		})),
		def("ST_Contains", "1 if a polygon has a point inside it, and otherwise 0.", containment(0, 1)),
		def("ST_Within", "1 if a point is inside a polygon, and otherwise 0.", containment(1, 0)),
	}
}

func shapeOfText(spherical bool) Overload {
	return perRow("STRING -> BYTES", func(w *sink, r row) error {
		s, err := geo.Parse(asString(r.raw(0)), spherical)
		if err != nil {
			return badValue("%s is no shape: %v", quoted(r.raw(0)), err)
		}
		return w.writeScratch(s.Append(w.scratch[:0]))
	}).failing()
}

// onShapes declares an overload whose arguments are all shapes.
func onShapes(signature string, f func(w *sink, shapes []geo.Shape) error) Overload {
	return onNew(signature, func() Kernel {
		shapes := make([]geo.Shape, 2)
		return sinkKernel(func(w *sink, r row) (err error) {
			for i := 0; r.has(i) && err == nil; i++ {
				err = shapes[i].Read(r.raw(i))
			}
			if err == nil {
				err = f(w, shapes[:len(r.args)])
			}
			if err == nil || errors.Is(err, errNull) {
				return err
			}
			return badValue("%v", err)
		})
	}).failing()
}

func shapeAs(spherical bool) Overload {
	return onShapes("BYTES -> BYTES", func(w *sink, s []geo.Shape) error {
		s[0].Spherical = spherical
		return w.writeScratch(s[0].Append(w.scratch[:0]))
	})
}

// measure declares a number that is NULL for an empty shape.
func measure(parameters string, f func([]geo.Shape) (float64, error)) Overload {
	return onShapes(parameters+" -> DOUBLE", func(w *sink, s []geo.Shape) error {
		if s[0].Empty() || s[len(s)-1].Empty() {
			return errNull
		}
		value, err := f(s)
		_ = w.double(value)
		return err
	})
}

func containment(outer, inner int) Overload {
	return onShapes("BYTES, BYTES -> INT", func(w *sink, s []geo.Shape) error {
		inside, err := s[outer].Contains(&s[inner])
		_ = w.int(int32(bit(inside)))
		return err
	})
}
