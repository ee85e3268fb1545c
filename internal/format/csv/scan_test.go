package csv

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/format/source/sourcetest"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func randomText(rng *rand.Rand, alphabet string, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return b
}

func TestMarkMatchesPortable(t *testing.T) {
	data := randomText(rand.New(rand.NewPCG(1, 1)), ",\"\r\n\x00\xac\x8a-a", 50*wordBytes)
	var got, portable, want [50]marks
	for i, c := range data {
		m, bit := &want[i/wordBytes], uint64(1)<<(i%wordBytes)
		switch c {
		case ',':
			m.delim |= bit
		case '"':
			m.quote |= bit
		case '\r', '\n':
			m.newline |= bit
		}
	}
	mark(got[:], data, ',', '"')
	markPortable(portable[:], data, ',', '"')
	if got != want || portable != want {
		t.Errorf("mark is right: %v; markPortable is right: %v", got == want, portable == want)
	}
}

// Records full of what misleads a guess at their boundaries come back in order, across many blocks.
func TestRandomRecordsRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, escape := range []string{`"`, `\`} {
		text, want := []byte("a,b,c\n"), []string(nil)
		for range 6000 {
			var row []string
			for _, end := range []string{",", ",", []string{"\n", "\r\n", "\r"}[rng.IntN(3)]} {
				size := 1 + rng.IntN(30)
				if rng.IntN(3000) == 0 {
					size = 5 * minBlock
				}
				value := "x" + string(randomText(rng, `ab" \`, size))
				written := value
				if rng.IntN(2) == 0 {
					value = string(randomText(rng, "ab,\"\n\r \\", size))
					written = `"` + strings.NewReplacer(`"`, escape+`"`, escape, escape+escape).Replace(value) + `"`
				}
				text, row = append(append(text, written...), end...), append(row, value)
			}
			want = append(want, strings.Join(row, "|"))
		}
		table, err := openTexts(t, opts{"escape": escape}, string(text))
		if err != nil {
			t.Fatal(err)
		}
		gov, mem := sourcetest.Account(t, 4<<20)
		if got, err := sourcetest.Rows(table, mem); !slices.Equal(got, want) || err != nil {
			t.Errorf("escape %s: got %d rows that differ from the %d written, %v", escape, len(got), len(want), err)
		}
		if gov.Used() != 0 {
			t.Errorf("%d bytes are still held", gov.Used())
		}
	}
}

func TestOnlySelectedRowsAreConverted(t *testing.T) {
	table, err := openTexts(t, opts{"types": []string{"LONG"}, "header": true}, "a\n1\nbad\n\n4\n")
	if err != nil {
		t.Fatal(err)
	}
	scan, _ := table.Scan(sourcetest.AllFields(table), nil)
	r, _ := scan.NewReader(nil, 1<<20)
	_, _, claimErr := r.Claim()
	rows, advanceErr := r.Advance()
	v, err := r.Column(0, []uint32{2, 3})
	if err = errors.Join(claimErr, advanceErr, err, r.Close(), scan.Close()); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(rows, v.Len(), v.Value(0), v.Value(1)); got != "4 2 NULL 4" {
		t.Errorf("got %s", got)
	}
}

func TestRecordBeyondMemoryIsRefused(t *testing.T) {
	table, err := openTexts(t, nil, "a\n"+strings.Repeat("x", 2<<20))
	if err != nil {
		t.Fatal(err)
	}
	_, mem := sourcetest.Account(t, 1<<20)
	if _, err := sourcetest.Rows(table, mem); !errors.Is(err, memory.ErrRefused) {
		t.Errorf("got %v", err)
	}
}

