package files

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/avro"
	"github.com/spillway-db/spillway/internal/format/csv"
	"github.com/spillway-db/spillway/internal/format/json"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/types"
)

type optionSet = map[string]types.Value

// kind is a way to read files.
type kind struct {
	open     func(source.Env, []blob.Object, optionSet) (source.Table, error)
	text     bool      // A file of no bytes has no rows, and is not damaged.
	defaults optionSet // What the function's name implies.
	union    optionSet // If the reader matches columns by name anyway, what union_by_name implies.
}

var (
	everyFile = optionSet{"maximum_sample_files": types.StringValue("-1")}
	byLine    = optionSet{"format": types.StringValue("newline_delimited")}

	kinds = map[string]*kind{
		"parquet": {open: parquet.OpenObjects},
		"avro":    {open: avro.Open},
		"csv":     {open: csv.Open, text: true},
		"json":    {open: json.Open, text: true, union: everyFile},
		"ndjson":  {open: json.Open, text: true, union: everyFile, defaults: byLine},

		"json_objects":   {open: json.OpenRaw, text: true, union: everyFile},
		"ndjson_objects": {open: json.OpenRaw, text: true, union: everyFile, defaults: byLine},
	}

	readerByExtension = map[string]string{
		".parquet": "parquet", ".csv": "csv", ".tsv": "csv", ".avro": "avro",
		".json": "json", ".jsonl": "json", ".ndjson": "json", ".geojson": "json",
	}
)

func unknownReader(reader string) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		names = append(names, "read_"+name)
	}
	return fault.New(fault.Validation, "unknown table function %q; files are read by %s", "read_"+reader, strings.Join(names, ", "))
}

// with returns the options for the reader.
func (k *kind) with(given optionSet, unionByName bool) optionSet {
	all := optionSet{}
	if maps.Copy(all, k.defaults); unionByName {
		maps.Copy(all, k.union)
	}
	maps.Copy(all, given)
	return all
}

func commonKind(env source.Env, files []blob.Object) (*kind, error) {
	files, common := withoutEmpty(files), ""
	for _, file := range files {
		reader, err := readerOf(env, file)
		if err != nil {
			return nil, err
		}
		if common != "" && reader != common {
			return nil, fault.New(fault.Validation, "%s and %s are of different formats; narrow the glob", files[0].Path, file.Path)
		}
		common = reader
	}
	return kinds[common], nil
}

func readerOf(env source.Env, file blob.Object) (string, error) {
	name := strings.ToLower(file.Path)
	inner := strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	if reader, ok := readerByExtension[filepath.Ext(inner)]; ok {
		if reader == "parquet" && inner != name {
			return "", fault.New(fault.Unsupported, "cannot read %s: a Parquet file must not be compressed as a whole", file.Path)
		}
		return reader, nil
	}
	stream, err := source.OpenText(env.Context, source.File{Object: file}, env.Mem)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	start := stream.Peek(256)
	switch text := bytes.Join(bytes.Fields(start), nil); {
	case bytes.HasPrefix(start, []byte("PAR1")):
		return "parquet", nil
	case bytes.HasPrefix(start, []byte("Obj\x01")):
		return "avro", nil
	case bytes.HasPrefix(text, []byte(`{"`)), bytes.HasPrefix(text, []byte("{}")), bytes.HasPrefix(text, []byte("[{")), string(text) == "[]":
		return "json", nil
	}
	return "csv", nil
}

// withoutEmpty drops the files of no bytes. If all are, it leaves one for the reader to judge.
func withoutEmpty(files []blob.Object) []blob.Object {
	empty := func(file blob.Object) bool { return file.Size == 0 }
	if !slices.ContainsFunc(files, empty) {
		return files
	}
	if kept := slices.DeleteFunc(slices.Clone(files), empty); len(kept) > 0 {
		return kept
	}
	return files[:1]
}
