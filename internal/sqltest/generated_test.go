package sqltest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/querygen"
)

// The build tag full raises it.
var generatedSeeds uint64 = 1

// The same generator runs against DuckDB in bench/.
func TestGeneratedQueriesAgreeAcrossSetups(t *testing.T) {
	CheckGoroutines(t)
	for name, options := range map[string]querygen.Options{"aggregates": {}, "all": {All: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agreeAcross(t, sqlSetups, options, generatedSeeds)
		})
	}
}

func agreeAcross(t *testing.T, setups []Setup, options querygen.Options, seeds uint64) {
	const queries = 40
	answers := map[string][]querygen.Row{}
	for _, setup := range setups {
		t.Run(setup.Name, func(t *testing.T) {
			var coverage querygen.Coverage
			for seed := range seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					g, db := querygen.New(seed, options), Start(t, setup)
					if seed == 1 {
						db.Must(strings.Join(g.Views(), ";"))
					} else {
						db.Must(strings.Join(g.Tables(), ";"))
					}
					for range queries {
						q := g.Next()
						response := respond(t, db, q)
						id := fmt.Sprint(seed, q.SQL)
						if want, known := answers[id]; !known {
							answers[id] = response.Rows
						} else if err := querygen.Compare(response.Rows, want, q.Ordered); err != nil {
							t.Errorf("%s\n%v", q.Script(), err)
						}
						coverage.Add(q, len(response.Rows), response.Spilled)
					}
				})
			}
			spillFloor := 0.0
			if setup.Name == ForcedSpill.Name {
				spillFloor = 0.7
			}
			t.Logf("%.0f%% returned rows, %.0f%% spilled", 100*coverage.Share(coverage.WithRows), 100*coverage.Share(coverage.Spilled))
			if err := coverage.Check(options, spillFloor); err != nil {
				t.Error(err)
			}
		})
	}
}

func respond(t *testing.T, db *DB, q querygen.Query) querygen.Response {
	line, err := db.Print(patience(t), "response", q.SQL)
	if err != nil {
		t.Fatalf("%s\n%v", q.Script(), err)
	}
	response, err := querygen.ParseResponse([]byte(line))
	if err != nil {
		t.Fatal(err)
	}
	return response
}
