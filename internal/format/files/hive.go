package files

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// pathColumn is a column whose value a file's path gives: a Hive folder's, or if key is empty, the path itself.
type pathColumn struct {
	key      string
	typ      types.Type
	estimate format.Estimate
}

// foldersOf returns the key=value folders of a path. The deepest of a key counts.
func foldersOf(path string) map[string]string {
	folders := map[string]string{}
	dirs := strings.Split(filepath.ToSlash(path), "/")
	for _, dir := range dirs[:len(dirs)-1] {
		if key, value, ok := strings.Cut(dir, "="); ok && key != "" && !strings.Contains(value, "=") {
			folders[unescape(key)] = value
		}
	}
	return folders
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && strings.ToValidUTF8(plain, "") == plain {
		return plain
	}
	return text
}

func folderValue(text string) types.Value {
	if text == "NULL" || text == "__HIVE_DEFAULT_PARTITION__" {
		return types.NullOf(types.String)
	}
	return types.StringValue(unescape(text))
}

func (c *pathColumn) valueOf(path string) (types.Value, error) {
	if c.key == "" {
		return types.StringValue(path), nil
	}
	text := folderValue(foldersOf(path)[c.key])
	if text.Null || len(text.Raw) == 0 && c.typ.Kind != types.KindString {
		return types.NullOf(c.typ), nil
	}
	value, err := function.CastValue(function.Env{}, text, c.typ)
	if err != nil {
		return value, fault.New(fault.Execution, "%s: the folder %s=%s is not a valid %s; change hive_types", path, c.key, text, c.typ)
	}
	return value, nil
}

// addPathColumns adds the filename, and then the Hive keys by name. A key takes the place of a column of its name.
func (t *table) addPathColumns(o commonOptions) error {
	t.ofPath = map[int]*pathColumn{}
	if o.filename != "" {
		if fieldNamed(t.fields, o.filename) >= 0 {
			return fault.New(fault.Validation, "%s has a column %q of its own; name the path's column, as in filename='source_file'", t.files[0].Path, o.filename)
		}
		estimate := format.Estimate{Distinct: int64(len(t.files)), Width: len(t.files[0].Path)}
		t.ofPath[len(t.fields)] = &pathColumn{typ: types.String, estimate: estimate}
		t.fields = append(t.fields, types.Field{Name: o.filename, Type: types.String})
	}
	keys, err := t.hiveKeys(o)
	if err != nil {
		return err
	}
	for _, f := range o.hiveTypes {
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, f.Name) }) {
			return fault.New(fault.Validation, "hive_types names %q, but %s has no such folder%s", f.Name, t.files[0].Path, fault.DidYouMean(f.Name, keys))
		}
	}
	for _, key := range keys {
		c, err := t.hiveColumn(key, o)
		if err != nil {
			return err
		}
		place := fieldNamed(t.fields, key)
		if place < 0 {
			place, t.fields = len(t.fields), append(t.fields, types.Field{Name: key})
		}
		t.ofPath[place], t.fields[place].Type = c, c.typ
	}
	return nil
}

// hiveKeys returns the keys that every file has. If the files differ, there are none, unless they were asked for.
func (t *table) hiveKeys(o commonOptions) ([]string, error) {
	asked := o.hiveTypes != nil || o.hive != nil
	if o.hive != nil && !*o.hive {
		return nil, nil
	}
	first := foldersOf(t.files[0].Path)
	if len(first) == 0 && !asked {
		return nil, nil
	}
	for _, file := range t.files[1:] {
		if maps.EqualFunc(first, foldersOf(file.Path), func(string, string) bool { return true }) {
			continue
		}
		if asked {
			return nil, fault.New(fault.Validation, "%s and %s have different key=value folders; narrow the glob, or set hive_partitioning=false", t.files[0].Path, file.Path)
		}
		return nil, nil
	}
	return slices.Sorted(maps.Keys(first)), nil
}

func (t *table) hiveColumn(key string, o commonOptions) (*pathColumn, error) {
	c := &pathColumn{key: key, typ: types.Null}
	examples := map[string]string{} // A path for each value.
	for _, file := range t.files {
		examples[foldersOf(file.Path)[key]] = file.Path
	}
	for text := range examples {
		if value := folderValue(text); !value.Null && !o.hiveAsText {
			c.typ = widest(c.typ, typeOfFolder(string(value.Raw)))
		}
	}
	if stated := fieldNamed(o.hiveTypes, key); stated >= 0 {
		c.typ = o.hiveTypes[stated].Type
	} else if c.typ.Kind == types.KindNull {
		c.typ = types.String
	}
	c.estimate.Distinct = int64(len(examples))
	for _, path := range slices.Sorted(maps.Values(examples)) {
		value, err := c.valueOf(path)
		if err != nil {
			return nil, err
		}
		if !value.Null {
			c.estimate.Bounds = spanning(c.estimate.Bounds, types.Bounds{Min: &value, Max: &value})
		}
	}
	return c, nil
}

// typeOfFolder returns the type that a value is the plain spelling of, so that 007 stays text.
func typeOfFolder(text string) types.Type {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return types.Long
	}
	for _, t := range []types.Type{types.Date, types.Timestamp} {
		value, err := function.CastValue(function.Env{}, types.StringValue(text), t)
		if err == nil && value.String() == strings.Replace(text, "T", " ", 1) {
			return t
		}
	}
	return types.String
}

// spanning returns the range that covers a, which may be unset, and b.
func spanning(a, b types.Bounds) types.Bounds {
	if a.Min == nil || types.Compare(*b.Min, *a.Min) < 0 {
		a.Min = b.Min
	}
	if a.Max == nil || types.Compare(*b.Max, *a.Max) > 0 {
		a.Max = b.Max
	}
	return a
}
