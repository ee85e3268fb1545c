package stream_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// example returns one of Pinot's files, with the address of the rig's Kafka.
func (r *rig) example(name string) string {
	content, err := os.ReadFile(filepath.Join(sqltest.Shared(r.t, "data/pinot-examples"), name))
	check(r.t, err)
	return strings.ReplaceAll(string(content), "localhost:19092", r.kafka.ListenAddrs()[0])
}

func (r *rig) ingest(table, format, content string) {
	r.t.Helper()
	g, err := r.controller.NewIngestion(nil, table, `{"inputFormat":"`+format+`"}`)
	check(r.t, err)
	check(r.t, g.FromUpload(r.t.Context(), "file", strings.NewReader(content)))
}

// texts returns a query's one column of text.
func (r *rig) texts(sql string) (texts []string) {
	var rows [][1]string
	check(r.t, json.Unmarshal([]byte(r.query(sql)), &rows))
	for _, row := range rows {
		texts = append(texts, row[0])
	}
	return texts
}

func (r *rig) response(sql string) string {
	body, _ := json.Marshal(object{"sql": sql})
	return r.call("POST /sql", string(body))
}

// awaitConsuming waits until each partition of a table has found where it starts.
func (r *rig) awaitConsuming(table string, partitions int) {
	r.t.Helper()
	r.eventually("every partition consumes", func() bool {
		var info struct{ Partitions []consuming.Progress }
		reply := r.call("GET /tables/"+table+"/consumingSegmentsInfo", "")
		check(r.t, json.Unmarshal([]byte(reply), &info))
		return len(info.Partitions) == partitions && strings.Count(reply, `"state":"consuming"`) == partitions
	})
}

// seal commits all that a table has read, and lets it go on.
func (r *rig) seal(table string) {
	r.t.Helper()
	r.call("POST /tables/"+table+"/pauseConsumption", "")
	r.eventually("all is sealed", func() bool {
		return strings.Contains(r.call("GET /tables/"+table+"/pauseStatus", ""), `"consumingSegments":[]`)
	})
	r.call("POST /tables/"+table+"/resumeConsumption", "")
}

func (r *rig) expire(now time.Time, segments int) {
	r.t.Helper()
	dropped, err := r.controller.Expire(r.t.Context(), now)
	if check(r.t, err); dropped != segments {
		r.t.Fatalf("%d segments expired at %v, not %d", dropped, now, segments)
	}
}

func TestHybridAirlineStats(t *testing.T) {
	const flights = "flights-realtime"
	r := newRig(t, 1, kfake.SeedTopics(2, flights))
	r.create(r.example("airlineStats_schema.json"), r.example("airlineStats_offline_table_config.json"))
	contains(t, r.call("POST /tables", r.example("airlineStats_realtime_table_config.json")), "airlineStats_REALTIME successfully added")
	for day := 1; day <= 3; day++ {
		r.ingest("airlineStats_OFFLINE", "avro", r.example(fmt.Sprintf("airlineStats_data_2014-01-%02d.avro", day)))
	}
	const byDay = "SELECT DaysSinceEpoch, count(*), sum(ArrDelay) FROM airlineStats GROUP BY 1 ORDER BY 1"
	const offlineDays = `[[16071,289,4283],[16072,403,8952],[16073,409,8169]`
	r.want("SELECT count(*) FROM airlineStats", "[[1101]]")
	r.want(byDay, offlineDays+"]")
	contains(t, r.response("SELECT 1 FROM airlineStats LIMIT 1"), `"tablesQueried":["airlineStats"]`,
		`"timeBoundaries":[{"table":"airlineStats","timeColumn":"DaysSinceEpoch","timeValue":"16073","timeMs":1388707200000,"pinned":false}]`)

	producer := r.client(kgo.DefaultProduceTopic(flights))
	lastDay := r.texts("SELECT to_json(f)::STRING FROM (SELECT * EXCLUDE (ts, tsRaw) FROM airlineStats_OFFLINE WHERE DaysSinceEpoch = 16073) AS f")
	produce(t, producer, 0, lastDay...)
	for i := range lastDay {
		lastDay[i] = strings.Replace(lastDay[i], `"DaysSinceEpoch":16073`, `"DaysSinceEpoch":16074`, 1)
	}
	produce(t, producer, 1, lastDay...)
	r.await("SELECT count(*) FROM airlineStats_REALTIME", "[[818]]")
	r.want(byDay, offlineDays+",[16074,409,8169]]")
	contains(t, r.query("EXPLAIN SELECT count(*) FROM airlineStats"), "Time boundary of airlineStats: offline has DaysSinceEpoch <= 16072 (2014-01-02 23:59:59.999 UTC)")

	// The realtime side keeps five days. When it loses the last offline day, the offline side answers for that again.
	r.seal("airlineStats")
	r.expire(time.Date(2014, 1, 8, 0, 0, 0, 0, time.UTC), 0)
	r.expire(time.Date(2014, 1, 8, 0, 0, 1, 0, time.UTC), 1)
	r.want("SELECT count(*) FROM airlineStats_REALTIME", "[[409]]")
	r.want(byDay, offlineDays+",[16074,409,8169]]")
	r.expire(time.Now(), 1)
	r.want("SELECT count(*) FROM airlineStats", "[[1101]]")
}

