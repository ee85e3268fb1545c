package controllerapi_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestPinotExamples(t *testing.T) {
	dir := sqltest.Shared(t, "data/pinot-examples")
	n := start(t)
	for _, table := range []string{"airlineStats", "dimBaseballTeams"} {
		n.postForm("/schemas", readFile(t, dir, table+"_schema.json")).want(200, `"unrecognizedProperties":{}`)
		n.call("POST /tables", readFile(t, dir, table+"_offline_table_config.json")).want(200, `"unrecognizedProperties":{}`, "/tableIndexConfig/loadMode")
	}
	for day := 1; day <= 3; day++ {
		n.ingest("airlineStats", "avro", readFile(t, dir, fmt.Sprintf("airlineStats_data_2014-01-%02d.avro", day))).want(200)
	}
	n.ingest("dimBaseballTeams", "csv", readFile(t, dir, "dimBaseballTeams_data.csv")).want(200, `"numRowsIngested":51`)
	n.rows("SELECT teamName FROM dimBaseballTeams WHERE teamID = 'ARI'", `[["Arizona Diamondbacks"]]`)
	n.rows("SELECT ts, tsRaw = ts, count(*), count(ArrDelay), sum(ArrDelay) FROM airlineStats GROUP BY 1, 2 ORDER BY 1",
		`[["2014-01-01 00:00:00.0",true,289,241,4283],["2014-01-02 00:00:00.0",true,403,232,8952],["2014-01-03 00:00:00.0",true,409,260,8169]]`)
	n.rows("SELECT count(*), sum(arrayLength(RandomAirports)) FROM airlineStats WHERE RandomAirports = 'SEA'", `[[530,14875]]`)

	n.call("POST /schemas", readFile(t, dir, "upsertMeetupRsvp_schema.json")).want(200)
}

func TestEveryFormatFillsEveryType(t *testing.T) {
	n := start(t)
	long := strings.Repeat("é", 600)
	parquet := filepath.Join(t.TempDir(), "rows.parquet")
	n.local(`COPY (SELECT 9007199254740993 AS id, '007` + long + `' AS code, 1577836800123 AS at, [1, 2] AS tags, true AS ok, '1.50' AS cost,
		{'k': [1]} AS doc, unhex('0aff') AS raw, 2.0::DOUBLE AS n, 'x' AS lone
		UNION ALL SELECT 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL ORDER BY 1 DESC) TO '` + parquet + `'`)
	record := `{"ID":9007199254740993,"code":"007` + long + `","at":1577836800123,"tags":[1,"2"],"ok":true,"cost":1.50,"doc":{"k":[1]},"raw":"0aff","n":2.0,"lone":"x"}`
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zipper, "["+record+`,{"ID":2}]`)
	check(t, zipper.Close())
	for i, file := range [][2]string{
		{"CSV", "\uFEFFID,code,at,tags,ok,cost,doc,raw,n,lone\r\n9007199254740993,007" + long + `,1577836800123,1;2,true,1.50,"{""k"":[1]}",0aff,2.0,x` + "\r\n2,,,,,,,,,\r\n"},
		{"json", record + "\n" + `{"ID":2,"code":null,"tags":null,"doc":null}`},
		{"json", zipped.String()},
		{"parquet", readFile(t, parquet)},
	} {
		name := fmt.Sprint("t", i)
		n.create(schemaOf(name, "id LONG", "code STRING", "at TIMESTAMP", "tags INT[]", "ok BOOLEAN", "cost BIG_DECIMAL", "doc JSON", "raw BYTES", "n INT", "lone STRING[]"), configOf(name))
		n.ingest(name, file[0], file[1]).is(`{"status":"Successfully ingested file into table: ` + name + `_OFFLINE","unrecognizedProperties":{},"numRowsIngested":2}`)
		n.rows(`SELECT id, code = '007`+long+`', "at", tags, ok, cost, doc, raw, n, lone FROM `+name,
			`[[9007199254740993,true,"2020-01-01 00:00:00.123",[1,2],true,"1.50","{\"k\":[1]}","0aff",2,["x"]],[2,null,null,null,null,null,null,null,null,null]]`)
	}
}

