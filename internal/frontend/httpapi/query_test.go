package httpapi_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/expect"
)

const statusForErrors = "Pinot-Use-Http-Status-For-Errors"

func TestQueryRoutes(t *testing.T) {
	s := serve(t)
	for _, path := range []string{"/query", "/query/sql"} {
		r := s.want(s.do("POST "+path, `{"sql": "SELECT 7 / 2;", "trace": "true", "queryOptions": "; groupByMode=sql;clientQueryId=a"}`), "200 [[3]]", `["EXPR$0"]`)
		if r.header.Get("X-Pinot-Error-Code") != "-1" || r.ClientRequestID != "a" {
			t.Errorf("got %v and %s", r.header, r.text)
		}
		s.want(s.do("GET "+path+"?sql=SELECT+1", ""), "200 [[1]]")
		for _, change := range []string{"CREATE TABLE t AS SELECT 1", "EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1"} {
			s.want(s.do("GET "+path+"?sql="+url.QueryEscape(change), ""), "403 error 180", "POST")
		}
	}
	s.want(s.sql("CREATE TABLE t AS SELECT * FROM range(20)"), "200 done")
	s.want(s.sql("SELECT * FROM t"), "200 [[0],", `"numRowsResultSet":20`, `"numDocsScanned":20`, `"tablesQueried":["t"]`)
	s.want(s.sql("SELECT * FROM t", "dropResults=true"), "200 done")
	s.want(s.sql("EXPLAIN PLAN FOR SELECT 1"), "200 [[", `["SQL","PLAN"]`)
	s.want(s.do("POST /query", bodyOf("SELECT 1"), "database", "other"), "200 error 190")
	s.want(s.do("GET /health", ""), "200 OK")
	s.want(s.do("PUT /query", ""), "404 {")
}

func TestTheOperatorsDefaultLimitIsForTheSingleStageEngine(t *testing.T) {
	s := serve(t, "pinot.broker.default.query.limit=2")
	s.want(s.sql("SELECT * FROM range(3)"), "200 [[0],[1]]")
	s.want(s.sql("SELECT * FROM range(3) LIMIT 5"), "200 [[0],[1],[2]]")
	s.want(s.sql("SELECT * FROM range(3)", "useMultistageEngine=true"), "200 [[0],[1],[2]]")
	s.want(s.do("POST /query", bodyOf("SELECT * FROM range(3)")), "200 [[0],[1],[2]]")
}

func TestSetBeatsOptionWhichBeatsQueryOptions(t *testing.T) {
	s := serve(t)
	s.want(s.sql("SELECT 1 / 2", "INTEGERDIVISION=false"), "200 [[0.5]]")
	s.want(s.sql("SELECT 1 / 2 OPTION(integerDivision=true)", "integerDivision=false"), "200 [[0]]")
	s.want(s.sql("SET integerDivision=true; SET integerDivision=false; SELECT 1 / 2 OPTION(integerDivision=true)", "integerDivision=true"), "200 [[0.5]]")
	s.want(s.sql("SET dialect='standard'"), "200 done")
	s.want(s.sql("SELECT 1 / 2"), "200 [[0]]")
	s.want(s.sql("SET timeoutMs=5000; SELECT 1 OPTION(timeoutMs=soon)"), "200 error 700")
	s.want(s.sql("SELECT 1", "timeoutMs"), "200 error 700")
	s.want(s.sql("SET a=1;\nSELECT nope"), "200 error 710", "line 2, column 8")
}

