package aggregate

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Bounds of sumPrecision's parameters.
const (
	maxBigDigits = 2000
	keepScale    = math.MinInt
)

// meanDigits is how many more decimal places a mean may have than its values.
const meanDigits = 20

func bindSumPrecision(c *call) (*Bound, error) {
	if c.args[0].Type.Kind != types.KindString {
		c.number(0)
	}
	f := bigSum{
		precision: c.integer(1, "precision", 0, maxBigDigits, 0),
		scale:     c.integer(2, "scale", -maxBigDigits, maxBigDigits, keepScale),
	}
	return folded(f, types.BigDecimal, types.BigDecimal), nil
}

// bigSum adds or averages BIG_DECIMALs. It rounds to precision digits unless
// that is zero, and then to scale places unless that is keepScale.
type bigSum struct {
	mean             bool
	precision, scale int
}

// bigHead starts a bigSum's state. The total's magnitude follows, in a cell.
type bigHead struct {
	count           int64
	scale, negative int32
}

var bigMagnitude = newCell(types.Bytes, int(unsafe.Sizeof(bigHead{})))

// bigNumber is digits / 10^scale.
type bigNumber struct {
	digits big.Int
	scale  int
	buffer []byte
}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (x *bigNumber) parse(text []byte) error {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	x.buffer, x.scale = append(append(x.buffer[:0], whole...), fraction...), len(fraction)
	if _, ok := x.digits.SetString(string(x.buffer), 10); !ok {
		return fault.New(fault.Runtime, "%q is not a BIG_DECIMAL", text)
	}
	return nil
}

func (x *bigNumber) load(g rows.Ref, offset int) {
	head := rows.At[bigHead](g, offset)
	x.scale = int(head.scale)
	if x.digits.SetInt64(0); head.count > 0 {
		x.digits.SetBytes(bigMagnitude.get(g, offset))
	}
	if head.negative != 0 {
		x.digits.Neg(&x.digits)
	}
}

// accumulate adds term, which stands for count rows, to a state. It uses x as room.
func (x *bigNumber) accumulate(g rows.Ref, offset int, term *bigNumber, count int64, arena *memory.Arena) {
	x.load(g, offset)
	x.rescale(max(x.scale, term.scale))
	term.rescale(x.scale)
	x.digits.Add(&x.digits, &term.digits)
	size := (x.digits.BitLen() + 7) / 8
	x.buffer = x.digits.FillBytes(slices.Grow(x.buffer[:0], size)[:size])
	bigMagnitude.set(g, offset, x.buffer, arena)
	head := rows.At[bigHead](g, offset)
	*head = bigHead{head.count + count, int32(x.scale), int32(min(x.digits.Sign(), 0))}
}

func (x *bigNumber) rescale(scale int) {
	if scale > x.scale {
		x.digits.Mul(&x.digits, bigPow10(scale-x.scale))
	} else if scale < x.scale {
		x.divide(bigPow10(x.scale - scale))
	}
	x.scale = scale
}

// divide divides the digits by a positive number, rounding half to even.
func (x *bigNumber) divide(by *big.Int) {
	var rest big.Int
	sign := x.digits.Sign()
	x.digits.QuoRem(&x.digits, by, &rest)
	if order := rest.Lsh(&rest, 1).CmpAbs(by); order > 0 || order == 0 && x.digits.Bit(0) == 1 {
		x.digits.Add(&x.digits, big.NewInt(int64(sign)))
	}
}

// text writes x in plain notation, without the final zeros past minScale places.
func (x *bigNumber) text(minScale int) string {
	x.rescale(max(x.scale, 0))
	digits, negative := strings.CutPrefix(x.digits.String(), "-")
	digits = strings.Repeat("0", max(x.scale+1-len(digits), 0)) + digits
	text, fraction := digits[:len(digits)-x.scale], digits[len(digits)-x.scale:]
	for len(fraction) > minScale && strings.HasSuffix(fraction, "0") {
		fraction = fraction[:len(fraction)-1]
	}
	if fraction != "" {
		text += "." + fraction
	}
	if negative {
		return "-" + text
	}
	return text
}

func (bigSum) State() []types.Type {
	return append([]types.Type{types.Long, types.Int, types.Int}, bigMagnitude.state()...)
}

func (bigSum) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	var total, term bigNumber
	for i, g := range groups {
		if args[0].IsNull(i) {
			continue
		}
		if err := term.parse(args[0].Raw(i)); err != nil {
			return err
		}
		total.accumulate(g, offset, &term, 1, arena)
	}
	return nil
}

func (bigSum) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	var total, term bigNumber
	for i, g := range groups {
		if count := rows.At[bigHead](from[i], offset).count; count > 0 {
			term.load(from[i], offset)
			total.accumulate(g, offset, &term, count, arena)
		}
	}
	return nil
}

func (f bigSum) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	var total bigNumber
	for i, g := range groups {
		count := rows.At[bigHead](g, offset).count
		if count == 0 {
			out.SetNull(i)
			continue
		}
		total.load(g, offset)
		if f.precision > 0 {
			extra := len(strings.TrimPrefix(total.digits.String(), "-")) - f.precision
			total.rescale(total.scale - max(extra, 0))
		}
		if f.scale != keepScale {
			total.rescale(f.scale)
		}
		scale := total.scale
		if f.mean {
			total.rescale(scale + meanDigits)
			total.divide(big.NewInt(count))
		}
		out.SetRaw(i, []byte(total.text(scale)))
	}
	return nil
}