const hybridSchema = `{"schemaName":"t","dimensionFieldSpecs":[{"name":"side","dataType":"STRING"}],
	"dateTimeFieldSpecs":[{"name":"time","dataType":%q,"format":%q,"granularity":"1:HOURS"}]}`

func (r *rig) createHybrid(dataType, format, frequency string) {
	segments := object{"segmentsConfig": object{"timeColumnName": "time", "segmentPushFrequency": frequency}}
	r.create(fmt.Sprintf(hybridSchema, dataType, format), r.config(nil, nil, segments))
	segments["tableName"], segments["tableType"] = "t", "OFFLINE"
	offline, _ := json.Marshal(segments)
	r.call("POST /tables", string(offline))
}

func TestHybridSplitsEveryFormat(t *testing.T) {
	const day = 86400
	for format, c := range map[string]struct {
		dataType string
		of       func(time.Time) any
	}{
		"1:DAYS:EPOCH":                          {"INT", func(at time.Time) any { return at.Unix() / day }},
		"1:SECONDS:EPOCH":                       {"LONG", func(at time.Time) any { return at.Unix() }},
		"EPOCH|MILLISECONDS":                    {"LONG", func(at time.Time) any { return at.UnixMilli() }},
		"TIMESTAMP":                             {"TIMESTAMP", func(at time.Time) any { return at.UnixMilli() }},
		"1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd":    {"INT", func(at time.Time) any { return at.Format("20060102") }},
		"SIMPLE_DATE_FORMAT|yyyy-MM-dd'T'HH:mm": {"STRING", func(at time.Time) any { return at.Format("2006-01-02T15:04") }},
	} {
		t.Run(format, func(t *testing.T) {
			r := newRig(t, 1)
			r.createHybrid(c.dataType, format, "DAILY")
			record := func(side string, day int) string { // Day 0 is the last of a month.
				text, _ := json.Marshal(object{"side": fmt.Sprint(side, day), "time": c.of(time.Date(2024, 3, day, 12, 0, 0, 0, time.UTC))})
				return string(text)
			}
			const sides = `SELECT string_agg(side, ' ' ORDER BY side) FROM t`
			r.produce(0, record("r", -1), record("r", 2), `{"side":"timeless"}`)
			r.await(sides, `[["r-1 r2 timeless"]]`)
			r.ingest("t", "json", record("o", -1)+record("o", 0)+record("o", 1))
			r.want(sides, `[["o-1 o0 o1 r2 timeless"]]`) // An older realtime row does not take the last day away.
			r.produce(0, record("r", 0), record("r", 1))
			r.await(sides, `[["o-1 o0 r1 r2 timeless"]]`)
		})
	}
}

