package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/querygen"
)

func TestDashboardComparesEveryAnswer(t *testing.T) {
	answering := func(elapsed time.Duration, answers ...string) (all traffic) {
		for _, text := range answers {
			all.replies = append(all.replies, reply{elapsed, func() ([]querygen.Row, error) { return decodeRows([]byte(text)) }})
		}
		return all
	}
	peer := answering(4*time.Millisecond, `[[15000000000000, 0.1]]`, "null")
	for first, passes := range map[string]bool{`[[15000000000000, 0.10000000000000002]]`: true, `[[15000000000001, 0.1]]`: false, `[]`: false} {
		var out strings.Builder
		err := new(runner).reportDashboard(&report{out: &out}, []query{{name: "q"}}, make([]request, 2), answering(time.Millisecond, first, "[]"), peer, 0)
		if (err == nil) != passes || passes && !strings.Contains(out.String(), "**0.25**") {
			t.Errorf("%s gave %v and\n%s", first, err, out.String())
		}
	}
}
