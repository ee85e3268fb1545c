package controllerapi_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const salesSchema = `{"schemaName": "sales", "enableColumnBasedNullHandling": true, "colour": 1,
 "dimensionFieldSpecs": [{"name": "id", "dataType": "LONG", "notNull": true},
                         {"name": "tags", "dataType": "STRING", "singleValueField": false, "maxLength": 2}],
 "metricFieldSpecs": [{"name": "price", "dataType": "DOUBLE", "defaultNullValue": 0}],
 "dateTimeFieldSpecs": [{"name": "at", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:SECONDS"}]}`

func TestSchemas(t *testing.T) {
	n := start(t)
	n.call("POST /schemas/validate", salesSchema).want(200, "sales is valid")
	n.call("GET /schemas").is(`[]`)
	n.call("PUT /schemas/sales", salesSchema).want(404)
	n.postForm("/schemas", "\uFEFF"+salesSchema).want(200, "sales successfully added", `"unrecognizedProperties":{"/colour":1}`,
		`"/dimensionFieldSpecs/1/maxLength"`, "no value is cut", "a missing value is NULL")
	n.call("POST /schemas?override=false", salesSchema).want(409, "already exists")
	n.call("GET /schemas/").is(`["sales"]`)
	n.call("GET /schemas/SALES").want(200, `"metricFieldSpecs":[{"dataType":"DOUBLE","defaultNullValue":0,"name":"price"}]`)
	n.call("PUT /schemas/other", salesSchema).want(400, `is named "sales"`)
	n.call("PUT /schemas/sales", schemaOf("sales", "x INT")).want(200)
	n.call("POST /tables", configOf("sales")).want(200, "Table sales_OFFLINE successfully added")
	n.call("DELETE /schemas/sales").want(409, "in use")
	n.call("DELETE /tables/sales?type=realtime").want(404)
	n.call("DELETE /tables/sales_OFFLINE?type=offline").want(200, "Tables: [sales_OFFLINE] deleted")
	n.call("DELETE /tables/sales").want(404)
	n.call("GET /schemas/sales").want(200, `"name":"x"`)
	n.call("DELETE /schemas/sales").want(200)
	n.call("DELETE /schemas/sales").want(404)
	n.call("GET /schemas/sales").want(404)
}

func TestBadSchemas(t *testing.T) {
	n := start(t)
	with := func(list, spec string) string { return `{"schemaName":"t","` + list + `":[` + spec + `]}` }
	for schema, want := range map[string]string{
		``:                              "not valid JSON",
		`{"schemaName":`:                "not valid JSON",
		`[]`:                            "one JSON object",
		`{} {}`:                         "one JSON object",
		"{\"schemaName\":\"\xff\"}":     "not UTF-8",
		`{}`:                            "/schemaName is missing",
		`{"schemaName":"t"}`:            "from 1 to 10000 fields",
		schemaOf("db.t", "a INT"):       "the only database",
		schemaOf("t", "a WORD"):         "/dimensionFieldSpecs/0/dataType must be one of INT",
		schemaOf("t", "a INT", "A INT"): "repeats the name",
		schemaOf("t", "a\x00 INT"):      "no control character",

		`{"schemaName":"t","dimensionFieldSpecs":{}}`:                                               "must be an array",
		`{"schemaName":"t","timeFieldSpec":{"name":"a"}}`:                                           "dateTimeFieldSpecs",
		`{"primaryKeyColumns":["b"],` + schemaOf("t", "a INT")[1:]:                                  "which the schema lacks",
		with("dimensionFieldSpecs", `1`):                                                            "must be an object",
		with("dimensionFieldSpecs", `{"name":"a","dataType":"INT","notNull":"perhaps"}`):            "must be true or false",
		with("dimensionFieldSpecs", `{"name":"a","dataType":"INT","transformFunction":"nope(b)"}`):  "unknown function",
		with("metricFieldSpecs", `{"name":"a","dataType":"STRING"}`):                                "is a metric",
		with("dateTimeFieldSpecs", `{"name":"a","dataType":"INT","format":"1:WEEKS:EPOCH"}`):        "/format must be like",
		with("dateTimeFieldSpecs", `{"name":"a","dataType":"INT","format":"EPOCH|DAYS"}`):           "/granularity must be like",
		with("complexFieldSpecs", `{"name":"a","dataType":"MAP","childFieldSpecs":{"key":"text"}}`): "must be an object",
	} {
		n.call("POST /schemas", schema).want(400, want)
		n.call("POST /schemas/validate", schema).want(400, want)
	}
	n.call("POST /schemas", strings.Repeat(" ", 1<<20+1)).want(413, "the most for a schema")
	n.call("GET /schemas").is(`[]`)
}

