package httpapi_test

import (
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/stats"
)

func TestStatisticsRoutes(t *testing.T) {
	dir := t.TempDir()
	left, err := store.OpenSQLite(dir)
	expect.OK(t, err)
	for _, table := range []string{"gone", "secret"} {
		expect.OK(t, left.Put(table, []stats.Segment{{Name: "s"}}))
	}
	expect.OK(t, left.Close())
	s := serve(t, append(users("ann,bob", "ann.permissions=READ,DELETE_STATISTICS", "ann.excludeTables=secret,hidden", "bob.permissions=READ,CREATE,UPDATE,DELETE"),
		"pinot.broker.stats.dir="+dir)...)
	s.Must("CREATE TABLE t AS SELECT 9007199254740993 AS big, [1] AS list; CREATE TABLE hidden (a INT); CREATE VIEW v AS FROM t")
	ann, bob := s.as("ann"), s.as("bob")
	known := ann.want(ann.do("GET /statistics/tables/T", ""), "200",
		`"rows":{"confidence":"exact","value":1}`, `"max":{"confidence":"exact","value":"9007199254740993"}`, `"timeRange":null`, `"min":null,"name":"list"`)
	ann.want(ann.do("GET /statistics/tables/hidden", ""), "403")
	ann.want(ann.sql("SHOW STATS FOR hidden"), "403")
	ann.want(ann.do("GET /statistics/tables/nothing", ""), "404")
	ann.want(ann.do("GET /statistics/tables/v", ""), "404", "is a view")

	s.want(s.do("DELETE /statistics/orphaned", ""), "401")
	bob.want(bob.do("DELETE /statistics/orphaned", ""), "403", "DELETE_STATISTICS")
	ann.want(ann.do("DELETE /statistics/orphaned", ""), `200 {"numPurged":2,"purgedTables":["gone"]}`)
	ann.want(ann.do("DELETE /statistics/orphaned", ""), `200 {"numPurged":0,"purgedTables":[]}`)
	ann.want(ann.do("GET /statistics/tables/t", ""), "200", known.text)
}

func TestStatisticsRoutesWhenCollectionIsOff(t *testing.T) {
	s := serve(t, "pinot.broker.stats.enabled=false")
	s.Must("CREATE TABLE t AS SELECT 1 AS a")
	for _, route := range []string{"GET /statistics/tables/t", "DELETE /statistics/orphaned"} {
		s.want(s.do(route, ""), "404", "pinot.broker.stats.enabled")
	}
}
