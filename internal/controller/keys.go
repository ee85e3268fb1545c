package controller

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/upsert"
)

// keysNeverExpire judges a time to live, of which zero is none.
func keysNeverExpire(n node) {
	if strings.Trim(n.text(), "0.") != "" {
		departs("no key expires by a TTL: the key index is on disk, and knows a key as long as its row is kept")(n)
	}
}

var upsertRules = rules{
	"mode comparisonColumn comparisonColumns deleteRecordColumn partialUpsertStrategies defaultPartialUpsertStrategy": applied,

	"dropOutOfOrderRecord":       applied, // They always are.
	"metadataTTL deletedKeysTTL": keysNeverExpire,
	"outOfOrderRecordColumn":     refused("a record that is out of order is never stored"),
	"partialUpsertMergerClass":   refused("use partialUpsertStrategies"),

	"postPartialUpsertTransformConfigs": refused("transforms apply to a record, not to the merged row"),

	"*": tuning,
}

var dedupRules = rules{"dedupEnabled": applied, "metadataTTL": keysNeverExpire, "*": tuning}

var strategies = []consuming.Strategy{
	consuming.Overwrite, consuming.ForceOverwrite, consuming.Ignore, consuming.Increment,
	consuming.AppendItems, consuming.Union, consuming.Min, consuming.Max,
}

// keyMode returns what the config does with rows that share a key, and the setting that says so.
func (c *tableConfig) keyMode() (mode consuming.Mode, setting node) {
	upserts, dedup := c.root.get("upsertConfig"), c.root.get("dedupConfig")
	given := strings.ToUpper(cmp.Or(upserts.get("mode").text(), "FULL"))
	upserts.get("mode").require(slices.Contains([]string{"FULL", "PARTIAL", "NONE"}, given), "must be FULL, PARTIAL or NONE")
	dedups := dedup.value != nil && dedup.get("dedupEnabled").flag(true)
	switch {
	case upserts.value != nil && given != "NONE":
		dedup.require(!dedups, "cannot go with upsertConfig")
		return consuming.Upsert, upserts
	case dedups:
		return consuming.Dedup, dedup
	}
	return consuming.Append, c.root
}

// keys returns how the table treats rows that share a primary key, or nil if it keeps them all. It notes errors in the config.
func (c *tableConfig) keys(s *schema) *consuming.Keys {
	mode, setting := c.keyMode()
	primary := node{c.root.reading, "the schema's primaryKeyColumns", s.document["primaryKeyColumns"]}.items()
	switch {
	case mode == consuming.Append && len(primary) > 0:
		c.root.warn("primaryKeyColumns is not enforced without upsertConfig or dedupConfig: rows with the same key are all kept")
		return nil
	case mode == consuming.Append:
		return nil
	case !c.realtime:
		refused("an OFFLINE table keeps every row, whatever its key; use UPDATE or DELETE")(setting)
	}
	keys := &consuming.Keys{Mode: mode, Delete: -1}
	setting.require(len(primary) > 0, "needs primaryKeyColumns in the schema")
	for _, column := range primary {
		keys.Primary = append(keys.Primary, s.place(column, column.text()))
	}
	if mode == consuming.Upsert && c.root.err == nil {
		c.readUpserts(s, setting, keys)
	}
	return keys
}

func (c *tableConfig) readUpserts(s *schema, setting node, keys *consuming.Keys) {
	typeOf := func(column node) (place int, _ types.Type) {
		if place = s.place(column, column.text()); place < 0 {
			return place, types.Null
		}
		return place, s.fields[place].Type
	}
	compared := setting.get("comparisonColumns").items()
	for _, column := range []node{setting.get("comparisonColumn"), c.timeColumn()} {
		if len(compared) == 0 && column.text() != "" {
			compared = []node{column}
		}
	}
	setting.get("comparisonColumns").require(len(compared) <= consuming.MaxComparisons, "may name at most %d columns", consuming.MaxComparisons)
	for _, column := range compared {
		place, t := typeOf(column)
		column.require(!t.IsNested(), "must name a column of single values")
		keys.Comparison = append(keys.Comparison, place)
	}
	if column := setting.get("deleteRecordColumn"); column.text() != "" {
		var t types.Type
		keys.Delete, t = typeOf(column)
		column.require(t.IsInteger() || t.Kind == types.KindBoolean || t.Kind == types.KindString, "must name a BOOLEAN, INT, LONG or STRING column")
	}
	if strings.EqualFold(setting.get("mode").text(), "PARTIAL") && c.root.err == nil {
		readStrategies(s, setting, keys)
	}
}

func readStrategies(s *schema, setting node, keys *consuming.Keys) {
	read := func(n node) consuming.Strategy {
		strategy := consuming.Strategy(strings.ToUpper(cmp.Or(n.text(), string(consuming.Overwrite))))
		n.require(slices.Contains(strategies, strategy), "must be one of %v, not %.100q", strategies, n.text())
		return strategy
	}
	merged := func(place int) bool {
		return !slices.Contains(keys.Primary, place) && !slices.Contains(keys.Comparison, place)
	}
	usual, given := read(setting.get("defaultPartialUpsertStrategy")), setting.get("partialUpsertStrategies")
	keys.Strategies = make([]consuming.Strategy, len(s.fields))
	for place, f := range s.fields {
		if keys.Strategies[place] = usual; !merged(place) || !upsert.Suits(usual, f.Type) {
			keys.Strategies[place] = consuming.Overwrite
		}
	}
	for _, name := range given.keys() {
		n := given.get(name)
		if place, strategy := s.place(n, name), read(n); place >= 0 {
			n.require(merged(place) || strategy == consuming.Overwrite, "is for a key or a comparison column, which is always overwritten")
			n.require(upsert.Suits(strategy, s.fields[place].Type), "cannot be %s for a column of type %s", strategy, s.fields[place].Type)
			keys.Strategies[place] = strategy
		}
	}
}

// checkSameKeys refuses a new config or schema under which a table's key index would mean something else. table may be nil.
func (c *Controller) checkSameKeys(table *catalog.Relation, config *tableConfig, s *schema) error {
	if table == nil || !table.IsRealtime() {
		return nil
	}
	indexed := func(config *tableConfig, s *schema) (columns [3][]string) {
		if keys := config.keys(s); keys != nil && config.root.err == nil {
			columns[0] = []string{string(keys.Mode)}
			for i, places := range [][]int{keys.Primary, keys.Comparison} {
				for _, place := range places {
					columns[i+1] = append(columns[i+1], fold(s.fields[place].Name))
				}
			}
		}
		return columns
	}
	oldSchema, err := c.schemaNamed(table.RawName(), table)
	if err != nil {
		return err
	}
	old, err := configOf(table)
	if err != nil {
		return err
	}
	if same := reflect.DeepEqual(indexed(old, oldSchema), indexed(config, s)); !same && config.root.err == nil {
		return invalid("while table %q exists it cannot begin or cease to upsert or dedup, nor change its primary key or comparison columns", table.RawName())
	}
	return config.root.err
}