func TestErrorCodesAndStatuses(t *testing.T) {
	s := serve(t, "pinot.broker.timeoutMs=200")
	for _, c := range []struct {
		sql          string
		code, status int
	}{
		{"SELEC 1", 150, 400}, {" -- ", 150, 400}, {"SELECT 1; SELECT 2", 150, 400}, {"SELECT * FROM nope", 190, 404},
		{"SELECT nope", 710, 400}, {"SELECT CAST('x' AS INT)", 160, 500}, {endless, 250, 408},
		{"SET numRowsProducedLimit=5; SELECT * FROM range(6)", 245, 503},
		{"SET timeoutMs=60000; SET scratchLimit=0; SET mseAggregationSpillMaxGroups=2; SELECT i FROM range(100000) r(i) GROUP BY i * 7919, i", 245, 503},
	} {
		r := s.want(s.sql(c.sql), fmt.Sprint("200 error ", c.code), "numServersResponded")
		if r.ResultTable != nil || r.header.Get("X-Pinot-Error-Code") != fmt.Sprint(c.code) {
			t.Errorf("%s: got %v and %.300s", c.sql, r.header, r.text)
		}
		s.want(s.do("POST /query", bodyOf(c.sql), statusForErrors, "true"), fmt.Sprint(c.status, " error ", c.code))
	}
}

func TestAnErrorAfterRowsIsStillAnError(t *testing.T) {
	s := serve(t)
	late := bodyOf("SELECT * FROM range(200000)", "numRowsProducedLimit=100000")
	r := s.want(s.do("POST /query", late), "200 error 245")
	if r.ResultTable == nil || !r.PartialResult || r.header.Get("X-Pinot-Error-Code") != "" || r.trailer.Get("X-Pinot-Error-Code") != "245" {
		t.Errorf("got %v and then %v", r.header, r.trailer)
	}
	if r = s.want(s.do("POST /query", late, statusForErrors, "true"), "200 error 245"); r.broken == nil {
		t.Error("a client that goes by the status saw a whole transfer")
	}
}

func TestBadRequests(t *testing.T) {
	s := serve(t, "spillway.request.max.bytes=100KB")
	for _, body := range []string{"", "{", "[]", `{"sql": 1}`, `{"query": "SELECT 1"}`, `{"sql": "SELECT 1"} x`, strings.Repeat("[", 50_000)} {
		s.want(s.do("POST /query/sql", body), `400 {"code":400`)
	}
	s.want(s.do("GET /query/sql", ""), "400 ")
	s.want(s.do("GET /query/sql?sql="+strings.Repeat("1", 50_000), ""), "431 ")
	for range 3 { // Each takes nearly all of the budget, so it must have come back.
		s.want(s.sql("SELECT length('"+strings.Repeat("x", 90_000)+"')"), "200 [[90000]]")
	}
	wantRaw(t, s.send("POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"), "413 ", "spillway.request.max.bytes")
	wantRaw(t, s.send("POST /query HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n20000\r\n"+strings.Repeat(" ", 0x20000)+"\r\n0\r\n\r\n"), "413 ", "100000")
}

func wantRaw(t *testing.T, conn io.Reader, status, part string) {
	t.Helper()
	r, err := http.ReadResponse(bufio.NewReader(conn), nil)
	expect.OK(t, err)
	defer r.Body.Close()
	if text, _ := io.ReadAll(r.Body); !strings.HasPrefix(r.Status, status) || !strings.Contains(string(text), part) {
		t.Errorf("got %s: %s", r.Status, text)
	}
}

func TestSlowSendersAreCutOff(t *testing.T) {
	s := serve(t, "spillway.client.timeout.ms=150")
	silent, halfHeader := s.send(""), s.send("POST /query HTTP/1.1\r\nHost: loc")
	dripping := s.send("POST /query HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10000\r\n\r\n")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for err := error(nil); err == nil; time.Sleep(20 * time.Millisecond) {
			_, err = dripping.Write([]byte(" "))
		}
	}()
	wantRaw(t, dripping, "408 ", "spillway.client.timeout.ms")
	<-done
	for _, conn := range []io.Reader{silent, halfHeader} {
		if _, err := io.ReadAll(conn); err != nil {
			t.Error(err)
		}
	}
	s.want(s.sql(endless, "timeoutMs=400"), "200 error 250") // The limit is on sending alone.
}

func TestConnectionsPastTheLimitAreTold(t *testing.T) {
	s := serve(t, "spillway.connections.max=2")
	first, _ := s.send(""), s.send("")
	wantRaw(t, s.send(post(bodyOf("SELECT 1"))), "503 ", "spillway.connections.max")
	expect.OK(t, first.Close())
	expect.Eventually(t, "a place was free", func() bool { return s.sql("SELECT 1").status == 200 })
}

