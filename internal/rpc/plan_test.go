package rpc

import (
	"reflect"
	"testing"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/types"
)

func TestPlanSurvivesItsEncodingAndNoPartOfOnePasses(t *testing.T) {
	ids := new(plan.IDs)
	column := ids.NewColumn("c", types.Array(types.String))
	length, err := expr.NewCall(function.Env{}, "len", []expr.Expr{column}, nil, 7)
	if err != nil {
		t.Fatal(err)
	}
	scan := &plan.Scan{Name: "t", Fields: []int{3}, Read: []*expr.Column{column}, Output: []*expr.Column{column}}
	grouped := &plan.Aggregate{Input: &plan.Limit{Input: scan, Count: plan.NoLimit}, Sets: [][]int{{}, nil}}
	share := &plan.Share{Query: &plan.Query{IDs: ids}, Stages: []*plan.Stage{{ID: 1, OnServers: true, Root: grouped, Keys: []expr.Expr{length}}}}
	opts := session.Options{ScratchLimit: -1, ClientQueryID: "\xff", StreamStats: new(false)}
	p, err := EncodePlan(share, opts)
	if err != nil {
		t.Fatal(err)
	}
	got, scans, err := decode(p.encoded)
	if err != nil {
		t.Fatal(err)
	}
	call := got.Stages[0].Keys[0].(*expr.Call)
	if !reflect.DeepEqual(got.Stages[0].Root, plan.Node(grouped)) || !reflect.DeepEqual(got.Options, opts) || got.LastColumn != column.ID ||
		!expr.Equal(call, length) || call.Pos != 7 || call.Fn.New == nil || call.Args[0] != scans[0].Read[0] {
		t.Errorf("got %+v", got)
	}
	for cut := range len(p.encoded) {
		if _, _, err := decode(p.encoded[:cut:cut]); err == nil {
			t.Fatalf("the first %d bytes of %d were taken for a plan", cut, len(p.encoded))
		}
	}
}
