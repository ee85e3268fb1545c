//go:build full

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/expect"
)

const (
	markup = `<img src=x onerror="document.title=1"><b>bold</b>`

	// spilling ends only when it is cancelled.
	spilling = "SET queryMemoryLimit = '24MB'; SELECT count(*) FROM (SELECT i FROM range(1000000000000) r(i) WHERE hash(i) % 4 = 0 GROUP BY i)"

	cells = "[role=gridcell]"
)

func TestInABrowser(t *testing.T) {
	s := serve(t)
	s.exec("CREATE TABLE shared AS SELECT i AS visit_id, i % 3 AS \"order\" FROM range(30) r(i)")
	b := browse(t, s)
	for _, test := range []struct {
		name string
		run  func(*server, tab)
	}{
		{"pages", pagesThroughTenMillionRows},
		{"profile", watchesAQuerySpillAndCancelsIt},
		{"errors", marksErrors},
		{"markup", showsMarkupAsText},
		{"completion", completesNames},
		{"chart", drawsAChart},
		{"cluster", cancelsAnotherClientsQuery},
		{"tables", describesATable},
		{"stages", drawsStagesApart},
		{"theme", switchesTheme},
		{"connection", recoversFromALostConnection},
	} {
		if !t.Run(test.name, func(t *testing.T) { test.run(s, b.in(t)) }) {
			return // The page is in no state for the next.
		}
	}
}

func pagesThroughTenMillionRows(s *server, b tab) {
	b.run("SELECT 9007199254740993 + i AS n FROM range(10000000) r(i)")
	b.await("#outcome", "10,000,000 rows")
	b.await(cells, "|9007199254740993|9007199254740994|9007199254740995|")
	var page int
	_, err := fmt.Sscanf(b.text("#shown"), "|1–%d of", &page)
	expect.OK(b.t, err)
	b.click(`[aria-label="Next page"]`, "")
	b.await("#shown", fmt.Sprintf("|%d–%d of", page+1, 2*page))
	b.await("[aria-selected=true]"+cells, fmt.Sprint(9007199254740993+page))

	b.click("#go-to-row", "")
	b.press("5000001" + kb.Enter)
	b.await("#shown", "|5,000,001–")
	b.await("[aria-selected=true]"+cells, "|9007199259740993|")
	b.eval(`document.querySelector(".grid").focus()`)
	b.press(kb.ArrowDown)
	b.await("[aria-selected=true]"+cells, "|9007199259740994|")
	b.control(kb.End)
	if shown := b.await(cells, "|9007199264740992|"); strings.Count(shown, "|") > 50 {
		b.t.Errorf("the page holds %s", shown)
	}
	b.eval(`document.querySelector(".grid").scrollTop = 0`)
	b.await("#shown", "|1–")

	b.run("SELECT 'next'")
	b.await(cells, "|next|")
	eventually(b.t, "the first result to be freed", func() (any, bool) { return s.Store.Used(), s.Store.Used() == 0 })
}

func watchesAQuerySpillAndCancelsIt(s *server, b tab) {
	b.run(spilling)
	b.await("#live", "running")
	first := b.await(".operator .spilled", "B spilled")
	eventually(b.t, "more to be spilled", func() (any, bool) { now := b.text(".operator .spilled"); return now, now != first && now != "|" })
	b.await(".operator.greatest", "slowest")
	b.await(".operator", "est. ")
	b.await("#coverage", "live")

	b.click("#cancel", "")
	b.await("#outcome", "cancelled")
	b.await("#coverage", "whole")
	b.await(".operator .spilled", "B spilled")
	if s.RunningCount() != 0 || s.Store.Used() != 0 {
		b.t.Errorf("%d queries and %d bytes of spill are left", s.RunningCount(), s.Store.Used())
	}
	b.click("[role=tab]", "Spill")
	b.await(".operator.greatest", "Aggregate")
	b.click(".operator.greatest", "")
	b.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowDown)
	b.await(".details h3", "Scan")
	b.click("[role=tab]", "Result")
}

func marksErrors(_ *server, b tab) {
	b.write("SELECT '😀', visitid FROM shared")
	b.await(".mistake", "|visitid|") // Before it has run.
	b.await(".problem", `did you mean "visit_id"`)

	// Only running finds this one. It is the second statement, and runs alone.
	b.write("SELECT nothing;\nSELECT sum(9223372036854775800 + visit_id) FROM shared")
	b.control(kb.Enter, chromedp.ModifierShift)
	b.await("#failure", "overflow")
	b.click("[role=tab]", "Profile")
	b.await(".operator", "Scan")
	b.click("[role=tab]", "Result")

	b.run("CREATE TEMP VIEW v AS FROM shared;\nSELECT lost FROM v")
	b.await(".output .notice", "Go to line 2")
	b.await(".mistake", "|lost|")
	b.press(" ")
	b.awaitNo(".mistake")
}

func showsMarkupAsText(_ *server, b tab) {
	name := `"` + strings.ReplaceAll(markup, `"`, `""`) + `"`
	b.run(fmt.Sprintf("CREATE TABLE %s AS SELECT '%s' AS %[1]s; FROM %[1]s", name, markup))
	for _, selector := range []string{cells, "[role=columnheader] b", ".browser .name"} {
		b.await(selector, "|"+markup+"|")
	}
	b.click(cells, markup)
	b.press(kb.Enter)
	b.await("dialog pre", "|"+markup+"|")
	b.press(kb.Escape)
	b.awaitNo("dialog")
	b.run(fmt.Sprintf("SELECT %s::INT FROM %[1]s", name))
	b.await("#failure", "<b>bold</b>")
	b.click("[role=tab]", "History")
	b.await(".history code", markup)
	if made := b.eval(`document.querySelectorAll("main img").length + document.title`); made != "0Spillway" {
		b.t.Errorf("markup was obeyed: %s", made)
	}
	b.click(".history button", "SELECT 'next'")
	b.await(".cm-content", "|SELECT 'next'|")
}