func TestHybridBoundaryMoves(t *testing.T) {
	r := newRig(t, 1)
	r.createHybrid("LONG", "1:MINUTES:EPOCH", "HOURLY")
	const sides = `SELECT string_agg(side || "time", ' ' ORDER BY "time") FROM t`
	if status, reply := r.send("POST /tables/t/timeBoundary", ""); status != 400 {
		t.Errorf("pinning the boundary of no rows gave %d %s", status, reply)
	}
	r.ingest("t", "csv", "side,time\no,100\no,150\no,170\no,200\no,900\n")
	for _, change := range []string{"DELETE FROM t", "TRUNCATE t", "UPDATE t SET side = 'x'", "EXPLAIN DELETE FROM t WHERE side = 'r'"} {
		contains(t, fmt.Sprint(r.ask(change).Exceptions), "name t_OFFLINE")
	}
	r.query(`DELETE FROM t_OFFLINE WHERE "time" = 900`)
	r.produce(0, `{"side":"r","time":100}`, `{"side":"r","time":170}`, `{"side":"r","time":200}`, `{"side":"r","time":201}`)
	r.await(sides, `[["o100 o150 r170 r200 r201"]]`)

	r.call("POST /tables/t/timeBoundary", "")
	r.ingest("t", "csv", "side,time\no,201\no,300\n")
	r.restart()
	r.want(sides, `[["o100 o150 o170 o200 r201"]]`)
	contains(t, r.response("SELECT count(*) FROM t"), `"timeValue":"200","timeMs":12000000,"pinned":true`)
	r.call("DELETE /tables/t/timeBoundary", "")
	r.want(sides, `[["o100 o150 o170 o200 o201 o300"]]`)
}

func TestHybridNames(t *testing.T) {
	r := newRig(t, 1)
	r.createHybrid("INT", "1:DAYS:EPOCH", "DAILY")
	r.query(`INSERT INTO t VALUES ('o', 1)`)
	r.want("SHOW TABLES", `[["t"]]`)
	contains(t, r.call("GET /tables/t", ""), `"tableName":"t_OFFLINE"`, `"tableName":"t_REALTIME"`)
	contains(t, r.call("GET /segments/t", ""), `[{"OFFLINE":["`, `{"REALTIME":[]}]`)
	contains(t, r.call("GET /tables?type=realtime", ""), `["t"]`)
	r.call("PUT /schemas/t", strings.Replace(fmt.Sprintf(hybridSchema, "INT", "1:DAYS:EPOCH"), "[", `[{"name":"more","dataType":"INT"},`, 1))
	r.produce(0, `{"side":"r","time":2,"more":5}`)
	r.await("SELECT side, more FROM t ORDER BY 1", `[["o",null],["r",5]]`)
	r.query("ALTER TABLE t_OFFLINE ADD COLUMN own INT DEFAULT 3")
	r.want("SELECT side, own FROM t ORDER BY 1", `[["o",3],["r",null]]`)

	for sql, want := range map[string]string{
		"CREATE OR REPLACE TABLE t (a INT)": "already exists", "CREATE VIEW t_OFFLINE AS SELECT 1": "already exists",
	} {
		contains(t, fmt.Sprint(r.ask(sql).Exceptions), want)
	}
	_, reply := r.send("PUT /tables/t", `{"tableName":"t","tableType":"OFFLINE"}`)
	contains(t, reply, "must name the time column that table t_REALTIME names")
	_, reply = r.send("DELETE /segments/t", "")
	contains(t, reply, "is hybrid")
	_, err := r.controller.NewIngestion(nil, "t_REALTIME", `{"inputFormat":"csv"}`)
	contains(t, fmt.Sprint(err), "only an OFFLINE table takes files")

	contains(t, r.call("DELETE /tables/t?type=offline", ""), "[t_OFFLINE] deleted")
	r.want("SELECT side FROM t", `[["r"]]`)
	contains(t, fmt.Sprint(r.ask("FROM t_OFFLINE").Exceptions), "unknown table")
	r.query("DROP TABLE t")
	contains(t, r.call("GET /tables", ""), `"tables":[]`)
}

func TestPermissionsKnowBothSidesByTheRawName(t *testing.T) {
	r := newRig(t, 1)
	r.createHybrid("INT", "1:DAYS:EPOCH", "DAILY")
	users, _, err := auth.Load(config.Serving{BrokerAccess: map[string]string{
		"principals": "only,never", "principals.only.password": "p", "principals.only.tables": "t",
		"principals.never.password": "p", "principals.never.excludeTables": "t",
	}})
	check(t, err)
	for _, sql := range []string{"FROM t", "FROM t_OFFLINE", "FROM T_realtime", "INSERT INTO t_OFFLINE VALUES ('o', 1)", "DROP TABLE t_REALTIME"} {
		for _, name := range []string{"never", "only"} {
			user, _ := users.Secret(name)
			result := r.engine.Execute(t.Context(), session.Remote("http", user), sql)
			if result.Close(); (name == "never") != (fault.CodeOf(result.Err()) == fault.Denied) || name == "only" && result.Err() != nil {
				t.Errorf("%s, as %s: %v", sql, name, result.Err())
			}
		}
	}
}
