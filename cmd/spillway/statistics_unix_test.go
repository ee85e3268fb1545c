//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/stats"
)

// gatedStore is the SQLite store, but before it purges the table "late" it makes a file, and waits until that is removed.
type gatedStore struct {
	stats.Store
	gate string
}

func (g gatedStore) Purge(table string) error {
	if table == "late" {
		for err := os.WriteFile(g.gate, nil, 0o666); err == nil; _, err = os.Stat(g.gate) {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return g.Store.Purge(table)
}

func init() {
	stats.Register("gated", func(settings map[string]string) (stats.Store, error) {
		inner, err := store.OpenSQLite(settings[config.KeyStatsDir])
		return gatedStore{inner, settings[config.StatsPrefix+"gate"]}, err
	})
}

// collected returns how many segments the broker has written to its store since it started.
func (c *testCluster) collected() string {
	_, rest, _ := strings.Cut(mustSend(c.t, "GET", c.broker.url("http")+"/metrics", ""), "\nspillway_statistics_segments_collected_total ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

func (c *testCluster) wantStatistics(table string, parts ...string) {
	c.t.Helper()
	got := mustSend(c.t, "GET", c.broker.url("http")+"/statistics/tables/"+table, "")
	for _, part := range parts {
		if !strings.Contains(got, part) {
			c.t.Fatalf("the statistics of %s lack %s: %s", table, part, got)
		}
	}
}

func exactRows(n int) string { return fmt.Sprintf(`"rows":{"confidence":"exact","value":%d}`, n) }

func TestClusterStatistics(t *testing.T) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "flights"))
	if err != nil {
		t.Fatal(err)
	}
	defer kafka.Close()
	c := startCluster(t, 1)
	controller := c.controller.url("controller-http")
	elsewhere := func(sql string) { // The broker hears of it only through etcd.
		mustSend(t, "POST", controller+"/sql", fmt.Sprintf(`{"sql": %q}`, sql))
	}
	check := func(what, got, want string) {
		t.Helper()
		if got = strings.TrimSpace(got); got != want {
			t.Fatalf("%s: got %s, want %s", what, got, want)
		}
	}

	mustSend(t, "POST", controller+"/schemas", `{"schemaName": "flights", "dimensionFieldSpecs": [{"name": "n", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH", "granularity": "1:DAYS"}]}`)
	mustSend(t, "POST", controller+"/tables", `{"tableName": "flights", "tableType": "OFFLINE", "segmentsConfig": {"timeColumnName": "day"}}`)
	elsewhere("INSERT INTO flights (n, day) SELECT i, 16071 FROM range(100) r(i)")
	elsewhere("INSERT INTO flights (n, day) SELECT i, 16073 FROM range(50) r(i)")
	for _, table := range []string{"dropped", "late"} {
		elsewhere("CREATE TABLE " + table + " AS SELECT 1 AS x")
	}
	eventually(t, "the segments arrive unasked", func() bool { return c.collected() == "4" })
	const day = 24 * 60 * 60 * 1000
	flights := []string{exactRows(150), fmt.Sprintf(`"firstMs":%d,"lastMs":%d`, 16071*day, 16073*day), `"max":{"confidence":"exact","value":"99"}`}
	c.wantStatistics("flights", flights...)

	c.broker.stop()
	c.broker.launch().awaitReady()
	c.wantStatistics("flights", flights...)
	c.wantStatistics("dropped", exactRows(1))
	check("collected after a restart", c.collected(), "0")

	c.broker.kill()
	file := filepath.Join(c.broker.dir, "stats", store.FileName)
	if _, err := os.Stat(file); cmp.Or(err, os.WriteFile(file, []byte(strings.Repeat("garbage", 9999)), 0o666)) != nil {
		t.Fatalf("cannot spoil the store: %v", err)
	}
	c.broker.launch().awaitReady()
	eventually(t, "the store is filled again", func() bool { return c.collected() == "4" })
	c.wantStatistics("flights", flights...)

	c.broker.stop()
	elsewhere("DROP TABLE dropped")
	elsewhere("DROP TABLE late")
	gate := filepath.Join(c.dir, "gate")
	c.broker.args = append(c.broker.args, "--set=pinot.broker.stats.store=gated", "--set=pinot.broker.stats.gate="+gate)
	c.broker.launch().awaitReady()
	orphans, purged := c.broker.url("http")+"/statistics/orphaned", make(chan string, 1)
	go func() {
		_, text, _ := send("DELETE", orphans, "")
		purged <- text
	}()
	eventually(t, "the purge has found that late is not served", func() bool { _, err := os.Stat(gate); return err == nil })
	elsewhere("CREATE TABLE late AS SELECT i AS x FROM range(7) r(i)")
	c.wantRows("SHOW TABLES", `[["flights"],["late"]]`)
	if err := os.Remove(gate); err != nil {
		t.Fatal(err)
	}
	check("purged", <-purged, `{"numPurged":1,"purgedTables":["dropped"]}`)
	c.wantStatistics("flights", flights...)
	check("collected, which is late's one segment", c.collected(), "1")
	c.wantStatistics("late", exactRows(7))
	check("purged again", mustSend(t, "DELETE", orphans, ""), `{"numPurged":0,"purgedTables":[]}`)

	mustSend(t, "POST", controller+"/tables", fmt.Sprintf(`{"tableName": "flights", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "day"},
		"tableIndexConfig": {"streamConfigs": {"streamType": "kafka", "stream.kafka.topic.name": "flights", "stream.kafka.broker.list": %q}}}`, kafka.ListenAddrs()[0]))
	c.wantStatistics("flights", fmt.Sprintf(`"timeBoundaryMs":%d`, 16073*day), `"rows":null`) // Its realtime side has sealed nothing.
	c.wantStatistics("flights_OFFLINE", flights...)
}
