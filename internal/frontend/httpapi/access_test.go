package httpapi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
)

func TestPasswords(t *testing.T) {
	s := serve(t, users("ann")...)
	for _, header := range []string{"", "Basic", "Basic !", "Bearer YW5uOmFubmFubg==", "Basic YW5uOg==", "Basic Og==", "Basic Ym9iOg==", "Basic YW5uOmFubg=="} {
		if r := s.want(s.do("POST /query", bodyOf("SELECT 1"), "Authorization", header), "401 {", "numServersResponded"); r.header.Get("WWW-Authenticate") == "" {
			t.Error("there is no challenge")
		}
	}
	s.want(s.do("POST /query", bodyOf("SELECT 1"), "Authorization", "basic YW5uOmFubmFubg"), "200 [[1]]")
	s.want(s.do("GET /queries", ""), "401 ")
	s.want(s.do("GET /health", ""), "200 OK")
}

func TestTablePermissions(t *testing.T) {
	s := serve(t, users("ann,bob,reader", "ann.tables=Open,peek,mine", "bob.excludeTables=SECRET", "reader.permissions=read")...)
	s.Must("CREATE TABLE open AS SELECT 1 a; CREATE TABLE secret AS SELECT 2 hidden; CREATE VIEW peek AS SELECT * FROM secret")
	for _, user := range []server{s.as("ann"), s.as("bob")} {
		for _, dialect := range []string{"dialect=pinot", "dialect=standard"} {
			for _, statement := range []string{
				"SELECT * FROM secret", `SELECT * FROM main."SeCret"`, "SELECT * FROM peek", "SELECT (SELECT max(hidden) FROM secret) FROM open",
				"DESCRIBE secret", "SUMMARIZE secret", "EXPLAIN SELECT * FROM secret", "EXPLAIN ANALYZE INSERT INTO secret VALUES (1)",
				"CREATE TABLE mine AS SELECT * FROM secret", "CREATE VIEW mine AS SELECT * FROM secret", "CREATE OR REPLACE TABLE secret (a INT)",
				"INSERT INTO secret VALUES (1)", "INSERT INTO open SELECT * FROM secret", "UPDATE secret SET hidden = 1", "DELETE FROM secret", "TRUNCATE secret",
				"DELETE FROM open USING secret WHERE a < hidden", "ALTER TABLE secret ADD b INT", "DROP TABLE IF EXISTS secret", "COPY secret FROM 'a.csv'",
			} {
				s.want(user.sql(statement, dialect), "403 error 180", "may not use table")
			}
			s.want(user.sql("SHOW TABLES", dialect), `200 [["open"],["peek"]]`)
			s.want(user.sql("SELECT table_name FROM information_schema.tables", dialect), `200 [["open"],["peek"]]`)
			s.want(user.sql("SELECT column_name FROM information_schema.columns", dialect), `200 [["a"]]`)
			s.want(user.sql("WITH secret AS (SELECT a FROM main.open) SELECT * FROM secret", dialect), "200 [[1]]")
			if r := user.sql("SELECT * FROM secrets", dialect); len(r.Exceptions) == 0 || strings.Contains(r.text, "did you mean") {
				t.Error(r.text)
			}
		}
		s.want(user.sql("SELECT * FROM mine"), "200 error 190")
		s.want(user.sql("CREATE TABLE mine AS SELECT * FROM open"), "200 done")
		s.want(user.sql("DROP TABLE mine"), "200 done")
	}
	for _, statement := range []string{
		"CREATE TABLE t (a INT)", "CREATE VIEW v AS SELECT 1", "INSERT INTO open VALUES (1)", "UPDATE open SET a = 2", "DELETE FROM open",
		"DROP VIEW peek", "ALTER TABLE open ADD b INT", "COPY open TO 'a.csv'",
	} {
		s.want(s.as("reader").sql(statement), "403 error 180", "lacks the")
	}
	s.want(s.as("reader").sql("SELECT * FROM open, peek"), "200 [[1,2]]")
}

