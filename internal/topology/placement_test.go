package topology

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
)

func partsOf(prefix string, rows ...int64) (parts []format.Part) {
	for i, n := range rows {
		parts = append(parts, format.Part{Table: "t", Name: fmt.Sprint(prefix, "-", i), Rows: n})
	}
	return parts
}

func equalParts(prefix string, count int) []format.Part {
	return partsOf(prefix, slices.Repeat([]int64{1_000_000}, count)...)
}

// spread checks every part's replicas, and returns the least and the most rows on a server.
func spread(t *testing.T, p Placement, parts []format.Part) (least, most int64) {
	t.Helper()
	rows := map[string]int64{}
	for _, server := range p.Servers {
		rows[server] = 0
	}
	for _, part := range parts {
		servers := slices.Compact(slices.Sorted(slices.Values(p.Of(part.Name))))
		for _, server := range servers {
			rows[server] += part.Rows
		}
		if len(servers) != min(p.Replication, len(p.Servers)) || len(rows) != len(p.Servers) {
			t.Fatalf("%s is on %v of %v", part.Name, servers, p.Servers)
		}
	}
	if again := p.next(p.Servers, p.Replication, parts); !again.equal(p) {
		t.Fatalf("with nothing changed, %v became %v", p, again)
	}
	loads := slices.Sorted(maps.Values(rows))
	return loads[0], loads[len(loads)-1]
}

// copied returns how many replicas are in a new place.
func copied(before, after Placement, parts []format.Part) (count int) {
	for _, part := range parts {
		for _, server := range after.Of(part.Name) {
			if !slices.Contains(before.Of(part.Name), server) {
				count++
			}
		}
	}
	return count
}

var two, three, four = []string{"a", "b"}, []string{"a", "b", "c"}, []string{"a", "b", "c", "d"}

func TestSmallTablesAreEven(t *testing.T) {
	for seed := range 50 {
		prefix := fmt.Sprint(seed)
		for count := 6; count <= 12; count++ {
			for _, servers := range [][]string{two, three, four} {
				for replication := 1; replication <= 3; replication++ {
					parts := equalParts(prefix, count)
					if least, most := spread(t, Placement{}.next(servers, replication, parts), parts); most-least > 1_000_000 {
						t.Fatalf("%d parts, %d times on %v: from %d to %d rows", count, replication, servers, least, most)
					}
				}
			}
		}
		parts := partsOf(prefix, 1000, 1000, 600, 600)
		if least, most := spread(t, Placement{}.next(two, 1, parts), parts); least != most {
			t.Fatalf("unequal parts: from %d to %d rows", least, most)
		}
	}
}

func TestOnlyAServersShareMoves(t *testing.T) {
	for seed := range 20 {
		parts := equalParts(fmt.Sprint(seed), 12)
		before := Placement{}.next(three, 2, parts)
		joined := before.next(four, 2, parts)
		if least, most := spread(t, joined, parts); least != most || copied(before, joined, parts) != 6 {
			t.Fatalf("a join copied %d of 24, and left from %d to %d rows", copied(before, joined, parts), least, most)
		}
		lost := joined.next([]string{"a", "c", "d"}, 2, parts)
		if least, most := spread(t, lost, parts); least != most || copied(joined, lost, parts) > 8 {
			t.Fatalf("a loss copied %d of 24, and left from %d to %d rows", copied(joined, lost, parts), least, most)
		}
		grown := lost.next(lost.Servers, 2, append(parts, partsOf("small", 5, 7)...))
		if n := copied(lost, grown, parts); n != 0 {
			t.Fatalf("two small parts moved %d large ones", n)
		}
	}
}

func TestALargeTableHasASmallRecord(t *testing.T) {
	for _, count := range []int{200, 20_000} {
		parts := equalParts("p", count)
		before := Placement{}.next(three, 2, parts)
		after := before.next(four, 2, parts)
		least, most := spread(t, after, parts)
		record, _ := json.Marshal(after)
		if moved := copied(before, after, parts); most > least*11/10 || moved > 2*count/3 || len(record) > 8<<10 {
			t.Errorf("%d parts: from %d to %d rows, %d copied, a record of %d bytes", count, least, most, moved, len(record))
		}
	}
}

func TestRankNeverChanges(t *testing.T) {
	if got := fmt.Sprint(Rank("x", four), Rank("y", four), Rank("x", three)); got != "[d b c a] [c d b a] [b c a]" {
		t.Error(got)
	}
}
