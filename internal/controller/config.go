package controller

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/format/parquet"
	"github.com/spillway-db/spillway/internal/segment"
)

// tableConfig is a Pinot table config.
type tableConfig struct {
	name     string // Without its type.
	realtime bool
	root     node
}

const wholeFiles = "a file is added whole or not at all"

var configRules = rules{
	"tableName tableType": applied,
	"segmentsConfig":      segmentRules.judge,
	"tableIndexConfig":    indexRules.judge,
	"ingestionConfig":     ingestionRules.judge,
	"fieldConfigList":     each(rules{"name": applied, "indexes": rules{"bloom": applied, "*": tuning}.judge, "*": tuning}.judge),
	"task":                rules{"taskTypeConfigsMap": judgeTasks, "*": tuning}.judge,
	"quota":               departs("quotas are not enforced"),
	"query":               rules{"expressionOverrideMap": refused("queries run as they are written"), "*": tuning}.judge,
	"upsertConfig":        upsertRules.judge,
	"dedupConfig":         dedupRules.judge,
	"tenants metadata routing isDimTable dimensionTableConfig tierConfigs tableSamplers tunerConfigs": tuning,
	"instanceAssignmentConfigMap instancePartitionsMap segmentAssignmentConfigMap description tags":   tuning,
}

var segmentRules = rules{
	"timeColumnName retentionTimeValue retentionTimeUnit":                applied,
	"replication replicasPerPartition":                                   judgeReplication,
	"segmentPushType":                                                    judgePushType,
	"timeType schemaName segmentPushFrequency segmentAssignmentStrategy": tuning,
	"deletedSegmentsRetentionPeriod minimizeDataMovement replicaGroupStrategyConfig completionConfig": tuning,
	"crypterClassName":          refused("segments are not encrypted"),
	"peerSegmentDownloadScheme": tuning,
}

func judgePushType(n node) {
	if tuning(n); strings.EqualFold(n.text(), "REFRESH") {
		n.warn("REFRESH replaces nothing: each upload adds its rows; delete the table's segments first to replace them")
	}
}

var indexRules = rules{
	"sortedColumn bloomFilterColumns bloomFilterConfigs": applied,
	"streamConfigs":    judgeStream,
	"aggregateMetrics": refused("rows are not aggregated as they arrive"),
	"*":                tuning,
}

var ingestionRules = rules{
	"transformConfigs":      each(rules{"columnName transformFunction": applied}.judge),
	"filterConfig":          rules{"filterFunction": applied}.judge,
	"streamIngestionConfig": streamIngestionRules.judge,
	"batchIngestionConfig":  rules{"segmentIngestionType": judgePushType, "*": tuning}.judge,
	"continueOnError":       applied,
	"rowTimeValueCheck":     refused("times are stored as they are; use filterConfig"),
	"aggregationConfigs":    refused("rows are not aggregated as they arrive"),
	"complexTypeConfig":     refused("records are not flattened or unnested; use transformConfigs, or INSERT with UNNEST"),

	"segmentTimeValueCheck retryOnSegmentBuildPrecheckFailure ingestionExceptionLogRateLimitPerMin": tuning,

	"*": refused("of the steps that change rows, only transformConfigs and filterConfig are applied"),
}

// judgeTasks accepts only the tasks that leave the rows as they are.
func judgeTasks(tasks node) {
	for _, name := range tasks.keys() {
		task := tasks.get(name)
		changesRows := slices.ContainsFunc(task.keys(), func(key string) bool {
			return strings.HasSuffix(key, "roundBucketTimePeriod") || strings.HasSuffix(key, "mergeType") && !strings.EqualFold(task.get(key).text(), "concat")
		})
		if changesRows || name != "MergeRollupTask" && name != "RefreshSegmentTask" {
			refused("no background task adds, removes or rolls up rows")(task)
		}
		tuning(task)
	}
}

// tableName reads the name of a schema or a table, less the name of the one database.
func tableName(n node) string {
	name := strings.TrimPrefix(n.name(), "default.")
	n.require(name != "" && !strings.ContainsAny(name, "./"), "must have no slash or dot; the only database is default")
	return name
}

