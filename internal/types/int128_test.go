package types

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func bigOf(a Int128) *big.Int {
	x := big.NewInt(a.Hi)
	return x.Add(x.Lsh(x, 64), new(big.Int).SetUint64(a.Lo))
}

// randomInt128 favours the edges: every length, and runs of ones and zeros.
func randomInt128(rng *rand.Rand) Int128 {
	words := [...]uint64{0, 1, math.MaxUint64, math.MaxUint64 >> rng.IntN(64), 1 << rng.IntN(64), rng.Uint64(), rng.Uint64() >> rng.IntN(64)}
	a := Int128{words[rng.IntN(len(words))], int64(words[rng.IntN(len(words))]>>1) * rng.Int64N(2)}
	if rng.IntN(2) == 0 {
		return a.Neg()
	}
	return a
}

func TestInt128MatchesBig(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		a, b := randomInt128(rng), randomInt128(rng)
		x, y := bigOf(a), bigOf(b)
		check := func(op string, got Int128, want *big.Int) {
			if want.BitLen() < 128 && bigOf(got).Cmp(want) != 0 {
				t.Fatalf("%v %s %v = %v, want %v", x, op, y, bigOf(got), want)
			}
		}
		check("+", a.Add(b), new(big.Int).Add(x, y))
		check("-", a.Sub(b), new(big.Int).Sub(x, y))
		check("abs", a.Abs(), new(big.Int).Abs(x))
		check("*64", Mul64(a.Hi, int64(b.Lo)), new(big.Int).Mul(big.NewInt(a.Hi), big.NewInt(int64(b.Lo))))
		product, fits := a.Mul(b)
		want := new(big.Int).Mul(x, y)
		if check("*", product, want); fits != (want.BitLen() < 128) {
			t.Fatalf("%v * %v: fits is %v", x, y, fits)
		}
		if y.Sign() != 0 {
			quo, rem := a.QuoRem(b)
			check("/", quo, new(big.Int).Quo(x, y))
			check("%", rem, new(big.Int).Rem(x, y))
		}
		nearest, _ := new(big.Float).SetInt(x).Float64()
		digits := len(new(big.Int).Abs(x).String())
		if _, narrow := a.Int64(); a.Cmp(b) != x.Cmp(y) || a.Less(b) != (x.Cmp(y) < 0) || narrow != x.IsInt64() ||
			a.Float64() != nearest || a.FitsPrecision(20) != (digits <= 20) {
			t.Fatalf("%v and %v compare or convert wrongly", x, y)
		}
	}
}

func TestDecimalTextMatchesBig(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		a, scale := randomInt128(rng), rng.IntN(MaxPrecision+1)
		want := new(big.Rat).SetFrac(bigOf(a), bigOf(Pow10[scale])).FloatString(scale)
		back, exact, ok := ParseDecimalExact([]byte(want), MaxPrecision, scale)
		if got := string(AppendDecimal(nil, a, scale)); got != want || ok != a.FitsPrecision(MaxPrecision) || ok && (back != a || !exact) {
			t.Fatalf("%s is written %s and read back as %v, %v", want, got, bigOf(back), ok)
		}
	}
}