func TestOnlyAllowedFilesAreReached(t *testing.T) {
	root := t.TempDir()
	in := strings.NewReplacer("@", root).Replace
	for _, name := range []string{"open/a.csv", "open/linked/a.csv", "open2/private.csv"} {
		expect.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		expect.OK(t, os.WriteFile(filepath.Join(root, name), []byte("a\n1\n"), 0o600))
	}
	for link, target := range map[string]string{
		"linked/out.csv": "@/open2/private.csv", "door": "@/open2", "linked/door": "@/open2",
		"dangling.csv": "@/open2/new.csv", "inner.csv": "@/open/a.csv",
	} {
		expect.OK(t, os.Symlink(in(target), filepath.Join(root, "open", link)))
	}
	s := serve(t, in("spillway.files.allow=@/open"))
	s.Must(in("CREATE VIEW v AS FROM '@/open2/private.csv'; CREATE TABLE t (a INT)"))
	for _, path := range []string{
		"@/open2/private.csv", "@/open2/privat.csv", "@/open2/*", "@/open*/*.csv", "@/open/../open2/private.csv", "@/open/{..,x}/open2/*", "@/open",
		"@/open/door/private.csv", "@/open/door/new.csv", "@/open/door/*", "@/open/linked/out.csv", "@/open/dangling.csv",
	} {
		for _, statement := range []string{"SELECT * FROM '?'", "SELECT * FROM read_csv(['@/open/a.csv', '?'])", "COPY t FROM '?'", "COPY t TO '?'", "COPY (SELECT 1 a, 2 b) TO '?' (PARTITION_BY a)"} {
			if r := s.want(s.sql(in(strings.Replace(statement, "?", path, 1))), "403 error 180", "spillway.files.allow"); strings.Contains(r.text, "did you mean") {
				t.Error(r.text)
			}
		}
	}
	for _, glob := range []string{"{x,door}/absent*", "*/{x,door}/absent*", "*/{x,door}/absent.csv", "dangling*"} { // Nor is it told what is not there.
		s.want(s.sql(in("SELECT * FROM '@/open/"+glob+"'")), "403 error 180")
	}
	s.want(s.sql(in("SELECT * FROM '@/open/**/a.csv'")), "200 [[1],[1]]")
	s.want(s.sql("SELECT * FROM v"), "403 error 180")
	if r := s.want(s.sql(in("SELECT * FROM '@/open/linked/*'")), "403 error 180"); strings.Contains(r.text, "private") {
		t.Error(r.text)
	}
	if left, _ := os.ReadDir(filepath.Join(root, "open2")); len(left) != 1 {
		t.Errorf("the closed directory holds %v", left)
	}
	s.want(s.sql(in("COPY t FROM '@/open/inner.csv'")), "200 done")
	s.want(s.sql(in("COPY t TO '@/open/b.csv'")), "200 done")
	s.want(s.sql(in("SELECT * FROM '@/open/[ab].csv'")), "200 [[1],[1]]")
	t.Run("by default none", func(t *testing.T) {
		s := serve(t)
		s.want(s.sql(in("SELECT * FROM '@/open/a.csv'")), "403 error 180")
	})
}

func TestAPageOfAnotherOriginCannotRunSQL(t *testing.T) {
	s := serve(t, "spillway.http.hosts=db.example")
	for want, cases := range map[string][][]string{
		"403 {": {
			{"Origin", "http://site.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Referer", "http://site.example/page"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
			{"Host", "site.example", "Origin", "http://site.example", "Sec-Fetch-Site", "same-origin"}, {"Host", "localhost.site.example"}, {"Host", "site"},
		},
		"200 [[1]]": {{"Origin", s.url()}, {"Sec-Fetch-Site", "same-origin"}, {"Sec-Fetch-Site", "none"}, {"Host", "localhost:1"}, {"Host", "[::1]:1"}, {"Host", "DB.example"}},
	} {
		for _, headers := range cases {
			s.want(s.do("POST /query/sql", bodyOf("SELECT 1"), headers...), want)
			s.want(s.do("GET /query/sql?sql=SELECT+1", "", headers...), want)
		}
	}
	s.want(s.do("GET /query/sql?sql=SELECT+1", "", "User-Agent", "Mozilla/5.0"), "403 {")
}