func TestConfigMakesTheLayoutAndSurvivesARestart(t *testing.T) {
	database := t.TempDir()
	n := startOn(t, database)
	config := configOf("sales", `"tenants":{"broker":"DefaultTenant"},"what":2,"upsertConfig":{"mode":"NONE"},"dedupConfig":{"dedupEnabled":false}`,
		`"tableIndexConfig":{"sortedColumn":["at"],"bloomFilterColumns":["id","price"],"invertedIndexColumns":["id"],"aggregateMetrics":false}`,
		ingestion("", "price = id * 2"))
	n.call("POST /tables", config).want(400, "POST that to /schemas first")
	n.call("POST /schemas", salesSchema).want(200)
	n.call("POST /tables/validate", config).want(200, `"OFFLINE":{`)
	n.call("PUT /tables/sales", config).want(404)
	n.call("GET /tables").is(`{"tables":[]}`)
	n.call("POST /tables", config).want(200, `"unrecognizedProperties":{"/what":2}`,
		`"withoutEffect":["/tableIndexConfig/invertedIndexColumns","/tenants","/tableIndexConfig/bloomFilterColumns/1"]`)
	n.call("POST /tables", config).want(409, "already exists")
	n.call("POST /schemas", schemaOf("spare", "a INT")).want(200)
	n.stop()

	n = startOn(t, database)
	layout := func(sortKey []int, bloom int) {
		t.Helper()
		snapshot := n.engine.Catalog.Snapshot()
		defer snapshot.Close()
		table, _ := snapshot.Lookup("sales")
		for i, column := range table.Columns {
			if column.Bloom != (i == bloom) || column.NotNull != (i == 0) || !slices.Equal(table.SortKey, sortKey) {
				t.Fatalf("the table is %+v", table.Schema)
			}
		}
	}
	layout([]int{3}, 0)
	n.call("GET /schemas").is(`["sales","spare"]`)
	n.call("GET /tables?type=offline").is(`{"tables":["sales"]}`)
	n.call("GET /tables?type=REALTIME").is(`{"tables":[]}`)
	n.call("GET /tables?type=warm").want(400)
	n.call("GET /tables/sales_OFFLINE").want(200, `{"OFFLINE":{`, `"tableName":"sales_OFFLINE"`, `"sortedColumn":["at"]`)
	n.call("GET /tables/sales_REALTIME").want(404)
	n.call("GET /tables/sale/schema").want(404, `did you mean "sales"`)
	n.ingest("sales", "csv", "id,at,tags\n1,30,long;longer\n2,10,\n").want(200)
	n.rows(`SELECT id, price, tags FROM sales`, `[[2,4.0,null],[1,2.0,["long","longer"]]]`)

	n.call("PUT /tables/other", config).want(400, `that of table "sales"`)
	n.call("PUT /tables/sales_OFFLINE", configOf("sales_OFFLINE", `"fieldConfigList":[{"name":"at","indexes":{"bloom":{}}}]`)).want(200, "updated")
	n.stop()
	n = startOn(t, database)
	layout(nil, 3)
	n.ingest("sales", "csv", "id,at\n4,9\n3,8\n").want(200)
	n.rows(`SELECT id, price FROM sales WHERE "at" IN (8, 9, 10)`, `[[2,4.0],[4,null],[3,null]]`)
}