func TestCSVProperties(t *testing.T) {
	n := start(t)
	n.create(schemaOf("t", "a STRING", "b STRING[]"), configOf("t"))
	for want, file := range map[string][]string{
		`[["x;y",["1","2"]]]`:   {"a,b\nx;y,1;2\n"},
		`[["x,y",["1","2"]]]`:   {"a;b\nx,y;1|2\n", "delimiter=;", "multiValueDelimiter=|"},
		`[["x",["1;2"]]]`:       {"a\tb\nx\t1;2\n", "fileFormat=TDF", "multiValueDelimiterEnabled=false"},
		`[["2",["1"]]]`:         {"1|2\n", "header=b|a", "delimiter=|"},
		`[["4",["3"]]]`:         {"p,q\n3,4\n", "header=b,a", "skipHeader=true"},
		`[["it's, so",null]]`:   {"a,b\n'it\\'s, so',NA\n", "quoteCharacter='", `escapeCharacter=\`, "nullStringValue=NA"},
		`[[" kept ",[" 1"]]]`:   {"a,b\n kept , 1\n"},
		`[["trimmed",null]]`:    {"a, b\n trimmed , \n", "ignoreSurroundingSpaces=true"},
		`[["two\nlines",null]]`: {"a,b\n\n\"two\nlines\",\n\n"},
	} {
		n.ingest("t", "csv", file[0], file[1:]...).want(200)
		n.rows("SELECT a, b FROM t", want)
		n.call("DELETE /segments/t").want(200)
	}
	n.call(`POST /ingestFromFile?tableNameWithType=t&batchConfigMapStr={"inputFormat":"csv","recordReader.prop.delimiter":";","push.mode":"tar"}`, "a;z\n1;2\n").
		want(200, `"withoutEffect":["/push.mode"]`, `were left out: ["z"]`, `lacks these fields: ["b"]`)
	n.ingest("t", "csv", "a,b\n").want(200, `"numRowsIngested":0`)
	n.rows("SELECT a, b FROM t", `[["1",null]]`)
}

func TestTransformsAndFilter(t *testing.T) {
	n := start(t)
	schema := strings.Replace(schemaOf("t", "day INT", "at TIMESTAMP", "hours LONG", "city STRING", "total DOUBLE"),
		`"name":"hours"`, `"name":"hours","transformFunction":"toEpochHours(\"at\")"`, 1)
	n.create(schema, configOf("t", ingestion("qty > 100 OR city = 'NOWHERE'",
		"at = fromEpochDays(day)", "city = upper(place)", "place = jsonPathString(address, '$.city')", "total = times(qty, price)")))
	n.ingest("t", "csv", `day,address,qty,price,total
1,"{""city"":""Oslo""}",20,0.5,
2,"{""city"":""nowhere""}",1,1,
3,{},1000,1,
,,,,9
`).want(200, `"numRowsIngested":2`)
	n.ingest("t", "json", `{"day":1,"address":{"city":"Oslo"},"qty":20,"price":0.5} {"day":3,"qty":1000} {"total":9}`).want(200)
	const rows = `[1,"1970-01-02 00:00:00.0",24,"OSLO",10.0],[null,null,null,null,9.0]`
	n.rows(`SELECT day, "at", hours, city, total FROM t`, "["+rows+","+rows+"]")
}

func TestTransformsSeeTheStructureOfJSON(t *testing.T) {
	n := start(t)
	n.create(strings.Replace(schemaOf("t", "doc STRING", "copy STRING[]", "size INT", "loud STRING", "late INT"), "{",
		`{"complexFieldSpecs":[{"name":"m","dataType":"MAP","childFieldSpecs":{"key":{"dataType":"STRING"},"value":{"dataType":"INT"}}}],`, 1),
		configOf("t", ingestion("", "doc = jsonFormat(o)", "copy = list", "size = arrayLength(list)", "loud = upper(word)")))
	padding := "\n{" + strings.Repeat(" ", 300) + "}"
	n.ingest("t", "json", `{"o":{"a":"b"},"list":["x,y","z"],"word":"a\"b","m":{"k":1}}`+strings.Repeat(padding, 30_000)+"\n"+`{"late":5}`+strings.Repeat(padding, 3_000)).
		want(200, `first records lack these fields: ["late"]`)
	n.rows("SELECT doc, copy, size, loud, m FROM t LIMIT 1", `[["{\"a\":\"b\"}",["x,y","z"],2,"A\"B",{"k":1}]]`)
	n.rows("SELECT count(*), count(doc), sum(late) FROM t", `[[33002,1,5]]`)
}

func TestNamesStayText(t *testing.T) {
	n := start(t)
	const table = `t"; DROP TABLE x; --`
	n.create(schemaOf(table, `a"b STRING`, "select INT", "x.y') STRING"), configOf(table, ingestion("", `x.y') = reverse("a""b")`)))
	n.ingest(table, "csv", "\"a\"\"b\",select\n');,1\n").want(200)
	n.ingest(table, "json", `{"a\"b":"--","select":2}`).want(200)
	n.rows(`SELECT * FROM "t""; DROP TABLE x; --"`, `[["');",1,";)'"],["--",2,"--"]]`)
}

func TestBadUploadAddsNothing(t *testing.T) {
	n := start(t, "spillway.upload.max.bytes=2000000")
	n.create(`{"schemaName":"t","dimensionFieldSpecs":[{"name":"a","dataType":"INT","notNull":true},{"name":"b","dataType":"INT","singleValueField":false}]}`, configOf("t"))
	good := "a,b\n" + strings.Repeat("1,2\n", 300_000)
	for want, file := range map[string][]string{
		`column "a": cannot cast STRING 'x' to INT`: {"csv", good + "x,2\n"},
		`column "a": '1.5' has a fraction`:          {"csv", "a\n1.5\n"},
		`column "b": '2.5' has a fraction`:          {"json", `{"a":1,"b":[1,2.5]}`},
		"'3000000000' to INT":                       {"json", `{"a":3000000000}`},
		"NOT NULL":                                  {"csv", "a,b\n,2\n"},
		"line 3":                                    {"csv", "a,b\n1,2\n1,2,3\n"},
		"check recordReader.prop.delimiter":         {"csv", "a;b\n1;2,3\n4;5\n"},
		`it has ["a;b"]`:                            {"csv", "a;b\n1;2\n"},
		`read as json, it has ["z"]`:                {"json", `{"z":1}`},
		"line 2":                                    {"json", "{\"a\":1}\n{\"a\":"},
		"data.file":                                 {"avro", "a,b\n1,2\n"},
		"Parquet":                                   {"parquet", "a,b\n1,2\n3,4\n5,6\n"},
		"is empty":                                  {"csv", ""},
		"must be one of csv":                        {"orc", "x"},
		"whole or not at all":                       {"csv", "a\n1\n", "skipUnParseableLines=true"},
		"no such property":                          {"csv", "a\n1\n", "delimeter=;"},
		"one ASCII character":                       {"csv", "a\n1\n", "delimiter=||"},
	} {
		if r := n.ingest("t", file[0], file[1], file[2:]...).want(400, want); strings.Contains(r.body, n.cfg.SpillDir) || strings.Contains(r.body, "ignore_errors") {
			t.Errorf("%s names the server's own file, or an option that an upload lacks", r.body)
		}
	}
	route := "/ingestFromFile?" + batch("t", "csv")
	n.ingest("none", "csv", "a\n1\n").want(404)
	n.call("POST /ingestFromFile?tableNameWithType=t").want(400, "batchConfigMapStr is missing")
	n.call("POST /ingestFromFile?tableNameWithType=t&batchConfigMapStr=csv").want(400, "not valid JSON")
	n.postForm(route).want(400, "no file")
	n.postForm(route, "a\n1\n", "a\n2\n").want(400, "more than one file")
	contentType, body := form("a\n1\n2\n3\n")
	for _, cut := range []string{"3\n", "\r\n--"} {
		end := strings.LastIndex(body.String(), cut)
		n.send("POST", n.controller+route, contentType, strings.NewReader(body.String()[:end])).want(400, "cut short")
	}
	contentType, body = form(good + good[4:])
	n.send("POST", n.controller+route, contentType, struct{ io.Reader }{body}).want(413, "spillway.upload.max.bytes")

	n.rows("SELECT count(*) FROM t", `[[0]]`)
	if left := append(n.uploads(), pathsUnder(n.cfg.Database, "*.parquet")...); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestUploadThatStops(t *testing.T) {
	n := start(t, "spillway.client.timeout.ms=1000")
	n.create(schemaOf("t", "a INT"), configOf("t"))
	begin := func(length int64) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(n.controller, "http://"))
		check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /ingestFromFile?%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\na\n1\n", batch("t", "csv"), length)
		check(t, err)
		return conn
	}
	vanishing := begin(100)
	expect.Eventually(t, "the upload on disk", func() bool { return len(n.uploads()) > 0 })
	check(t, vanishing.Close())
	expect.Eventually(t, "the upload removed", func() bool { return len(n.uploads()) == 0 })
	for length, want := range map[int64]string{100: "HTTP/1.1 408", 5 << 30: "HTTP/1.1 413"} {
		line := make([]byte, len(want))
		if _, err := io.ReadFull(begin(length), line); string(line) != want {
			t.Errorf("a sender that stalls in %d bytes got %q, %v", length, line, err)
		}
	}
	n.rows("SELECT count(*) FROM t", `[[0]]`)
}

func TestConcurrentUploads(t *testing.T) {
	n := start(t)
	n.create(schemaOf("t", "a INT"), configOf("t"))
	var uploads sync.WaitGroup
	for i := range 12 {
		uploads.Go(func() { n.ingest("t", "csv", fmt.Sprintf("a\n%d\n", i)).want(200) })
	}
	uploads.Wait()
	n.rows("SELECT count(*), sum(a) FROM t", `[[12,66]]`)
}

func TestIngestFromURI(t *testing.T) {
	allowed, other := t.TempDir(), t.TempDir()
	inside, outside, link := filepath.Join(allowed, "my rows.csv"), filepath.Join(other, "rows.csv"), filepath.Join(allowed, "link.csv")
	check(t, os.WriteFile(inside, []byte("a\n1\n"), 0o600))
	check(t, os.WriteFile(outside, []byte("a\n100\n"), 0o600))
	check(t, os.Symlink(outside, link))
	from := func(n *node, uri string) reply {
		t.Helper()
		return n.call("POST /ingestFromURI?" + batch("t", "csv") + "&sourceURIStr=" + url.QueryEscape(uri))
	}
	n := start(t, "spillway.files.allow="+allowed)
	n.create(schemaOf("t", "a INT"), configOf("t"))
	from(n, inside).want(200)
	from(n, (&url.URL{Scheme: "file", Path: inside}).String()).want(200)
	for _, uri := range []string{outside, "file://" + outside, link, filepath.Join(allowed, "*.csv"), allowed + "/../" + filepath.Base(other) + "/rows.csv"} {
		from(n, uri).want(403, "spillway.files.allow")
	}
	from(n, filepath.Join(allowed, "none.csv")).want(404)
	from(n, n.broker+"/health").want(400, "file:// or s3://")
	from(n, "").want(400, "sourceURIStr is missing")
	n.rows("SELECT sum(a) FROM t", `[[2]]`)

	closed := start(t)
	closed.create(schemaOf("t", "a INT"), configOf("t"))
	from(closed, inside).want(403)
}
