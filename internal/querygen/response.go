package querygen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Response is the outcome of one statement.
type Response struct {
	Rows    []Row
	Failure error // The statement's own error, if it failed.
	Spilled bool
}

type statsNode struct {
	SpillCount int64
	Children   []statsNode
}

func (n statsNode) spilled() bool {
	for _, child := range n.Children {
		if child.spilled() {
			return true
		}
	}
	return n.SpillCount > 0
}

// ParseResponse reads one line of the format "response".
func ParseResponse(line []byte) (Response, error) {
	var body struct {
		ResultTable struct {
			DataSchema struct{ ColumnDataTypes []string }
			Rows       []Row
		}
		Exceptions []struct{ Message string }
		StageStats statsNode
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return Response{}, fmt.Errorf("read a response: %w", err)
	}
	response := Response{Rows: body.ResultTable.Rows, Spilled: body.StageStats.spilled()}
	for _, exception := range body.Exceptions {
		response.Failure = errors.Join(response.Failure, errors.New(exception.Message))
	}
	types := body.ResultTable.DataSchema.ColumnDataTypes
	for _, row := range response.Rows {
		if len(row) != len(types) {
			return Response{}, fmt.Errorf("a response of %d columns has a row of %d", len(types), len(row))
		}
		for i, value := range row {
			var err error
			if row[i], err = fromJSON(value, types[i]); err != nil {
				return Response{}, fmt.Errorf("read a response's %s: %w", types[i], err)
			}
		}
	}
	return response, nil
}

// fromJSON converts a value in place. The fields of a struct have no type name.
func fromJSON(value any, typeName string) (_ any, err error) {
	rounded := typeName == "DOUBLE" || typeName == "FLOAT"
	switch value := value.(type) {
	case json.Number:
		if rounded || strings.ContainsAny(value.String(), ".eE") {
			return value.Float64()
		}
		return ParseNumber(value.String())
	case string:
		switch {
		case rounded:
			return strconv.ParseFloat(value, 64)
		case typeName == "BIG_DECIMAL":
			return ParseNumber(value)
		case typeName == "TIMESTAMP":
			t, err := time.Parse(time.DateTime, value)
			return FormatTimestamp(t), err
		}
	case []any:
		for i := range value {
			if value[i], err = fromJSON(value[i], strings.TrimSuffix(typeName, "_ARRAY")); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for name := range value {
			if value[name], err = fromJSON(value[name], ""); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// FormatTimestamp spells a timestamp as a Row holds it.
func FormatTimestamp(t time.Time) string {
	text := t.UTC().Format("2006-01-02 15:04:05.999999")
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
