package shell

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/opstats"
)

const (
	barDelay    = 700 * time.Millisecond // Shorter work shows no bar.
	barInterval = 100 * time.Millisecond
	barCells    = 24
	eraseLine   = "\r\x1b[K"
)

// progressBar keeps one line of a terminal up to date while a statement runs. A nil one does nothing.
type progressBar struct {
	out   io.Writer
	width func() int

	watch   *opstats.Watch
	stop    context.CancelFunc
	drawing sync.WaitGroup
}

// start returns the context in which to run the statement.
func (b *progressBar) start(ctx context.Context) context.Context {
	if b == nil {
		return ctx
	}
	b.watch = new(opstats.Watch)
	shown, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.drawing.Go(func() { b.draw(shown) })
	return opstats.WithWatch(ctx, b.watch)
}

// end returns once the line is empty again. Calling it again is harmless.
func (b *progressBar) end() {
	if b != nil && b.stop != nil {
		b.stop()
		b.drawing.Wait()
	}
}

func (b *progressBar) draw(ctx context.Context) {
	started := time.Now()
	for wait := barDelay; ; wait = barInterval {
		select {
		case <-ctx.Done():
			if wait != barDelay {
				fmt.Fprint(b.out, eraseLine)
			}
			return
		case <-time.After(wait):
			// The cursor waits at the start, so that a warning overwrites the line.
			fmt.Fprint(b.out, "\r"+progressLine(b.watch.Progress(), time.Since(started), b.width())+"\x1b[K\r")
		}
	}
}

// progressLine fits a line to the width. The bar measures only what has been read, and against an estimate.
func progressLine(p opstats.Progress, elapsed time.Duration, width int) string {
	read := p.Stats.Total(opstats.ScannedRows)
	text := fmt.Sprintf("%.1fs  %s spilled  %s rows read", elapsed.Seconds(), config.FormatSize(p.Stats.Total(opstats.SpilledBytes)), roughly(read))
	if width <= 0 {
		width = 80
	}
	if cells := min(barCells, width-len(text)-len("[] (100%)  ")); p.Rows > 0 && cells >= barCells/4 {
		share := min(float64(read)/float64(p.Rows), 1)
		full := int(share * float64(cells))
		return fmt.Sprintf("[%s%s] %s (%d%%)", strings.Repeat("█", full), strings.Repeat("·", cells-full), text, int(100*share))
	}
	return text[:min(len(text), width-1)]
}

func roughly(n int64) string {
	switch {
	case n >= 1e9:
		return fmt.Sprintf("%.2fB", float64(n)/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
	return fmt.Sprint(n)
}

// endsAt returns a writer that ends the bar before it writes to out.
func (b *progressBar) endsAt(out io.Writer) io.Writer { return afterBar{b, out} }

type afterBar struct {
	bar *progressBar
	out io.Writer
}

func (w afterBar) Write(p []byte) (int, error) {
	w.bar.end()
	return w.out.Write(p)
}
