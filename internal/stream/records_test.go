package stream_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/consuming"
)

func schemaOf(columns ...string) string {
	var specs []string
	for _, column := range columns {
		words := strings.Fields(column)
		element, many := strings.CutSuffix(words[1], "[]")
		specs = append(specs, fmt.Sprintf(`{"name":%q,"dataType":%q,"singleValueField":%t,"notNull":%t}`, words[0], element, !many, len(words) > 2))
	}
	return `{"schemaName":"t","dimensionFieldSpecs":[` + strings.Join(specs, ",") + `]}`
}

func TestRecordsFillEveryType(t *testing.T) {
	r := newRig(t, 1)
	r.create(schemaOf("i INT", "l LONG", "f FLOAT", "d DOUBLE", "b BOOLEAN", "ts TIMESTAMP", "s STRING", "y BYTES", "j JSON", "m BIG_DECIMAL", "a INT[]"),
		r.config(nil, nil, nil))
	r.produce(0,
		`{"i":-2147483648,"l":9223372036854775807,"f":1.5,"d":1e-3,"b":true,"ts":1709164800123,"s":"plain","y":"00ff","j":{"k": [1, 2]},"m":1.25,"a":[1,2]}`,
		"\n{\n \"a\": 3, \"m\": \"7\", \"s\": \"\\u00e9\\n\\\"\", \"ts\": \"2024-02-29 01:02:03\", \"b\": \"false\", \"d\": \"2\", \"f\": 2, \"l\": \"5\", \"i\": 4.0, \"other\": {\"i\": 9}\n}\n",
		`{"S":"inexact","s":{"n": 1},"I":1,"l":null,"L":2}`,
		"\uFEFF{}\r")
	const want = `[[-2147483648,9223372036854775807,1.5,0.001,true,"2024-02-29 00:00:00.123","plain","00ff","{\"k\":[1,2]}","1.25",[1,2]],` +
		`[4,5,2.0,2.0,false,"2024-02-29 01:02:03.0","é\n\"",null,null,"7",[3]],` +
		`[1,null,null,null,null,null,"{\"n\":1}",null,null,null,null],[null,null,null,null,null,null,null,null,null,null,null]]`
	r.await("SELECT count(*) FROM t", "[[4]]")
	r.want("SELECT * FROM t", want)
	r.call("POST /tables/t/forceCommit", "")
	r.want("SELECT * FROM t", want)
}

func TestTransformsAndTheFilter(t *testing.T) {
	r := newRig(t, 1)
	transform := func(column, function string) object {
		return object{"columnName": column, "transformFunction": function}
	}
	r.create(schemaOf("id LONG", "city STRING", "day TIMESTAMP", "seen LONG"), r.config(nil, object{
		"transformConfigs": []object{
			transform("city", "upper(jsonPathString(place, '$.city'))"), transform("day", "fromEpochDays(days)"), transform("seen", "now()"),
		},
		"filterConfig": object{"filterFunction": "id % 2 = 1"},
	}, nil))
	r.produce(0, `{"id":0,"place":{"city":"Oslo"},"days":1}`, `{"id":1,"days":2}`, `{"id":2,"days":"soon"}`, `{"id":4,"city":"given"}`)
	r.await("SELECT id, city, day FROM t", `[[0,"OSLO","1970-01-02 00:00:00.0"],[4,"given",null]]`)
	r.ahead.Store(1e15)
	r.produce(0, `{"id":6}`)
	r.await("SELECT max(seen) - min(seen) >= 1e9 FROM t", "[[true]]")
	r.awaitPartition(0, "the failed transform is counted", func(p consuming.Progress) bool { return p.BadRecords == 1 && p.Offset == 5 })
}

var badRecords = [][2]string{
	{`{"id":1,`, "malformed JSON"},
	{`[1]`, "not a JSON object"},
	{``, "no value"},
	{"{\"id\":1,\"name\":\"\xff\"}", "not UTF-8"},
	{`{"id":"seven"}`, `column \"id\"`},
	{`{"id":1.5}`, "fraction"},
	{`{"id":9223372036854775808}`, "9223372036854775808"},
	{`{"name":"nameless"}`, "cannot be NULL"},
	{`{"id":1} {"id":2}`, "the end of the record"},
	{`{"id":1,"x":` + strings.Repeat("[", 5000), "nest more than"},
}

func TestBadRecordsAreSkippedCountedAndKept(t *testing.T) {
	r := newRig(t, 1)
	var values []string
	for i, bad := range badRecords {
		values = append(append(values, events(300*i, 300*i+300)...), bad[0])
	}
	r.produce(0, values...)
	r.create(schemaOf("id LONG required", "name STRING"), r.config(nil, nil, nil))
	r.awaitEvents(300 * len(badRecords))
	r.awaitPartition(0, "all are counted", func(p consuming.Progress) bool { return p.BadRecords == int64(len(badRecords)) })
	r.restart()
	kept := r.call("GET /tables/t/badRecords", "")
	for i, bad := range badRecords {
		contains(t, kept, bad[1], fmt.Sprintf(`"partition":0,"offset":%d,`, 301*i+300))
		contains(t, r.log.String(), fmt.Sprintf("partition=0 offset=%d ", 301*i+300))
	}
	contains(t, kept, `"value":"{\"id\":1.5}"`, `"valueBase64":`, `"bytes":5012`, `"badRecords":10,`)
}

func TestABadRecordStopsItsPartitionIfAsked(t *testing.T) {
	r := newRig(t, 2)
	r.produce(0, events(0, 5)[0], events(0, 5)[1], "junk", events(0, 5)[2])
	r.produce(1, events(3, 5)...)
	r.create(eventsSchema, r.config(nil, object{"continueOnError": false}, nil))
	stopped := func(p consuming.Progress) bool { return p.Activity == consuming.Stopped && p.LagRecords == 2 }
	contains(t, r.awaitPartition(0, "it stops", stopped).Error, "offset 2")
	r.awaitEvents(4)
	contains(t, fmt.Sprint(r.ask(census).Warnings), "partition 0", "offset 2")

	r.call("POST /tables/t/resumeConsumption", "")
	r.awaitPartition(0, "it stops again", stopped)
	r.call("PUT /tables/t", r.config(nil, object{"continueOnError": true}, nil))
	r.call("POST /tables/t/resumeConsumption", "")
	r.awaitEvents(5)
	r.call("POST /tables/t/forceCommit", "")
	contains(t, r.call("GET /tables/t/badRecords?partition=0", ""), `"badRecords":1,`, `"value":"junk"`)
}