func parseConfig(text []byte, report *Report) (*tableConfig, error) {
	root, err := readDocument("table config", text, report)
	if err != nil {
		return nil, err
	}
	name, kind := root.get("tableName"), root.get("tableType")
	c := &tableConfig{realtime: strings.EqualFold(kind.text(), "REALTIME"), root: root}
	kind.require(c.realtime || strings.EqualFold(kind.text(), "OFFLINE"), "must be OFFLINE or REALTIME")
	c.name = strings.TrimSuffix(tableName(name), "_"+c.side().Type)
	name.require(catalog.RawName(c.name) == c.name && c.name != "", "may end with no type but _%s", c.side().Type)
	configRules.judge(root)
	c.retention()
	return c, root.err
}

// configOf returns a table's config, which for one that SQL made is derived from its layout.
func configOf(table *catalog.Relation) (*tableConfig, error) {
	if table.PinotConfig != "" {
		root, err := readDocument("stored table config", []byte(table.PinotConfig), newReport())
		return &tableConfig{name: table.RawName(), realtime: table.IsRealtime(), root: root}, err
	}
	sorted, bloom := []any{}, []any{}
	for _, place := range table.SortKey {
		sorted = append(sorted, table.Columns[place].Name)
	}
	for _, column := range table.Columns {
		if column.Bloom {
			bloom = append(bloom, column.Name)
		}
	}
	return &tableConfig{name: table.Name, root: node{reading: &reading{Report: newReport()}, value: map[string]any{
		"segmentsConfig": map[string]any{}, "tenants": map[string]any{}, "metadata": map[string]any{},
		"tableIndexConfig": map[string]any{"sortedColumn": sorted, "bloomFilterColumns": bloom},
	}}}, nil
}

func (c *tableConfig) encode() []byte {
	document := c.root.object()
	document["tableName"], document["tableType"] = c.side().String(), c.side().Type
	return encode(document)
}

func (c *tableConfig) timeColumn() node { return c.root.get("segmentsConfig").get("timeColumnName") }

// layout returns the columns of s, sorted and filtered as the config asks. It checks the config against s.
func (c *tableConfig) layout(s *schema) (layout segment.Schema, _ error) {
	for _, f := range s.fields {
		f.Bloom = false
		layout.Columns = append(layout.Columns, f.Column)
	}
	if column := c.timeColumn(); column.text() != "" {
		c.checkExpiry(s, s.place(column, column.text()))
	}
	index := c.root.get("tableIndexConfig")
	for _, column := range index.get("sortedColumn").items() {
		if place := s.place(column, column.text()); !slices.Contains(layout.SortKey, place) {
			layout.SortKey = append(layout.SortKey, place)
		}
	}
	if mode, _ := c.keyMode(); mode != consuming.Append && layout.SortKey != nil { // The key index knows rows by their order.
		layout.SortKey = nil
		tuning(index.get("sortedColumn"))
	}
	index.get("sortedColumn").require(len(layout.SortKey) <= segment.MaxLayoutColumns, "may name at most %d columns", segment.MaxLayoutColumns)
	blooms := 0
	bloom := func(setting node, name string) {
		switch place := s.place(setting, name); {
		case place < 0, layout.Columns[place].Bloom:
		case !parquet.CanBloom(layout.Columns[place].Type), blooms >= segment.MaxLayoutColumns:
			tuning(setting)
		default:
			layout.Columns[place].Bloom = true
			blooms++
		}
	}
	for _, column := range index.get("bloomFilterColumns").items() {
		bloom(column, column.text())
	}
	for _, name := range index.get("bloomFilterConfigs").keys() {
		bloom(index.get("bloomFilterConfigs").get(name), name)
	}
	for _, column := range c.root.get("fieldConfigList").items() {
		s.place(column.get("name"), column.get("name").text())
		if setting := column.get("indexes").get("bloom"); setting.value != nil && setting.get("enabled").flag(true) && !setting.get("disabled").flag(false) {
			bloom(setting, column.get("name").text())
		}
	}
	if c.root.err != nil {
		return layout, c.root.err
	}
	_, err := newPipeline(s, c)
	return layout, err
}
