package httpapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
)

func TestACursorIsReadFromAnyOffset(t *testing.T) {
	s := serve(t)
	first := s.want(s.do("POST /query/sql?getCursor=true&numRows=2", bodyOf("SELECT i, repeat('x', i % 20) FROM range(300000) r(i)", "maxResultSpoolingMem=1MB")),
		`200 [[0,""],[1,"x"]]`, `"numRows":2,`, `"numRowsResultSet":300000`, `"brokerHost":"127.0.0.1"`, "expirationTimeMs")
	if first.StageStats != nil || s.RunningCount() != 0 || s.Store.Used() == 0 {
		t.Errorf("%d queries are running and %d bytes are on disk after %s", s.RunningCount(), s.Store.Used(), first.text)
	}
	path := "/responseStore/" + first.RequestID
	var readers sync.WaitGroup
	for _, offset := range []int{299_999, 0, 2047, 150_001, 150_001} {
		readers.Go(func() {
			var rows []string
			for i := offset; i < min(offset+10_000, 300_000); i++ {
				rows = append(rows, fmt.Sprintf("[%d,%q]", i, strings.Repeat("x", i%20)))
			}
			r := s.want(s.do(fmt.Sprintf("GET %s/results?offset=%d", path, offset), ""), "200 ["+strings.Join(rows, ",")+"]")
			if r.Offset != offset || r.NumRows != len(rows) {
				t.Errorf("got %d rows at %d", r.NumRows, r.Offset)
			}
		})
	}
	readers.Wait()
	s.want(s.do("GET "+path+"/results?offset=300000", ""), "500 ", "past the end")
	s.want(s.do("GET "+path+"/results?offset=-1", ""), "400 ")
	s.want(s.do("GET "+path+"/results?numRows=0", ""), "400 ")
	s.want(s.do("GET "+path+"/", ""), "200 done", `"numRowsResultSet":300000`)
	s.want(s.do("DELETE "+path+"/", ""), "200 ", "deleted")
	s.want(s.do("GET "+path, ""), "404 ")
	s.want(s.do("GET /responseStore/x/results", ""), "404 ")
	expect.Eventually(t, "all was freed", s.isIdle)
}

func TestWhatACursorStores(t *testing.T) {
	s := serve(t)
	s.want(s.sql("SELECT 1 WHERE false", "getCursor=true"), "200 done", `"numRows":0`)
	s.want(s.sql("SET getCursor=true; SET cursorNumRows=1; DESCRIBE SELECT 1 a, 2 b"), `200 [["a","INT","YES"]]`, `"numRowsResultSet":2`)
	s.want(s.sql("CREATE TABLE t AS SELECT 1", "getCursor=true"), "200 done")
	s.want(s.sql("SELECT nope", "getCursor=true"), "200 error 710")
	for _, limit := range []string{"numRowsProducedLimit=999999", "maxSpilledResultSpoolingMem=1MB", "scratchLimit=1MB"} {
		name, _, _ := strings.Cut(limit, "=")
		s.want(s.sql("SELECT * FROM range(1000000)", "getCursor=true;maxResultSpoolingMem=1MB", limit), "200 error 245", name)
	}
	var stored []reply
	if expect.OK(t, json.Unmarshal([]byte(s.do("GET /responseStore", "").text), &stored)); len(stored) != 2 || stored[1].NumRowsResultSet != 2 {
		t.Errorf("got %+v", stored)
	}
	s.want(s.do("DELETE /responseStore", ""), "200 Deleted 0 ")
	s.want(s.do("DELETE /responseStore?expiredBefore=99999999999999", ""), "200 Deleted 2 ")
}

func TestCursorsBelongToTheirUserAndAreBounded(t *testing.T) {
	s := serve(t, append(users("ann,bob"), "spillway.cursors.max=1")...)
	ann, bob := s.as("ann"), s.as("bob")
	s.want(ann.sql("SELECT nope", "getCursor=true"), "200 error 710")
	path := "/responseStore/" + s.want(ann.sql("SELECT 1", "getCursor=true"), "200 [[1]]").RequestID
	for _, route := range []string{"GET " + path, "GET " + path + "/results", "DELETE " + path} {
		s.want(bob.do(route, ""), "404 ")
		s.want(s.do(route, ""), "401 ")
	}
	s.want(bob.do("GET /responseStore", ""), "200 []")
	s.want(bob.do("DELETE /responseStore?expiredBefore=99999999999999", ""), "200 Deleted 0 ")
	s.want(ann.sql("SELECT 2", "getCursor=true"), "200 error 211", "spillway.cursors.max")
	s.want(bob.sql("SELECT 2", "getCursor=true"), "200 [[2]]")
	s.want(ann.do("DELETE "+path, ""), "200 ")
	s.want(ann.sql("SELECT 2", "getCursor=true"), "200 [[2]]")
}

func TestACursorExpires(t *testing.T) {
	s := serve(t, "pinot.broker.cursor.response.store.expiration=50ms")
	id := s.want(s.sql("SELECT * FROM range(100000)", "getCursor=true"), "200 [[0],").RequestID
	expect.Eventually(t, "all was freed", s.isIdle)
	s.want(s.do("GET /responseStore/"+id, ""), "404 ")
}