func completesNames(_ *server, b tab) {
	b.write("SELECT 1 FROM")
	for _, step := range []struct{ typed, offered string }{{" sha", "shared"}, {" s WHERE s.vis", "visit_id"}, {" = s.ord", "order"}} {
		b.press(step.typed)
		b.await(".cm-completionLabel", "|"+step.offered+"|")
		eventually(b.t, "the completion to be taken", func() (any, bool) {
			b.eval(`document.querySelector(".cm-content").focus()`) // While the list is being renewed, Tab leaves the editor.
			b.press(kb.Tab)
			text := b.text(".cm-content")
			return text, strings.Contains(text, step.offered)
		})
	}
	b.await(".cm-content", `|SELECT 1 FROM shared s WHERE s.visit_id = s."order"|`)
	b.control(kb.Enter)
	b.await("#outcome", "3 rows")
}

func drawsAChart(_ *server, b tab) {
	b.run("SELECT 'kind ' || \"order\" AS kind, sum(visit_id) AS total FROM shared GROUP BY ALL UNION ALL SELECT 'kind 2', 1 ORDER BY kind")
	b.await(cells, "|kind 0|135|")
	b.click("[role=tab]", "Chart")
	b.await(".drawing text", "|kind 0|kind 1|kind 2|kind 2|")
	if bars := strings.Count(b.eval(`document.querySelector("path.bars").getAttribute("d")`), "M"); bars != 4 {
		b.t.Errorf("got %d bars", bars)
	}
	b.click("[role=tab]", "Result")
}

func cancelsAnotherClientsQuery(s *server, b tab) {
	ended := make(chan reply, 1)
	go func() { ended <- s.do("ann", "POST /query/sql", "SET timeoutMs = 600000; "+spilling) }()
	b.click(".top a", "cluster")
	b.await(".gauge dd", " of 256 MB|")
	b.await("#queries td", "|running|http|")
	b.click("#queries a", "SELECT count(*)")
	b.await(".watched .operator", "Aggregate")
	b.click(".watched button", "Cancel")
	s.want(<-ended, 200, `"errorCode":503`)
	b.await(".watched #coverage", "not final")
	b.click(".top a", "query")
	b.await("main:not([hidden]) "+cells, "|kind 0|135|")
}

func describesATable(s *server, b tab) {
	behind := consuming.Progress{Status: consuming.Status{Server: "one", Activity: "catching up", Offset: 5}, LagRecords: 1200, LagMs: 3000}
	s.answer("GET /tables/shared/consumingSegmentsInfo", map[string]any{"partitions": []consuming.Progress{behind}})
	b.click(".top a", "tables")
	b.await(".page h1", "|"+markup+"|")
	b.await("#statistics td", "|"+markup+"|STRING|")
	b.click(".tables nav a", "shared")
	b.await("#statistics .figure", "Rows30 exact")
	b.await("#statistics td", "|visit_id|LONG|0|29|")
	b.await("#ingestion td", "|0|catching up|one|5|1,200|3.00 s|")
	b.await(".segments td", "|1 of 1|local|")
	b.click(".top a", "query")
}

func drawsStagesApart(s *server, b tab) {
	type node = map[string]any
	operator := func(inputs ...node) node { return node{"type": "UNION", "children": inputs} }
	stage := func(id int, input node) node {
		return node{"type": "MAILBOX_RECEIVE", "children": []node{{"type": "MAILBOX_SEND", "stage": id, "parallelism": 2, "children": []node{input}}}}
	}
	// Stage 1 reaches deeper than its receivers, and what feeds it is wider than it is.
	wide := operator(operator(), stage(3, operator()), operator(), operator())
	tree := stage(1, operator(stage(2, wide), operator(operator(operator())), stage(4, operator())))
	s.answer("GET /query/7", node{"state": "running", "timeUsedMs": 1, "numDocsScanned": 0, "stageStats": tree})
	b.eval(`location.hash = "#/profile/7"`)
	b.await(".stage b", "|Stage 0|Stage 1|Stage 2|Stage 3|Stage 4|")
	for selector, want := range map[string]string{".stage": "5", ".watched .operator": "18"} {
		meetings := b.eval(fmt.Sprintf(`(boxes => boxes.flatMap(a => boxes.filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length)(
			[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect()))`, selector))
		if meetings != want {
			b.t.Errorf("%s: got %s meetings, want each of %s boxes to meet only itself", selector, meetings, want)
		}
	}
	b.click(".top a", "query")
}

func switchesTheme(_ *server, b tab) {
	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.eval(background)
	b.click(`[aria-label^="Switch between"]`, "")
	after := b.eval(background)
	b.do(chromedp.Reload())
	b.await(".cm-content", "ORDER BY kind") // The text is kept too.
	if kept := b.eval(background); after == before || kept != after {
		b.t.Errorf("the background went from %s to %s, and is %s after a reload", before, after, kept)
	}
}

func recoversFromALostConnection(s *server, b tab) {
	b.run(spilling)
	b.await(".operator", "Aggregate")
	s.stop()
	b.await(".link", "The connection to the server is lost")
	b.await("#failure", "was lost")
	b.await("#coverage", "not final")
	s.exec("CREATE TABLE meanwhile AS SELECT 'back' AS a")
	s.start()
	b.awaitNo(".link")
	b.await(".browser .name", "|meanwhile|")
	b.run("FROM meanwhile")
	b.await(cells, "|back|")
}