func TestRefusedConfigs(t *testing.T) {
	n := start(t)
	n.call("POST /schemas", schemaOf("t", "a INT", "b INT", "c INT[]")).want(200)
	for member, want := range map[string]string{
		`"upsertConfig":{"mode":"FULL"}`:                                                     "/upsertConfig is not supported",
		`"dedupConfig":{"hashFunction":"NONE"}`:                                              "/dedupConfig is not supported",
		`"segmentsConfig":{"crypterClassName":"x"}`:                                          "not encrypted",
		`"segmentsConfig":{"timeColumnName":"when"}`:                                         "which the schema lacks",
		`"tableIndexConfig":{"sortedColumn":["z"]}`:                                          "which the schema lacks",
		`"tableIndexConfig":{"bloomFilterConfigs":{"z":{}}}`:                                 "which the schema lacks",
		`"tableIndexConfig":{"streamConfigs":{"streamType":"kafka"}}`:                        "only a REALTIME table",
		`"tableIndexConfig":{"aggregateMetrics":true}`:                                       "not aggregated",
		`"tableIndexConfig":[1]`:                                                             "must be an object",
		`"ingestionConfig":{"continueOnError":true}`:                                         "whole or not at all",
		`"ingestionConfig":{"complexTypeConfig":{"delimiter":"."}}`:                          "not flattened",
		`"ingestionConfig":{"enrichmentConfigs":[{}]}`:                                       "only transformConfigs",
		`"task":{"taskTypeConfigsMap":{"PurgeTask":{}}}`:                                     "no background task",
		`"task":{"taskTypeConfigsMap":{"MergeRollupTask":{"1day.mergeType":"rollup"}}}`:      "no background task",
		`"query":{"expressionOverrideMap":{"a":"b"}}`:                                        "as they are written",
		ingestion("Groovy({a > 1}, a)"):                                                      "the filterFunction: Groovy",
		ingestion("a IN (SELECT 1)"):                                                         "function of one record",
		ingestion("", "a = (SELECT count(*) FROM other)"):                                    "function of one record",
		ingestion("", "a = sum(b)"):                                                          "function of one record",
		ingestion("", "a = unnest(c)"):                                                       "function of one record",
		ingestion("", "a = row_number() OVER ()"):                                            "function of one record",
		ingestion("", "a = b) FROM t --"):                                                    `the transform of column "a"`,
		ingestion("", "a = c"):                                                               "cannot be filled from INT[]",
		ingestion("", "a = a + 1"):                                                           "computed from itself",
		ingestion("", "a = b", "b = a"):                                                      "computed from itself",
		ingestion("", "a = b", "A = 2"):                                                      "a second transform",
		ingestion("", "z = b"):                                                               "no such column",
		`"ingestionConfig":{"transformConfigs":[{"columnName":"a","transformFunction":{}}]}`: "must be a string",
	} {
		n.call("POST /tables", configOf("t", member)).want(400, want)
	}
	n.call("POST /tables", `{"tableName":"t_REALTIME","tableType":"OFFLINE"}`).want(400, "no type but _OFFLINE")
	n.call("POST /tables", `{"tableName":"t"}`).want(400, "/tableType must be OFFLINE")
	n.call("GET /tables").is(`{"tables":[]}`)
}

func TestSchemaGainsColumns(t *testing.T) {
	database := t.TempDir()
	n := startOn(t, database)
	n.create(schemaOf("t", "a INT", "b STRING"), configOf("t"))
	n.ingest("t", "csv", "a,b\n1,x\n").want(200)
	n.call("PUT /schemas/t?force=true", schemaOf("t", "a INT")).want(400, `lacks the column "b"`)
	n.call("POST /schemas", schemaOf("t", "a LONG", "b STRING")).want(400, "changes the type")
	with := func(spec string) string {
		return strings.Replace(schemaOf("t", "b STRING", "a INT", "tags INT[]"), "[", "["+spec+",", 1)
	}
	n.call("PUT /schemas/t", with(`{"name":"c","dataType":"INT","notNull":true}`)).want(400, "cannot be NOT NULL")
	n.rows("SELECT * FROM t", `[[1,"x"]]`)
	if got := n.call("GET /schemas/t").body; strings.Contains(got, "tags") {
		t.Errorf("a refused change shows in %s", got)
	}
	n.call("PUT /schemas/t", with(`{"name":"c","dataType":"STRING","transformFunction":"upper(b)"}`)).want(200, `are NULL in the new column "c"`)
	n.stop()
	n = startOn(t, database)
	n.ingest("t", "csv", "a,b,tags\n2,y,5;6\n").want(200)
	n.rows("SELECT * FROM t", `[[1,"x",null,null],[2,"y","Y",[5,6]]]`)
	n.local("ALTER TABLE t ADD COLUMN d DOUBLE")
	n.call("GET /tables/t/schema").want(200, `{"dataType":"DOUBLE","name":"d"}`, `"transformFunction":"upper(b)"`)
}

