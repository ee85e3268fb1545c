package console

import (
	"bufio"
	"fmt"
	"io"
	"net/http"

	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// turnRows is how many rows a download reads before the grid may have its turn at the cursor.
	turnRows = 64 << 10

	// What a Parquet download asks of the governor. Half is for the writer's open pages.
	parquetFloor, parquetWant = 8 << 20, 64 << 20
)

var downloadTypes = map[string]string{"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}

// download streams a whole cursor as a file, without running its query again.
func (c *routes) download(w http.ResponseWriter, r *http.Request, cursor *result.Cursor) {
	format := r.PathValue("format")
	if downloadTypes[format] == "" {
		httpapi.Fail(w, http.StatusNotFound, fmt.Sprintf("a result downloads as csv or parquet, not %.100q", format))
		return
	}
	file := &attachment{w: w, name: fmt.Sprintf("result-%d.%s", cursor.ID(), format), contentType: downloadTypes[format]}
	out := bufio.NewWriterSize(file, chunkBytes)
	var err error
	if format == "csv" {
		err = copyRows(r, cursor, result.NewCSVWriter(out, cursor.Columns(), result.CSVStyle{Delimiter: ',', Header: true, EscapeFormulas: true}))
	} else {
		err = c.writeParquet(r, cursor, out)
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil && file.begun {
		panic(http.ErrAbortHandler) // Only a broken transfer keeps a browser from saving part of a file as the whole.
	} else if err != nil {
		httpapi.FailWith(w, err)
	}
}

func (c *routes) writeParquet(r *http.Request, cursor *result.Cursor, out io.Writer) (err error) {
	defer memory.Catch(&err)
	grant, err := c.Governor.Admit(r.Context(), memory.Request{Floor: parquetFloor, Want: parquetWant, Scratch: c.Scratch.NewBudget(scratch.NoLimit)})
	if err != nil {
		return err
	}
	defer grant.Close()
	var names []string
	for _, column := range cursor.Columns() {
		names = append(names, column.Name)
	}
	fields := make([]types.Field, len(names))
	for i, name := range result.UniqueNames(names) {
		fields[i] = types.Field{Name: name, Type: cursor.Columns()[i].Type}
	}
	file, err := parquet.NewWriter(out, fields, grant.Account("the download", nil), grant.Size()/2)
	if err != nil {
		return err
	}
	file.UseStandardIntervals()
	return copyRows(r, cursor, file)
}

type fileWriter interface {
	Write(b *vector.Batch) error
	Close() error
}

func copyRows(r *http.Request, cursor *result.Cursor, file fileWriter) error {
	for offset := int64(0); offset < cursor.Rows(); offset += turnRows {
		if err := readRows(r, cursor, offset, turnRows, file.Write); err != nil {
			return err
		}
	}
	return file.Close()
}

// attachment calls the response a file only with its first bytes, so that an earlier failure can be told in words.
type attachment struct {
	w                 http.ResponseWriter
	name, contentType string
	begun             bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", a.contentType)
		a.w.Header().Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
	}
	return a.w.Write(p)
}
