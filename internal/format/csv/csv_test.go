package csv

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/format/source/sourcetest"
	"github.com/spillway-db/spillway/internal/types"
)

type opts = map[string]any

func valueOf(x any) types.Value {
	var items types.ItemsBuilder
	switch x := x.(type) {
	case []string:
		for _, s := range x {
			items.Add([]byte(s), false)
		}
		return types.Value{Type: types.Array(types.String), Raw: items.Finish()}
	case [][2]string:
		var fields []types.Field
		for _, pair := range x {
			fields = append(fields, types.Field{Name: pair[0], Type: types.String})
			items.Add([]byte(pair[1]), false)
		}
		return types.Value{Type: types.Struct(fields...), Raw: items.Finish()}
	}
	return types.StringValue(fmt.Sprint(x))
}

func openTexts(t testing.TB, o opts, texts ...string) (format.Table, error) {
	t.Helper()
	given := map[string]types.Value{}
	for name, x := range o {
		given[name] = valueOf(x)
	}
	return Open(source.Env{Context: t.Context()}, sourcetest.Save(t, ".csv", texts...), given)
}

// dump returns the schema and then the rows of some files, parted by " / ".
func dump(t testing.TB, o opts, texts ...string) (string, error) {
	t.Helper()
	table, err := openTexts(t, o, texts...)
	if err != nil {
		return "", err
	}
	rows, err := sourcetest.Rows(table, nil)
	return strings.Join(append([]string{sourcetest.Schema(table)}, rows...), " / "), err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
