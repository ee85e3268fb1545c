package httpapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/memory"
)

func TestAQueryShowsItselfUntilItEnds(t *testing.T) {
	s := serve(t, users("ann,bob")...)
	ann, bob := s.as("ann"), s.as("bob")
	var live struct {
		RequestID, State, SQL         string
		NumDocsScanned, NumDocsToScan int64
		StageStats                    json.RawMessage
	}
	reaches := func(state string) bool {
		r := ann.do("GET /query/slow?client=true", "")
		return r.status == 200 && json.Unmarshal([]byte(r.text), &live) == nil && live.State == state
	}

	// Both lines are full, so the query must wait.
	var hogs []*memory.Grant
	for _, small := range []bool{false, true} {
		pool := s.Governor.Load()
		size := pool.Pool - pool.Promised
		if !small {
			size = pool.Pool / 4 * 3
		}
		hog, err := s.Governor.Admit(t.Context(), memory.Request{Floor: size, Want: size, Small: small})
		expect.OK(t, err)
		hogs = append(hogs, hog)
	}
	ended := make(chan reply)
	go func() { ended <- ann.sql(endless, "clientQueryId=slow", "timeoutMs=600000") }()
	expect.Eventually(t, "it is queued", func() bool { return reaches("queued") })
	if live.StageStats != nil || live.SQL != endless {
		t.Errorf("queued, it is %+v", live)
	}
	for _, hog := range hogs {
		hog.Close()
	}

	expect.Eventually(t, "it runs", func() bool { return reaches("running") && live.NumDocsScanned > 0 })
	seen := live.NumDocsScanned
	expect.Eventually(t, "it moves", func() bool { return reaches("running") && live.NumDocsScanned > seen })
	if live.NumDocsToScan != 1e12 || !strings.Contains(string(live.StageStats), `"type":"AGGREGATE"`) {
		t.Errorf("running, it is to scan %d rows with %s", live.NumDocsToScan, live.StageStats)
	}
	s.want(ann.do("GET /query/"+live.RequestID, ""), "200", `"clientRequestId":"slow"`, `"detail":`)
	s.want(ann.do("GET /queries/live", ""), "200", `"numQueriesOfOthers":0`, `"state":"running"`)
	s.want(bob.do("GET /queries/live", ""), `200 {"numQueriesOfOthers":1,"queries":[]}`)
	s.want(bob.do("GET /query/"+live.RequestID, ""), "404")
	s.want(bob.do("GET /query/slow?client=true", ""), "404")

	s.want(ann.do("DELETE /query/"+live.RequestID, ""), "200")
	s.want(<-ended, "200 error 503")
	s.want(ann.do("GET /query/"+live.RequestID, ""), "404")
}
