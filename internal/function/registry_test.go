package function

import (
	"testing"

	"github.com/spillway-db/spillway/internal/types"
)

func TestEveryRowIsComplete(t *testing.T) {
	for _, def := range All() {
		if def.Help == "" || len(def.Overloads) == 0 {
			t.Errorf("%s lacks help or overloads", def.Name)
		}
		for _, o := range def.Overloads {
			if s := parseSignature(o.Signature); s.required > len(s.params) || o.finish == nil {
				t.Errorf("%s(%s) is malformed", def.Name, o.Signature)
			}
		}
	}
}

func TestNamesIgnoreCaseAndUnderscores(t *testing.T) {
	for _, name := range []string{"bit_count", "BITCOUNT", "bitCount"} {
		if b, err := Bind(Env{}, name, []Arg{{Type: types.Long}}); err != nil || b.Name != "bit_count" {
			t.Errorf("Bind(%s) = %v, %v", name, b, err)
		}
	}
}

func TestDivisionByConstantIsExact(t *testing.T) {
	for _, divisor := range []int64{2, 3, 7, 10, 1 << 20, 1<<31 - 1, 1<<40 + 1} {
		for _, x := range []int64{0, 1, divisor - 1, divisor, 1<<23 - 1, 1<<33 - 1, 1<<61 - 1, 1<<63 - 1, -5} {
			r := []int64{0}
			if divideByConstant(r, []int64{x}, uint64(divisor), false) && r[0] != x/divisor {
				t.Errorf("%d / %d = %d", x, divisor, r[0])
			}
		}
	}
}
