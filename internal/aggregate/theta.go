package aggregate

import (
	"cmp"
	"strconv"
	"strings"
	"unsafe"

	"github.com/spillway-db/spillway/internal/aggregate/sketch"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var thetaSignatures = []string{"x", "x, options", "x, options, condition..., expression"}

var thetaDefs = []Def{
	{Name: "distinctCountThetaSketch", Signatures: thetaSignatures, MultiValue: true, bind: bindTheta(types.Long),
		Help: "The number of different values: exact up to 'nominalEntries=4096', then from a theta sketch. BYTES are raw sketches to unite. " +
			"The expression combines the sets $1, $2... that the conditions pick, with SET_UNION, SET_INTERSECT and SET_DIFF."},
	{Name: "distinctCountRawThetaSketch", Signatures: thetaSignatures, bind: bindTheta(types.Bytes),
		Help: "The sketch of distinctCountThetaSketch as BYTES, for getThetaSketchEstimate and thetaSketchUnion, Intersect and Diff."},
}

// Limits of a theta sketch's set expression.
const (
	maxThetaConditions = 32
	maxThetaExpression = 4096 // Bytes, which also bounds its depth.
)

// thetaCount keeps a sketch of all rows, and then one for each condition.
type thetaCount struct {
	theta      sketch.Theta
	conditions int
	result     setExpression
}

// setExpression is an operation on its operands, or if it has none, a sketch's number.
type setExpression struct {
	op       sketch.SetOp
	operands []setExpression
	sketch   int
}

func bindTheta(result types.Type) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		// The last two options only trade Pinot's accuracy and memory for speed.
		options := c.options(1, "nominalEntries", "samplingProbability", "accumulatorThreshold")
		entries := c.parseInteger(cmp.Or(options["nominalentries"], "4096"), "nominalEntries", 1, sketch.MaxEntries)
		f := &thetaCount{theta: sketch.Theta{Entries: max(entries, sketch.MinEntries)}, conditions: max(len(c.args)-3, 0)}
		b := &Bound{Args: []types.Type{c.args[0].Type}, Inputs: []int{0}, Result: result, Folder: f}
		if f.conditions == 0 {
			return b, nil
		}
		for i := 2; i < len(c.args)-1; i++ {
			b.Args, b.Inputs = append(b.Args, c.boolean(i)), append(b.Inputs, i)
		}
		text := c.text(len(c.args)-1, "set expression", "")
		if f.conditions > maxThetaConditions || len(text) > maxThetaExpression {
			return nil, c.invalid("takes at most %d conditions and a set expression of %d bytes", maxThetaConditions, maxThetaExpression)
		}
		rest, ok := f.result.parse(strings.ToUpper(strings.Join(strings.Fields(text), "")), f.conditions)
		if !ok || rest != "" {
			return nil, c.invalid("needs SET_UNION, SET_INTERSECT or SET_DIFF of $0 to $%d as its set expression, not %q", f.conditions, text)
		}
		return b, nil
	}
}

func (e *setExpression) parse(text string, conditions int) (rest string, ok bool) {
	if number, found := strings.CutPrefix(text, "$"); found {
		rest = strings.TrimLeft(number, "0123456789")
		n, err := strconv.Atoi(number[:len(number)-len(rest)])
		e.sketch = n
		return rest, err == nil && n <= conditions
	}
	name, rest, _ := strings.Cut(text, "(")
	e.op, ok = map[string]sketch.SetOp{"SET_UNION": sketch.Union, "SET_INTERSECT": sketch.Intersect, "SET_DIFF": sketch.Difference}[name]
	for more := true; ok && more; rest, more = strings.CutPrefix(rest, ",") {
		var operand setExpression
		rest, ok = operand.parse(rest, conditions)
		e.operands = append(e.operands, operand)
	}
	rest, closed := strings.CutPrefix(rest, ")")
	return rest, ok && closed
}

const viewBytes = int(unsafe.Sizeof(vector.View{}))

func (f *thetaCount) State() []types.Type { return fields(types.Bytes, 1+f.conditions) }

func (f *thetaCount) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	if args[0].Type().Kind == types.KindBytes {
		return f.unite(groups, offset, args, arena)
	}
	var buffer [hashChunk]uint64
	valid := args[0].Validity()
	for from := 0; from < len(groups); from += hashChunk {
		hashes := buffer[:min(hashChunk, len(groups)-from)]
		hashRows(hashes, args[0], from)
		for n, condition := range args {
			for i, hash := range hashes {
				if !isNull(valid, from+i) && (n == 0 || condition.Data()[from+i] != 0) {
					s := sketchAt(groups[from+i], offset+n*viewBytes)
					*s = vector.Borrow(f.theta.Add(s.Bytes(), hash, arena))
				}
			}
		}
	}
	return nil
}

// unite is Update for values that are raw sketches.
func (f *thetaCount) unite(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	for i, g := range groups {
		sample, err := sketch.ParseSample(args[0].Raw(i)) // A NULL has no bytes, and so is empty.
		if err != nil {
			return err
		}
		for n, condition := range args {
			if n == 0 || condition.Data()[i] != 0 {
				s := sketchAt(g, offset+n*viewBytes)
				*s = vector.Borrow(f.theta.AddSample(s.Bytes(), sample, arena))
			}
		}
	}
	return nil
}

func (f *thetaCount) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	for n := range 1 + f.conditions {
		mergeSketches(groups, from, offset+n*viewBytes, arena, f.theta.Merge)
	}
	return nil
}

func (f *thetaCount) evaluate(e setExpression, g rows.Ref, offset int) sketch.Sample {
	if len(e.operands) == 0 {
		return f.theta.Sample(stringAt(g, offset+e.sketch*viewBytes))
	}
	sample := f.evaluate(e.operands[0], g, offset)
	for _, operand := range e.operands[1:] {
		sample = sample.Combine(e.op, f.evaluate(operand, g, offset))
	}
	return sample
}

func (f *thetaCount) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	var raw []byte
	for i, g := range groups {
		if sample := f.evaluate(f.result, g, offset); out.HasViews() {
			raw = sample.Append(raw[:0])
			out.SetRaw(i, raw)
		} else {
			vector.Values[int64](out)[i] = sample.Count()
		}
	}
	return nil
}
