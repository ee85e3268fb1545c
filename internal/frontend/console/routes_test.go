package console_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
)

func TestThePageIsGuarded(t *testing.T) {
	s := serve(t)
	for _, route := range []string{"GET /", "GET /console/assets/console.js", "GET /console/session", "POST /console/run", "GET /console/results/1/csv"} {
		s.want(s.do("", route, ""), 401)
	}
	foreign := []string{"Sec-Fetch-Site", "cross-site"}
	s.want(s.do("ann", "POST /console/run", "SELECT 1", foreign...), 403)
	s.want(s.do("ann", "GET /console/session", "", foreign...), 403)
	page := s.want(s.do("ann", "GET /", "", foreign...), 200) // A link from elsewhere opens it.

	policy := page.header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %s", policy)
	}
	if policy == s.do("ann", "GET /", "").header.Get("Content-Security-Policy") {
		t.Error("two pages have one nonce")
	}
	links := regexp.MustCompile(`(?:src|href)="(.*?)"`).FindAllStringSubmatch(page.text, -1)
	for _, link := range links {
		if asset := s.want(s.do("ann", "GET /"+link[1], ""), 200); !strings.Contains(asset.header.Get("Cache-Control"), "immutable") {
			t.Errorf("%s has the headers %v", link[1], asset.header)
		}
	}
	if len(links) != 3 {
		t.Errorf("the page loads %q", links)
	}
	s.want(s.do("ann", "GET /console/assets/..%2Fpage.html", ""), 404)
}

func TestAUserKeepsToTheirPermissions(t *testing.T) {
	s := serve(t)
	result := s.store("CREATE TABLE private AS SELECT 1 AS a; FROM private")
	for _, path := range []string{"", "/value?row=0&column=0", "/csv", "/parquet"} {
		s.want(s.do("ann", "GET "+result+path, ""), 200)
		s.want(s.do("bob", "GET "+result+path, ""), 404)
	}
	for _, sql := range []string{"FROM private", "CREATE TABLE shared (a INT)", "FROM '" + filepath.Join(t.TempDir(), "a.csv") + "'"} {
		s.want(s.do("bob", "POST /console/run", sql), 200, `"errorCode":180`)
	}
	s.want(s.do("bob", "POST /console/check", "SELECT b FROM private"), 200, "permission denied")
}

func TestAScriptRunsToItsFirstFailure(t *testing.T) {
	s := serve(t)
	run := func(query, sql string, parts ...string) {
		t.Helper()
		s.want(s.do("ann", "POST /console/run"+query, sql), 200, parts...)
	}
	// The emoji has four bytes, and two of a browser's units.
	run("", "CREATE TABLE t AS SELECT '😀' AS a; SELECT b FROM t; DROP TABLE t", `"succeeded":1,"place":43`, `"columns":null`)
	run("", "INSERT INTO t FROM t", `"numRowsAffected":1`)
	run("", "SELECT 7 / 2 AS a, DATE '2024-02-29' AS b", `[{"name":"a","type":"DOUBLE","numeric":true},{"name":"b","type":"DATE","numeric":false}]`)
	run("?dialect=pinot", "SELECT 7 / 2", `{"name":"EXPR$0","type":"INT"`)
	run("?id=mine", "SET clientQueryId = 'other'; SELECT 1", `"clientRequestId":"mine"`)
	run("", "SET numGroupsLimit = 2; SELECT i FROM range(9) r(i) GROUP BY i", "the result is partial, because of numGroupsLimit")
	run("", "SELECT 9223372036854775800 + i FROM range(10) r(i)", `"errorCode":160`, `"stageStats":`, `"detail":`)
	s.want(s.do("ann", "POST /console/run", "-- nothing"), 400, "no statement")
	s.want(s.do("ann", "POST /console/run?dialect=other", "SELECT 1"), 400, "standard or pinot")
}

func TestACheckChangesNothing(t *testing.T) {
	s := serve(t)
	s.exec("CREATE TABLE t (a INT)")
	for sql, want := range map[string]string{
		"DROP TABLE t":                                                           "null",
		"SELECT a FROM t; SELECT b FROM t":                                       `"place":24`,
		"SET dialect = 'pinot'; SET anything = 1":                                "null",
		"SET timeoutMs = 1000; SELECT b FROM t":                                  `"place":29`,
		"CREATE TABLE u (a INT); SELECT a FROM u":                                "null",
		"CREATE TABLE u (a INT); SELECT )":                                       `"place":31`,
		"SELECT count(*) FROM range(1000000000000) r(i) WHERE i % 7 = 8 + i % 2": "null",
	} {
		s.want(s.do("ann", "POST /console/check", sql), 200, want)
	}
	s.want(s.do("ann", "GET "+s.store("SHOW TABLES")+"?rows=9", ""), 200, `{"rows":[["t"`+"\n]]}")
}

func TestValuesArriveAsText(t *testing.T) {
	s := serve(t)
	result := s.store("SELECT 9223372036854775807 - i, NULL, '', [i, NULL], 'x' || repeat('é', 600) FROM range(5000) r(i)")
	var page struct{ Rows [][]any }
	expect.OK(t, json.Unmarshal([]byte(s.do("ann", "GET "+result+"?offset=4999&rows=10", "").text), &page))
	long := map[string]any{"start": "x" + strings.Repeat("é", 499), "bytes": 1201.0}
	if want := [][]any{{"9223372036854770808", nil, "", "[4999, NULL]", long}}; !reflect.DeepEqual(page.Rows, want) {
		t.Errorf("got %v, want %v", page.Rows, want)
	}
	s.want(s.do("ann", "GET "+result+"/value?row=7&column=4", ""), 200, "x"+strings.Repeat("é", 600))
	s.want(s.do("ann", "GET "+result+"?offset=5000", ""), 200, `{"rows":[]}`)
	for _, bad := range []string{"?offset=-1", "?rows=0", "/value", "/value?row=5000&column=0", "/value?row=0&column=5"} {
		s.want(s.do("ann", "GET "+result+bad, ""), 400)
	}
}

func TestDownloadsAreWhole(t *testing.T) {
	s := serve(t)
	csv := s.do("ann", "GET "+s.store(`SELECT '=1+1' AS "@name", -5 AS n, '-5' AS text`)+"/csv", "")
	if want := "\"'@name\",n,text\n\"'=1+1\",-5,\"'-5\"\n"; csv.text != want || !strings.HasPrefix(csv.header.Get("Content-Disposition"), "attachment;") {
		t.Errorf("got %q with %v, want %q", csv.text, csv.header, want)
	}
	s.want(s.do("ann", "GET "+s.store("SELECT 1 AS a WHERE false")+"/csv", ""), 200, "a\n")

	const rows = "SELECT i, (i / 8)::DECIMAL(12, 3) AS part, 'row ' || i AS label FROM range(150000) r(i)" // More than two turns.
	result := s.store("SET maxResultSpoolingMem = '1MB'; " + rows)
	s.want(s.do("ann", "GET "+result+"/xlsx", ""), 404)
	for _, format := range []string{"csv", "parquet"} {
		path := filepath.Join(t.TempDir(), "result."+format)
		expect.OK(t, os.WriteFile(path, []byte(s.want(s.do("ann", "GET "+result+"/"+format, ""), 200).text), 0o600))
		s.exec("CREATE OR REPLACE TABLE saved AS FROM '" + path + "'")
		same := s.store("SELECT count(*) || ' ' || (SELECT count(*) FROM saved) FROM (" + rows + ") JOIN saved USING (i, part, label)")
		s.want(s.do("ann", "GET "+same, ""), 200, `"150000 150000"`)
	}
}
