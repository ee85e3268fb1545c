package function

import (
	"github.com/spillway-db/spillway/internal/aggregate/sketch"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Sketches", thetaFunctions)

func thetaFunctions() []Def {
	combine := func(signature string, op sketch.SetOp) []Overload {
		return []Overload{onNew(signature, byRow(combineSketches(op))).failing()}
	}
	return []Def{
		{Name: "getThetaSketchEstimate", Help: "The number of different values in a sketch from distinctCountRawThetaSketch.",
			Overloads: []Overload{on("BYTES -> LONG", try1(func(raw []byte) (int64, error) {
				sample, err := sketch.ParseSample(raw)
				return sample.Count(), err
			})).failing()}},
		{Name: "thetaSketchUnion", Help: "The theta sketch of the values that are in any of the sketches.",
			Overloads: combine("BYTES, BYTES... -> BYTES", sketch.Union)},
		{Name: "thetaSketchIntersect", Help: "The theta sketch of the values that are in all of the sketches.",
			Overloads: combine("BYTES, BYTES... -> BYTES", sketch.Intersect)},
		{Name: "thetaSketchDiff", Help: "The theta sketch of the values that are in the first sketch and not in the second.",
			Overloads: combine("BYTES, BYTES -> BYTES", sketch.Difference)},
	}
}

func combineSketches(op sketch.SetOp) rowFunc {
	return func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
		var result sketch.Sample
		for n, arg := range args {
			sample, err := sketch.ParseSample(arg.Raw(i))
			if err != nil {
				return nil, err
			}
			if n > 0 {
				sample = result.Combine(op, sample)
			}
			result = sample
		}
		return result.Append(dst), nil
	}
}