func TestTablesThatSQLMade(t *testing.T) {
	n := start(t)
	n.local(`CREATE TABLE made (id LONG NOT NULL, day DATE, cost DECIMAL(9, 2) DEFAULT 7, tags STRING[], "at" TIMESTAMP, s STRUCT(x INT)) WITH (sort_key = 'id', bloom_filter = 'day')`)
	n.local("CREATE VIEW seen AS SELECT 1")
	n.call("GET /tables").is(`{"tables":["made"]}`)
	n.call("GET /schemas").is(`["made"]`)
	n.call("GET /tables/seen").want(404)
	n.call("POST /schemas", schemaOf("seen", "a INT")).want(200)
	n.call("POST /tables", configOf("seen")).want(409, `view "seen"`)
	schema := n.call("GET /tables/made/schema")
	schema.is(`{"dateTimeFieldSpecs":[{"dataType":"TIMESTAMP","format":"1:MILLISECONDS:TIMESTAMP","granularity":"1:MILLISECONDS","name":"at"}],` +
		`"dimensionFieldSpecs":[{"dataType":"LONG","name":"id","notNull":true},{"dataType":"STRING","name":"day"},{"dataType":"BIG_DECIMAL","name":"cost"},` +
		`{"dataType":"STRING","name":"tags","singleValueField":false},{"dataType":"JSON","name":"s"}],"metricFieldSpecs":[],"schemaName":"made"}`)
	var config map[string]json.RawMessage
	n.call("GET /tables/made").want(200, `"bloomFilterColumns":["day"],"sortedColumn":["id"]`).decode(&config)
	n.call("PUT /schemas/made", schema.body).want(200)
	n.call("PUT /tables/made", string(config["OFFLINE"])).want(200)
	n.ingest("made", "csv", "id,day\n2,2024-02-29\n").want(200)
	n.ingest("made", "json", `{"id":3,"cost":1.25,"s":{"x":4}}`).want(200)
	n.rows("SELECT id, day, cost, s FROM made", `[[2,"2024-02-29","7.00",null],[3,null,"1.25",{"x":4}]]`)
}

func TestSegments(t *testing.T) {
	n := start(t)
	n.create(schemaOf("t", "a INT"), configOf("t", `"segmentsConfig":{"timeColumnName":"a"}`))
	n.call("GET /segments/t").is(`[{"OFFLINE":[]}]`)
	for _, rows := range []string{"1\n5\n", "2\n", "3\n", "4\n"} {
		n.ingest("t", "csv", "a\n"+rows).want(200)
	}
	var listed []struct{ Offline []string }
	n.call("GET /segments/t_OFFLINE?type=OFFLINE").decode(&listed)
	names := listed[0].Offline
	n.call("GET /segments/t/"+names[0]+"/metadata").want(200, `"segment.total.docs":"2"`, `"segment.start.time.raw":"1"`, `"segment.end.time.raw":"5"`)
	n.call("GET /segments/t/none/metadata").want(404)
	n.call("GET /segments/none").want(404)

	n.call("DELETE /segments/t?segments="+names[0]+"&segments=none").want(404, "no segment")
	n.call("DELETE /segments/t?segments=").want(404)
	n.call("DELETE /segments/t?segment="+names[0]).want(400, "is unknown")
	n.call("DELETE /segments/t//").want(404)
	n.call("DELETE /segments/t/").want(404)
	n.rows("SELECT count(*) FROM t", `[[5]]`)
	n.call("DELETE /segments/t/"+names[1]).want(200, "deleted: 1")
	n.call("DELETE /segments/t?type=offline&segments="+names[0]+","+names[3]).want(200, "deleted: 2")
	n.rows("SELECT a FROM t", `[[3]]`)
	n.call("DELETE /segments/t?type=offline").want(200, "deleted: 1")
	n.rows("SELECT count(*) FROM t", `[[0]]`)
	if left := pathsUnder(n.cfg.Database, "*.parquet"); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}
