package controller

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
)

// Report says what became of a request's settings. Each is named by its path, such as /tenants.
type Report struct {
	Unrecognized  map[string]any `json:"unrecognizedProperties"`
	WithoutEffect []string       `json:"withoutEffect,omitzero"` // These only tune Pinot.
	Warnings      []string       `json:"warnings,omitzero"`      // Where Spillway does something else than Pinot.
}

func newReport() *Report { return &Report{Unrecognized: map[string]any{}} }

func (r *Report) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

func invalid(format string, args ...any) error { return fault.New(fault.Validation, format, args...) }

// reading is one pass over a document. It keeps the first thing wrong with it.
type reading struct {
	*Report
	err error
}

// node is a value in a document, which may be absent. Like Pinot, it takes
// "true" for true and 2 for "2".
type node struct {
	*reading
	path  string
	value any
}

// readDocument decodes a JSON object.
func readDocument(what string, text []byte, report *Report) (node, error) {
	if !utf8.Valid(text) {
		return node{}, invalid("the %s is not UTF-8", what)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%w, at byte %d", err, syntax.Offset)
		}
		return node{}, invalid("the %s is not valid JSON: %v", what, err)
	}
	_, isObject := value.(map[string]any)
	if _, err := decoder.Token(); !isObject || !errors.Is(err, io.EOF) {
		return node{}, invalid("the %s must be one JSON object", what)
	}
	return node{reading: &reading{Report: report}, value: value}, nil
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was JSON before.
	return bytes.TrimSpace(out.Bytes())
}

func (n node) fail(code fault.Code, format string, args ...any) {
	if n.err == nil {
		n.err = fault.New(code, "%.200s %s", n.path, fmt.Sprintf(format, args...))
	}
}

func (n node) require(ok bool, format string, args ...any) {
	if !ok {
		n.fail(fault.Validation, format, args...)
	}
}

func (n node) object() map[string]any {
	object, ok := n.value.(map[string]any)
	n.require(ok || n.value == nil, "must be an object")
	return object
}

func (n node) keys() []string { return slices.Sorted(maps.Keys(n.object())) }

func (n node) get(key string) node { return node{n.reading, n.path + "/" + key, n.object()[key]} }

func (n node) items() (items []node) {
	list, ok := n.value.([]any)
	n.require(ok || n.value == nil, "must be an array")
	for i, value := range list {
		items = append(items, node{n.reading, n.path + "/" + strconv.Itoa(i), value})
	}
	return items
}

func (n node) text() string {
	switch value := n.value.(type) {
	case nil:
	case string, json.Number, bool:
		return fmt.Sprint(value)
	default:
		n.require(false, "must be a string")
	}
	return ""
}

func (n node) flag(otherwise bool) bool {
	if n.value == nil {
		return otherwise
	}
	text := strings.ToLower(n.text())
	n.require(text == "true" || text == "false", "must be true or false")
	return text == "true"
}

// maxNameBytes bounds the name of a schema, a table or a column.
const maxNameBytes = 255

func (n node) name() string {
	name := n.text()
	n.require(strings.TrimSpace(name) != "", "is missing")
	n.require(len(name) <= maxNameBytes && !strings.ContainsFunc(name, unicode.IsControl), "must have at most %d bytes, and no control character", maxNameBytes)
	return name
}

// blank reports whether a value asks for nothing, as the defaults do with which Pinot fills what it returns.
func blank(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	case string:
		return value == "" || strings.EqualFold(value, "false")
	}
	return value == nil || value == false
}

// A rule judges a setting that is not blank.
type rule func(n node)

// rules holds the rule for each key of an object. One entry may list several keys, with spaces between.
type rules map[string]rule

// applied is the rule of a setting that is read elsewhere.
func applied(node) {}

func tuning(n node) { n.WithoutEffect = append(n.WithoutEffect, n.path) }

// departs accepts a setting, and says what happens in its stead.
func departs(warning string) rule {
	return func(n node) { tuning(n); n.warn("%s", warning) }
}

func refused(reason string) rule {
	return func(n node) { n.fail(fault.Unsupported, "is not supported: %s", reason) }
}

// judge applies the rules to an object. It is itself a rule.
func (rs rules) judge(n node) {
	for _, key := range n.keys() {
		setting := n.get(key)
		switch judge := rs.find(key); {
		case judge == nil:
			n.Unrecognized[setting.path] = setting.value
		case !blank(setting.value):
			judge(setting)
		}
	}
}

// find returns the rule for a key, or else the one for "*", if there is one.
func (rs rules) find(key string) rule {
	for keys, judge := range rs {
		if slices.Contains(strings.Fields(keys), key) {
			return judge
		}
	}
	return rs["*"]
}

func each(judge rule) rule {
	return func(n node) {
		for _, item := range n.items() {
			judge(item)
		}
	}
}
