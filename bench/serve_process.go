package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A server is a running `spillway serve` or one role of a cluster, on loopback ports of its own choosing.
type server struct {
	addresses map[string]string // By protocol.
	etcd      string            // If it embeds one.
}

// withServer lends a fresh server that may read dir, and returns its peak RSS.
func (d *driver) withServer(ctx context.Context, memory, dir string, use func(context.Context, *server) error) (peakRSS int64, err error) {
	return d.withServerOn(ctx, "", memory, dir, use)
}

// withServerOn is withServer on a database that exists, unless that is "".
func (d *driver) withServerOn(ctx context.Context, database, memory, dir string, use func(context.Context, *server) error) (peakRSS int64, err error) {
	work, err := os.MkdirTemp(d.work, "serve")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)
	const anyPort = "127.0.0.1:0"
	return d.withProcess(ctx, []string{
		"serve", "--threads", strconv.Itoa(d.threads), "--memory", memory, "--db", cmp.Or(database, filepath.Join(work, "db")),
		"--http", anyPort, "--pg", anyPort, "--flight", anyPort, "--controller-http", anyPort, "--set", "spillway.files.allow=" + dir,
	}, use)
}

// withProcess lends a process that serves, then kills it and returns its peak RSS.
func (d *driver) withProcess(ctx context.Context, args []string, use func(context.Context, *server) error) (peakRSS int64, err error) {
	work, err := os.MkdirTemp(d.work, "process")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(work)
	ctx, stop := context.WithTimeout(ctx, 4*d.timeout) // A check is many queries.
	defer stop()
	report := filepath.Join(work, "rss")
	launcher := exec.CommandContext(ctx, d.self, slices.Concat(
		[]string{"launch", "--report", report, "--open-files", strconv.Itoa(d.openFiles), d.spillway}, args, []string{"--log-format", "json"})...)
	launcher.Cancel = func() error { return launcher.Process.Signal(syscall.SIGTERM) } // It kills the server.
	log, err := launcher.StderrPipe()
	if err == nil {
		err = launcher.Start()
	}
	if err != nil {
		return 0, err
	}
	s, lines := &server{addresses: map[string]string{}}, bufio.NewReader(log)
	err = s.awaitReady(lines)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, lines)
	}()
	if err == nil {
		err = use(ctx, s)
	}
	stop()
	<-drained
	_ = launcher.Wait() // It reports the kill.
	peak, readErr := os.ReadFile(report)
	peakRSS, parseErr := strconv.ParseInt(string(peak), 10, 64)
	return peakRSS, cmp.Or(err, readErr, parseErr)
}

func (s *server) awaitReady(log *bufio.Reader) error {
	for said := ""; ; {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			return fmt.Errorf("the server did not start: %s", said)
		}
		var entry struct{ Msg, Protocol, Address, Etcd string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "ready" {
			s.etcd = entry.Etcd
			return nil
		}
		s.addresses[entry.Protocol] = entry.Address
	}
}

// metrics returns the values of the named metrics, which have no labels.
func (s *server) metrics(ctx context.Context, names ...string) ([]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.addresses["http"]+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	values := make([]float64, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		_, rest, _ := strings.Cut(string(text), "\n"+names[i]+" ")
		value, _, _ := strings.Cut(rest, "\n")
		if values[i], err = strconv.ParseFloat(value, 64); err != nil {
			err = fmt.Errorf("the metric %s: %w", names[i], err)
		}
	}
	return values, err
}

// sampling returns the values that a metric had while work ran, the last taken at its end.
func (s *server) sampling(ctx context.Context, name string, work func() error) (samples []float64, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for ended := false; !ended; {
		var failure error
		select {
		case failure = <-done:
			ended = true
		case <-time.After(100 * time.Millisecond):
		}
		values, sampleErr := s.metrics(ctx, name)
		samples, err = append(samples, values...), errors.Join(failure, cmp.Or(err, sampleErr))
	}
	return samples, err
}
