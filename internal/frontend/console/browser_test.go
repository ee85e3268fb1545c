//go:build full

package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spillway-db/spillway/internal/expect"
)

// tab is the console in a headless browser.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// browse opens the console as ann. The test fails if the page throws, breaks its policy or asks another server for anything.
func browse(t *testing.T, s *server) tab {
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program, _ = exec.LookPath(name); program != "" {
			break
		}
	}
	if program == "" {
		t.Skip("the console's tests need chromium on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listeners sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		quit()
		listeners.Wait()
	})
	expect.OK(t, chromedp.Do(ctx))
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for message, err := range messages {
			if err == nil && !strings.HasPrefix(message.Text, "Failed to load resource") { // As when a query that is watched has ended.
				t.Errorf("the page logged: %s", message.Text)
			}
		}
	})
	listeners.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.Contains(sent.Request.URL, s.address+"/") {
				t.Errorf("the page asked for %s", sent.Request.URL)
			}
		}
	})
	b := tab{t, ctx}
	b.do(chromedp.Navigate("http://ann:secret@" + s.address + "/"))
	b.await(".user", "ann")
	return b
}

func (b tab) in(t *testing.T) tab { return tab{t, b.ctx} }

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	expect.OK(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")", chromedp.EvalAwaitPromise))
	expect.OK(b.t, err)
	return text
}

// text returns that of each element that a selector finds, with bars between and around them.
func (b tab) text(selector string) string {
	b.t.Helper()
	return "|" + b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent + "|").join("")`, selector))
}

// await waits until the text holds part, and returns the text.
func (b tab) await(selector, part string) (text string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%q in %s", part, selector), func() (any, bool) {
		text = b.text(selector)
		return text, text != "|" && strings.Contains(text, part)
	})
	return text
}

func (b tab) awaitNo(selector string) {
	b.t.Helper()
	eventually(b.t, "no "+selector, func() (any, bool) { text := b.text(selector); return text, text == "|" })
}

// click presses the first element that a selector finds and whose text holds part.
func (b tab) click(selector, part string) {
	b.t.Helper()
	b.await(selector, part)
	var x, y float64
	_, err := fmt.Sscan(b.eval(fmt.Sprintf(`(box => (box.x + box.width / 2) + " " + (box.y + box.height / 2))(
		[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q)).getBoundingClientRect())`, selector, part)), &x, &y)
	expect.OK(b.t, err)
	b.do(chromedp.MouseClickXY(x, y))
}

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b tab) control(key string, more ...chromedp.Modifier) {
	b.t.Helper()
	command := chromedp.ModifierCtrl
	if strings.Contains(b.eval("navigator.platform"), "Mac") {
		command = chromedp.ModifierMeta
	}
	b.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(append(more, command)...)))
}

// write replaces the editor's text.
func (b tab) write(sql string) {
	b.t.Helper()
	b.eval(`document.querySelector(".cm-content").focus()`)
	b.control("a")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: sql})
	expect.OK(b.t, err)
	b.await(".cm-content", strings.ReplaceAll(sql, "\n", ""))
}

func (b tab) run(sql string) {
	b.t.Helper()
	b.write(sql)
	b.control(kb.Enter)
}
