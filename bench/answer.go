package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/querygen"
)

// A class says how the text of a column is compared.
type class int

const (
	textClass    class = iota
	exactClass         // Zeros that end a fraction do not count.
	roundedClass       // Within a tolerance.
)

func classOf(duckType string) class {
	switch {
	case duckType == "DOUBLE" || duckType == "FLOAT":
		return roundedClass
	case strings.HasSuffix(duckType, "]"):
		return textClass
	case strings.HasPrefix(duckType, "DECIMAL"), strings.HasSuffix(duckType, "INT"), duckType == "INTEGER",
		duckType == "TIMESTAMP", duckType == "TIME":
		return exactClass
	default:
		return textClass
	}
}

// An answer is a CSV file with a header, in which NULL is an empty field without quotes.
type answer struct {
	path    string
	columns []class
}

// scan passes visit each row, with nil for NULL and without the zeros that do
// not count. The fields last until visit returns.
func (a answer) scan(visit func(number int, fields [][]byte) error) error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 1<<20)
	var record []byte
	var fields [][]byte
	for number := -1; ; number++ {
		if record, err = readRecord(reader, record[:0]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if fields = splitRecord(record, fields[:0]); len(fields) != len(a.columns) {
			return fmt.Errorf("got %d columns, want %d: %.200q", len(fields), len(a.columns), record)
		}
		if number < 0 {
			continue
		}
		for i, field := range fields {
			if a.columns[i] == exactClass && bytes.IndexByte(field, '.') >= 0 {
				fields[i] = bytes.TrimSuffix(bytes.TrimRight(field, "0"), []byte("."))
			}
		}
		if err := visit(number, fields); err != nil {
			return err
		}
	}
}

// readRecord appends lines to record until its quotes are closed. The standard
// reader cannot serve: it reads NULL and the empty string alike.
func readRecord(reader *bufio.Reader, record []byte) ([]byte, error) {
	for quotes := 0; ; {
		line, err := reader.ReadSlice('\n')
		record = append(record, line...)
		quotes += bytes.Count(line, []byte(`"`))
		switch {
		case err == nil && quotes%2 == 0:
			return bytes.TrimSuffix(record[:len(record)-1], []byte("\r")), nil
		case errors.Is(err, io.EOF) && len(record) > 0:
			return nil, errors.New("the output ends inside a row")
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func splitRecord(record []byte, fields [][]byte) [][]byte {
	start, quoted := 0, false
	for i := 0; i <= len(record); i++ {
		if i < len(record) && (record[i] != ',' || quoted) {
			quoted = quoted != (record[i] == '"')
			continue
		}
		field := record[start:i]
		switch {
		case len(field) == 0:
			field = nil
		case len(field) == 2 && field[0] == '"':
			field = field[:0]
		case field[0] == '"':
			field = bytes.ReplaceAll(field[1:len(field)-1], []byte(`""`), []byte(`"`))
		}
		fields, start = append(fields, field), i+1
	}
	return fields
}

func parseRounded(field []byte) (float64, error) {
	if bytes.EqualFold(field, []byte("-nan")) {
		field = field[1:]
	}
	return strconv.ParseFloat(string(field), 64)
}

// rows returns the rows whose numbers keep holds, or all if it is nil.
func (a answer) rows(keep map[int]bool) ([]querygen.Row, error) {
	var rows []querygen.Row
	err := a.scan(func(number int, fields [][]byte) (err error) {
		if keep != nil && !keep[number] {
			return nil
		}
		row := make(querygen.Row, len(fields))
		for i, field := range fields {
			switch {
			case field == nil:
			case a.columns[i] != roundedClass:
				row[i] = string(field)
			default:
				if row[i], err = parseRounded(field); err != nil {
					return err
				}
			}
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// A digest stands for an answer in 16 bytes a row and 8 a rounded value.
type digest struct {
	rows   []digestRow // Sorted by hash, then by rounded values.
	floats []float64
	width  int // Rounded values in a row.
}

type digestRow struct {
	hash   uint64 // Of all but the rounded values.
	number int
}

func (d *digest) rounded(row digestRow) []float64 {
	return d.floats[row.number*d.width:][:d.width]
}

func (d *digest) compare(a digestRow, other *digest, b digestRow) int {
	if a.hash != b.hash {
		return cmp.Compare(a.hash, b.hash)
	}
	return slices.Compare(d.rounded(a), other.rounded(b))
}

func (a answer) digest(seed maphash.Seed) (*digest, error) {
	d := &digest{}
	var exact []byte
	err := a.scan(func(number int, fields [][]byte) (err error) {
		exact = exact[:0]
		for i, field := range fields {
			var value float64
			switch {
			case field == nil:
				exact = append(exact, 0)
			case a.columns[i] != roundedClass:
				exact = append(binary.AppendUvarint(exact, uint64(len(field))+1), field...)
			default:
				exact = append(exact, 1)
				if value, err = parseRounded(field); err != nil {
					return err
				}
			}
			if a.columns[i] == roundedClass {
				d.floats = append(d.floats, value)
			}
		}
		d.rows = append(d.rows, digestRow{maphash.Bytes(seed, exact), number})
		return nil
	})
	d.width = len(d.floats) / max(len(d.rows), 1)
	slices.SortFunc(d.rows, func(a, b digestRow) int { return d.compare(a, d, b) })
	return d, err
}

// compareUnordered pairs rows by their digests, and reads in full only those left over.
func compareUnordered(got, want answer) error {
	const mostLeftOver = 10_000
	seed := maphash.MakeSeed()
	var w *digest
	wantErr := make(chan error)
	go func() {
		var err error
		w, err = want.digest(seed)
		wantErr <- err
	}()
	g, err := got.digest(seed)
	if err := errors.Join(err, <-wantErr); err != nil {
		return err
	}
	extra, missing := map[int]bool{}, map[int]bool{}
	i, j := 0, 0
	for (i < len(g.rows) || j < len(w.rows)) && len(extra)+len(missing) < mostLeftOver {
		both := i < len(g.rows) && j < len(w.rows)
		switch {
		case both && g.rows[i].hash == w.rows[j].hash && slices.EqualFunc(g.rounded(g.rows[i]), w.rounded(w.rows[j]), querygen.Close):
			i, j = i+1, j+1
		case j == len(w.rows) || both && g.compare(g.rows[i], w, w.rows[j]) < 0:
			extra[g.rows[i].number] = true
			i++
		default:
			missing[w.rows[j].number] = true
			j++
		}
	}
	if len(extra)+len(missing) == 0 {
		return nil
	}
	extraRows, gotErr := got.rows(extra)
	missingRows, err := want.rows(missing)
	if err := errors.Join(gotErr, err); err != nil {
		return err
	}
	if err := querygen.Compare(extraRows, missingRows, false); err != nil {
		return fmt.Errorf("%d rows for %d; of those without a partner, %w", len(g.rows), len(w.rows), err)
	}
	if i < len(g.rows) || j < len(w.rows) {
		return fmt.Errorf("over %d rows could not be paired", mostLeftOver)
	}
	return nil
}
