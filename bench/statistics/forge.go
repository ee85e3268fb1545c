package main

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/segment"
)

type object = map[string]any

// multiply makes the one segment of a closed database's table into n, each an hour after the last.
// It writes their manifests as docs/tables.md describes them, and no Parquet file: planning reads none.
func multiply(database, tableID string, n int) (err error) {
	records, err := kv.OpenSQLite(filepath.Join(database, "catalog.sqlite"), false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, records.Close()) }()
	dir := filepath.Join(database, "tables", tableID)
	template, err := onlySegment(dir)
	if err != nil {
		return err
	}
	const perManifest, microsPerHour = 64, 3_600_000_000
	times := template["stats"].([]any)[0].(object)
	var manifests []string
	for made := 0; made < n; {
		var segments []json.RawMessage
		for ; made < n && len(segments) < perManifest; made++ {
			template["file"] = rand.Text() + ".parquet"
			times["min"] = binary.LittleEndian.AppendUint64(nil, uint64(made)*microsPerHour)
			times["max"] = binary.LittleEndian.AppendUint64(nil, uint64(made+1)*microsPerHour-1)
			segments = append(segments, encode(template))
		}
		name := rand.Text() + ".manifest"
		if err := os.WriteFile(filepath.Join(dir, name), segment.Seal(name, encode(object{"segments": segments})), 0o666); err != nil {
			return err
		}
		manifests = append(manifests, name)
	}
	key := "root/" + tableID
	_, err = records.Swap(kv.Op{Key: key, Revision: kv.Any, Value: segment.Seal(key, encode(object{"manifests": manifests}))})
	return err
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // It came from JSON.
	return text
}

func onlySegment(dir string) (object, error) {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".manifest") {
			continue
		}
		sealed, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		var manifest struct{ Segments []object }
		if content, ok := segment.Unseal(file.Name(), sealed); ok && json.Unmarshal(content, &manifest) == nil && len(manifest.Segments) == 1 {
			return manifest.Segments[0], nil
		}
	}
	return nil, errors.Join(err, errors.New("no manifest of one segment is in "+dir))
}
