package controllerapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/fault"
)

// ConsumptionReports returns the routes that tell of realtime tables and change nothing, by pattern. A broker serves them too.
func ConsumptionReports(c *controller.Controller, consumers consuming.Consumers) map[string]http.Handler {
	a := &routes{Options: Options{Controller: c, Consumers: consumers}}
	return map[string]http.Handler{
		"GET /tables/{name}/consumingSegmentsInfo": handler(a.consumingSegments),
		"GET /tables/{name}/badRecords":            handler(a.badRecords),
	}
}

func (a *routes) handleConsumption(mux *http.ServeMux) {
	for pattern, h := range ConsumptionReports(a.Controller, a.Consumers) {
		mux.Handle(pattern, h)
	}
	mux.Handle("GET /tables/{name}/pauseStatus", handler(func(r *http.Request, user *auth.User) (any, error) {
		return pauseStatus(a.Controller.Consumption(user, r.PathValue("name")))
	}))
	mux.Handle("POST /tables/{name}/pauseConsumption", handler(func(r *http.Request, user *auth.User) (any, error) {
		return pauseStatus(a.Controller.Pause(r.Context(), user, r.PathValue("name"), r.URL.Query().Get("comment")))
	}))
	mux.Handle("POST /tables/{name}/resumeConsumption", handler(func(r *http.Request, user *auth.User) (any, error) {
		return pauseStatus(a.Controller.Resume(r.Context(), user, r.PathValue("name"), r.URL.Query().Get("consumeFrom")))
	}))
	mux.Handle("POST /tables/{name}/forceCommit", handler(a.forceCommit))
}

// consumingName names a partition's consuming segment as Pinot's begin.
func consumingName(c controller.Consumption, partition int) string {
	return fmt.Sprintf("%s__%d__%d", c.Name, partition, c.Partitions[partition].Commits)
}

func pauseStatus(c controller.Consumption, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	names := []string{}
	for number, p := range c.Partitions {
		if p.Consuming() {
			names = append(names, consumingName(c, number))
		}
	}
	return map[string]any{"pauseFlag": c.Paused, "consumingSegments": names, "reasonCode": "ADMINISTRATIVE", "comment": c.Comment}, nil
}

func (a *routes) forceCommit(r *http.Request, user *auth.User) (any, error) {
	if query := r.URL.Query(); query.Get("partitions")+query.Get("segments") != "" {
		return nil, fault.New(fault.Unsupported, "forceCommit seals every partition; leave out partitions and segments")
	}
	c, committed, err := a.Controller.ForceCommit(r.Context(), user, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	reply := map[string]any{"forceCommitStatus": "SUCCESS", "forceCommitJobId": strconv.FormatInt(c.Forced, 10)}
	if !committed {
		reply["forceCommitStatus"] = "IN_PROGRESS"
	}
	return reply, nil
}

func (a *routes) consumingSegments(r *http.Request, user *auth.User) (any, error) {
	c, err := a.Controller.Consumption(user, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	var statuses []consuming.Status
	if a.Consumers != nil {
		statuses = a.Consumers.Statuses(c.ID)
	}
	all, trouble := c.Progress(statuses, time.Now())
	segments := map[string]any{}
	for _, p := range all {
		if !c.Partitions[p.Partition].Consuming() {
			continue
		}
		one := func(n int64) map[int]string { return map[int]string{p.Partition: strconv.FormatInt(n, 10)} }
		state := "NOT_CONSUMING"
		if p.Activity == consuming.Reading || p.Activity == consuming.CatchingUp {
			state = "CONSUMING"
		}
		segments[consumingName(c, p.Partition)] = []any{map[string]any{
			"serverName": p.Server, "consumerState": state, "lastConsumedTimestamp": p.LastRecordMs, "partitionToOffsetMap": one(p.Offset),
			"partitionOffsetInfo": map[string]any{
				"currentOffsetsMap": one(p.Offset), "latestUpstreamOffsetMap": one(p.EndOffset),
				"recordsLagMap": one(p.LagRecords), "availabilityLagMsMap": one(p.LagMs),
			},
		}}
	}
	return map[string]any{"_segmentToConsumingInfoMap": segments, "paused": c.Paused, "partitions": all, "error": trouble}, nil
}

// mostRejectBytes is where a reply about several partitions ends.
const mostRejectBytes = 1 << 20

func (a *routes) badRecords(r *http.Request, user *auth.User) (any, error) {
	c, err := a.Controller.Consumption(user, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	from, to := 0, len(c.Partitions)
	if given := r.URL.Query().Get("partition"); given != "" {
		if from, err = strconv.Atoi(given); err != nil || from < 0 || from >= to {
			return nil, fault.New(fault.Validation, "partition must be a number below %d, not %.100q", to, given)
		}
		to = from + 1
	}
	type shown struct {
		Partition int `json:"partition"`
		consuming.Reject
		Value       *string `json:"value,omitzero"`
		ValueBase64 []byte  `json:"valueBase64,omitzero"` // If it is not UTF-8.
	}
	reply := struct {
		Bad      int64             `json:"badRecords"`
		Lost     int64             `json:"lostOffsets"`
		Records  []json.RawMessage `json:"records"`
		NotShown []int             `json:"partitionsNotShown,omitzero"`
	}{Records: []json.RawMessage{}}
	for number, size := from, 0; number < to; number++ {
		p := c.Partitions[number]
		if reply.Bad, reply.Lost = reply.Bad+p.Bad, reply.Lost+p.Lost; p.Bad+p.Lost == 0 {
			continue
		} else if size > mostRejectBytes {
			reply.NotShown = append(reply.NotShown, number)
			continue
		}
		rejects, err := a.Controller.Rejects(c, number)
		if err != nil {
			return nil, err
		}
		for _, reject := range rejects {
			s := shown{Partition: number, Reject: reject}
			if !utf8.Valid(reject.Value) {
				s.ValueBase64 = reject.Value
			} else if reject.Lost == 0 {
				s.Value = new(string(reject.Value))
			}
			text, _ := json.Marshal(s) // It holds nothing that JSON cannot.
			reply.Records, size = append(reply.Records, text), size+len(text)
		}
	}
	return reply, nil
}