// Whatever the fast loops take, the general parser takes too, with the same result.
func TestPlainReadersAgreeWithParse(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	const stamp = "2024-02-29 23:59:07.1234567"
	for _, c := range []column{
		{Field: types.Field{Type: types.Long}, guess: fitLong}, {Field: types.Field{Type: types.Int}},
		{Field: types.Field{Type: types.Double}, guess: fitPoint, point: '.'}, {Field: types.Field{Type: types.Double}, guess: fitComma, point: ','},
		{Field: types.Field{Type: types.Decimal(9, 3)}, point: '.'},
		{Field: types.Field{Type: types.Date}, guess: fitEitherOrder, orders: fitEitherOrder},
		{Field: types.Field{Type: types.Timestamp}, guess: fitEitherOrder, orders: fitEitherOrder},
	} {
		v, want, taken := vector.New(c.Type, nil), make([]byte, c.Type.Width()), 0
		v.Reset(1)
		for range 50_000 {
			text := randomText(rng, "0123456789", 1+rng.IntN(20))
			if c.orders != 0 {
				text = []byte(stamp[:10+rng.IntN(2)*(9+rng.IntN(9))])
			}
			for range rng.IntN(3) {
				text[rng.IntN(len(text))] = randomText(rng, "0139..,,--:/ Z\xb5", 1)[0]
			}
			data := slices.Concat(text, bytes.Repeat([]byte("7"), source.Slack))
			if c.readPlain(v, 0, data, []span{{0, int32(len(text))}}) == 0 {
				continue
			}
			if taken++; !c.parse(&options{}, text, want) || !bytes.Equal(v.Raw(0), want) {
				t.Fatalf("%s %q: the fast loop gave %s, parse %s", c.Type, text, v.Value(0), types.Value{Type: c.Type, Raw: want})
			}
		}
		if taken < 1000 {
			t.Errorf("%s: the fast loop took only %d values", c.Type, taken)
		}
	}
}

// splitSlowly finds the separators outside quotes, a byte at a time.
func splitSlowly(d dialect, data []byte) (separators []int) {
	inside, mayOpen, justClosed := false, true, false
	for i := 0; i < len(data); i++ {
		c, closed := data[i], justClosed
		switch justClosed = false; {
		case inside && c == d.quote:
			inside, justClosed = false, true
		case inside:
			if c == d.escape {
				i++
			}
		case c == d.delim || isNewline(c):
			separators, mayOpen = append(separators, i), true
		default:
			inside, mayOpen = c == d.quote && (mayOpen || closed), mayOpen && c == ' '
		}
	}
	return separators
}

func checkLexer(t *testing.T, data []byte) {
	t.Helper()
	for _, d := range []dialect{{',', '"', '"'}, {',', '"', '\\'}, {' ', '"', '"'}} {
		var l lexer
		var got []int
		l.start(d, data)
		for base, words := l.next(); len(words) > 0; base, words = l.next() {
			for i := range len(words) * wordBytes {
				if m := words[i/wordBytes]; (m.delim|m.newline)>>(i%wordBytes)&1 != 0 {
					got = append(got, base+i)
				}
			}
		}
		if want := splitSlowly(d, data); !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", d, data, got, want)
		}
	}
}

func TestLexerMatchesByteLoop(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 3000 {
		checkLexer(t, randomText(rng, "a,\"\"\n \\", rng.IntN(300)))
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,\"x\"\"\ny\"\n", "Title\n\na;b\r\n1,5;31.01.2024 10:00\r\n", "sep=|\n'a'|b\n-0.5|Jan 5 2024\n",
		"a\tb\n\"x\\\"\t10:30 PM\n", wide("\uFEFFa,b\n1,true", false), gzipped("a\n2024-01-01T00:00:00Z"), zstded("a\n1"),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkLexer(t, data)
		table, err := openTexts(t, nil, string(data))
		if err == nil {
			_, err = sourcetest.Rows(table, nil)
		}
		if _, coded := errors.AsType[*fault.Error](err); err != nil && (!coded || !strings.Contains(err.Error(), "f0.csv")) {
			t.Errorf("the error lacks a code or the file's name: %v", err)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	rng, text := rand.New(rand.NewPCG(5, 5)), []byte("key,count,price,day,flag,note\n")
	for i := range 500_000 {
		text = fmt.Appendf(text, "%d,%d,%.2f,1995-%02d-%02d,R,\"%s\"\n",
			i, rng.IntN(50), rng.Float64()*1e5, 1+rng.IntN(12), 1+rng.IntN(28), randomText(rng, "abcdefg ,", 10+rng.IntN(30)))
	}
	table, err := openTexts(b, nil, string(text))
	if err != nil {
		b.Fatal(err)
	}
	spec := sourcetest.AllFields(table)
	spec.BatchRows = vector.MaxRows
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		scan, _ := table.Scan(spec, nil)
		r, _ := scan.NewReader(nil, 8<<20)
		for _, ok, _ := r.Claim(); ok; _, ok, _ = r.Claim() {
			for rows, _ := r.Advance(); rows > 0; rows, _ = r.Advance() {
				for column := range spec.Fields {
					if _, err := r.Column(column, nil); err != nil {
						b.Fatal(err)
					}
				}
			}
		}
	}
}
