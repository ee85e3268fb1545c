package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

var errWrongAnswer = errors.New("wrong answer")

// A report prints a Markdown table, a row as each query ends.
type report struct {
	out   io.Writer
	limit int64
	sides [2]string // What is compared, if not Spillway with DuckDB.

	notes, failed []string
	own, peer     []float64 // Times of the queries that both engines finished.
	alone         []float64 // Times of the queries that Spillway finished.
	queries       int
}

func (r *report) begin(caption string) {
	fmt.Fprintf(r.out, "%s.\n\n", caption)
	fmt.Fprintf(r.out, "| Query | %[1]s, ms | %[2]s, ms | Ratio | %[1]s peak RSS, MB | %[2]s peak RSS, MB |\n", r.ownName(), r.peerName())
	fmt.Fprintln(r.out, "| --- | ---: | ---: | ---: | ---: | ---: |")
}

func (r *report) ownName() string  { return cmp.Or(r.sides[0], "Spillway") }
func (r *report) peerName() string { return cmp.Or(r.sides[1], "DuckDB") }

// add takes the zero measurement for a peer that did not run.
func (r *report) add(name string, own, peer measurement) {
	r.queries++
	ownRSS := megabytes(own.peakRSS)
	if own.peakRSS > r.limit {
		ownRSS = "**" + ownRSS + "**"
		r.notes = append(r.notes, fmt.Sprintf("%s, %s: peak RSS of %d bytes passes the limit of %d", name, r.ownName(), own.peakRSS, r.limit))
	}
	if own.failure != nil {
		r.notes = append(r.notes, fmt.Sprintf("%s, %s: %v", name, r.ownName(), own.failure))
	}
	if peer.failure != nil {
		firstLine, _, _ := strings.Cut(peer.failure.Error(), "\n")
		r.notes = append(r.notes, fmt.Sprintf("%s, %s: %s", name, r.peerName(), strings.TrimPrefix(firstLine, "bench: ")))
	}
	if own.failure != nil || own.peakRSS > r.limit || errors.Is(peer.failure, errWrongAnswer) {
		r.failed = append(r.failed, name)
	}
	ratio := "-"
	if own.ms > 0 {
		r.alone = append(r.alone, own.ms)
	}
	if own.ms > 0 && peer.ms > 0 {
		r.own, r.peer = append(r.own, own.ms), append(r.peer, peer.ms)
		ratio = fmt.Sprintf("%.2f", own.ms/peer.ms)
	}
	fmt.Fprintf(r.out, "| %s | %s | %s | %s | %s | %s |\n", name, own.time(), peer.time(), ratio, ownRSS, megabytes(peer.peakRSS))
}

// end returns an error unless Spillway gave every answer inside the limit.
func (r *report) end() error {
	const row = "| **geometric mean of %d** | **%.1f** | %s | %s | | |\n"
	if len(r.own) > 0 {
		own, peer := geometricMean(r.own), geometricMean(r.peer)
		fmt.Fprintf(r.out, row, len(r.own), own, fmt.Sprintf("**%.1f**", peer), fmt.Sprintf("**%.2f**", own/peer))
	} else if len(r.alone) > 0 {
		fmt.Fprintf(r.out, row, len(r.alone), geometricMean(r.alone), "-", "-")
	}
	if len(r.notes) > 0 {
		fmt.Fprintf(r.out, "\n- %s\n", strings.Join(r.notes, "\n- "))
	}
	if len(r.failed) > 0 {
		return fmt.Errorf("%d of %d queries failed: %s", len(r.failed), r.queries, strings.Join(r.failed, ","))
	}
	return nil
}

func (m measurement) time() string {
	switch {
	case errors.Is(m.failure, errWrongAnswer):
		return "**wrong**"
	case m.failure != nil:
		return "**failed**"
	case m.ms == 0:
		return "-"
	default:
		return fmt.Sprintf("%.1f", m.ms)
	}
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f", math.Ceil(float64(bytes)/1e6))
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += math.Log(value)
	}
	return math.Exp(sum / float64(len(values)))
}
