package controllerapi_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/controller"
)

func TestRetention(t *testing.T) {
	n := start(t)
	c := controller.New(n.engine.Catalog, n.engine, n.engine.Store.TempDir)
	define := func(name, dataType, format, more string) reply {
		n.call("POST /schemas", fmt.Sprintf(`{"schemaName":%q,"dateTimeFieldSpecs":[{"name":"t","dataType":%q,"format":%q,"granularity":"1:DAYS"}]}`, name, dataType, format)).want(200)
		return n.call("POST /tables", configOf(name, `"segmentsConfig":{"retentionTimeUnit":"days","retentionTimeValue":"10"`+more+`}`))
	}
	const timed = `,"timeColumnName":"t"`
	// Each statement makes a segment. Day 19,723 is the first of 2024.
	for _, table := range []struct{ name, dataType, format, more, old, mixed, warning string }{
		{"days", "INT", "1:DAYS:EPOCH", timed, "(19723)", "(19720), (19724)", ""},
		{"seconds", "LONG", "EPOCH|SECONDS", timed, "(1704067200)", "(1), (1704153600)", ""},
		{"dates", "STRING", "SIMPLE_DATE_FORMAT|yyyyMMdd", timed, "('20240101')", "('20231201'), ('20240102')", ""},
		{"wrongUnit", "LONG", "EPOCH|MILLISECONDS", timed, "(1704067200)", "(NULL), (NULL)", ""},
		{"unsorted", "STRING", "SIMPLE_DATE_FORMAT|ddMMyyyy", timed, "('01012024')", "('02012024'), ('01122023')", "no format in which"},
		{"untimed", "INT", "1:DAYS:EPOCH", "", "(19723)", "(19720), (19724)", "no timeColumnName"},
		{"refreshed", "INT", "1:DAYS:EPOCH", timed + `,"segmentPushType":"REFRESH"`, "(19723)", "(19720), (19724)", "no row of a REFRESH"},
	} {
		define(table.name, table.dataType, table.format, table.more).want(200, table.warning)
		n.local("INSERT INTO " + table.name + " VALUES " + table.old)
		n.local("INSERT INTO " + table.name + " VALUES " + table.mixed)
	}
	due := time.Date(2024, 1, 11, 0, 0, 0, 0, time.UTC)
	for _, step := range []struct {
		now           time.Time
		dropped, left int
	}{{due, 0, 3}, {due.Add(time.Millisecond), 3, 2}, {due.Add(time.Hour), 0, 2}, {due.AddDate(50, 0, 0), 3, 0}} {
		if dropped, err := c.Expire(t.Context(), step.now); err != nil || dropped != step.dropped {
			t.Errorf("at %v, dropped %d: %v", step.now, dropped, err)
		}
		for table, left := range map[string]int{"days": step.left, "seconds": step.left, "dates": step.left, "wrongUnit": 3, "unsorted": 3, "untimed": 3, "refreshed": 3} {
			n.rows("SELECT count(*) FROM "+table, fmt.Sprintf("[[%d]]", left))
		}
	}
	for segments, part := range map[string]string{
		`"retentionTimeValue":"3"`:                              "/retentionTimeUnit must be DAYS",
		`"retentionTimeValue":"3","retentionTimeUnit":"MONTHS"`: "/retentionTimeUnit must be DAYS",
		`"retentionTimeValue":"0","retentionTimeUnit":"DAYS"`:   "/retentionTimeValue must be a whole number",
		`"replication":"0"`:                                     "/replication must be a whole number from 1 to 64",
	} {
		n.call("PUT /tables/days", configOf("days", `"segmentsConfig":{`+segments+`}`)).want(400, part)
	}
}

func TestReplicationIsKept(t *testing.T) {
	database := t.TempDir()
	n := startOn(t, database)
	n.local("CREATE TABLE t WITH (replication = 3) AS SELECT 1 a")
	n.local("ALTER TABLE t ADD COLUMN b INT")
	n.stop()
	n = startOn(t, database)
	n.call("GET /tables/t").want(200, `"replication":"3"`)
	n.call("GET /segments/t/servers").want(200, `[{"serverToSegmentsMap":{"local":["`, `"tableName":"t_OFFLINE"`)
	n.call("POST /sql", `{"sql":"CREATE TABLE u (a INT) WITH (replication = 0)"}`).want(200, "replication must be a whole number")
}