func TestAClientThatLeavesOrStallsIsCleanedUp(t *testing.T) {
	const flood = "SET maxResultSpoolingMem=0; SET maxSpilledResultSpoolingMem='4MB'; SELECT * FROM range(1000000000000)"
	s := serve(t)
	for _, query := range []string{endless, flood} {
		conn := s.send(post(bodyOf(query, "timeoutMs=600000")))
		expect.Eventually(t, "it ran", func() bool { return s.Governor.Used() > 0 && (query == endless || s.Store.Used() > 0) })
		expect.OK(t, conn.Close())
		expect.Eventually(t, "all was freed", s.isIdle)
	}
	t.Run("stalls", func(t *testing.T) {
		s := serve(t, "spillway.result.idle.timeout.ms=200")
		s.send(post(bodyOf(flood, "timeoutMs=600000")))
		expect.Eventually(t, "it ran", func() bool { return s.RunningCount() == 1 })
		expect.Eventually(t, "the connection was closed", func() bool { open, _ := s.listener.Connections(); return open == 0 && s.isIdle() })
	})
}

func TestAStalledReaderGetsEveryRowAndTheWaits(t *testing.T) {
	const rows = 2_000_000
	s := serve(t)
	conn := s.send(post(bodyOf(fmt.Sprintf("SELECT * FROM range(%d)", rows), "timeoutMs=600000;maxResultSpoolingMem=1MB;maxSpilledResultSpoolingMem=2MB")))
	expect.Eventually(t, "it spilled", func() bool { return s.Store.Used() > 1e6 })
	time.Sleep(100 * time.Millisecond)
	got, err := http.ReadResponse(bufio.NewReader(conn), nil)
	expect.OK(t, err)
	defer got.Body.Close()
	var r reply
	expect.OK(t, json.NewDecoder(got.Body).Decode(&r))
	var want []byte
	for i := range rows {
		want = fmt.Appendf(want, ",[%d]", i)
	}
	if stats := r.StageStats; r.gist() != "0 ["+string(want[1:])+"]" || stats.SpilledBytes == 0 || stats.ProducerWaitNs == 0 || stats.ConsumerWaitNs == 0 {
		t.Errorf("got %.100s and %+v", r.gist(), stats)
	}
}

func TestQueriesAreListedAndCancelledByTheirUser(t *testing.T) {
	s := serve(t, users("ann,bob")...)
	ann, bob := s.as("ann"), s.as("bob")
	for _, byName := range []bool{false, true} {
		done := make(chan reply)
		go func() { done <- ann.sql(endless, "timeoutMs=600000", "clientQueryId=my query") }()
		expect.Eventually(t, "it ran", func() bool { return s.Governor.Used() > 0 })
		var running map[string]string
		expect.OK(t, json.Unmarshal([]byte(s.want(ann.do("GET /queries", ""), "200 {", endless).text), &running))
		s.want(bob.do("GET /queries", ""), "200 {}")
		for id := range running {
			route := "DELETE /query/" + id
			if byName {
				route = "DELETE /query/my%20query?client=true"
			}
			s.want(bob.do(route, ""), "404 ")
			s.want(ann.do(route, ""), "200 Cancelled query: ")
			s.want(<-done, "200 error 503", id)
			s.want(ann.do(route, ""), "404 ")
		}
	}
	s.want(ann.do("DELETE /query/abc", ""), "400 ")
}

func TestLargeStatementsTakeTurnsToPlan(t *testing.T) {
	dir := t.TempDir()
	expect.OK(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte("a\n1\n"), 0o600))
	s := serve(t, "spillway.files.allow="+dir)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() { // By its text it needs 30 MB to plan, and then it waits for memory to open the file.
			s.want(s.sql("SELECT a FROM '"+dir+"/a.csv' "+strings.Repeat("/**/", 110_000)+" LIMIT 1", "timeoutMs=50000"), "200 [[1]]")
		})
	}
	clients.Wait()
}
