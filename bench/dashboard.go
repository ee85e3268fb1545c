package main

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/querygen"
)

// dashboardSuite names the suite of small queries from many clients. It borrows the data of pressure.
const dashboardSuite = "dashboard"

const (
	dashboardClients = 16
	// roundRequests is the length of the warm-up, and of each timed run.
	roundRequests = 5000
)

// A request is one of the queries with its parameters filled in.
type request struct {
	kind int
	sql  string
}

// A reply is an engine's answer to a request. It is decoded after the timing.
type reply struct {
	elapsed time.Duration
	rows    func() ([]querygen.Row, error)
}

// traffic is an engine's showing on the timed requests.
type traffic struct {
	replies []reply
	elapsed time.Duration
}

type asker func(ctx context.Context, sql string) (rows func() ([]querygen.Row, error), err error)

func (r *runner) runDashboard(ctx context.Context, cache string, scale float64, only string) error {
	if scale <= 0 || scale > 1 {
		return errors.New("the dashboard suite takes a scale factor above 0 and at most 1")
	}
	r.memory = cmp.Or(r.memory, roomyMemory)
	limit, sizeErr := parseSize(r.memory)
	kinds, kindErr := selectQueries(parseQueries(embeddedSQL("dashboard.sql")), only)
	pressure, err := findSuite("pressure")
	if err := cmp.Or(sizeErr, kindErr, err); err != nil {
		return err
	}
	dir, err := pressure.ensure(ctx, cache, 1)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	rows := max(int(scale*pressureRows), 1)
	source := fmt.Sprintf("SELECT * FROM %s WHERE id < %d", sqlString(filepath.Join(dir, "pressure_30m.parquet")), rows)
	stem := filepath.Join(dir, fmt.Sprintf(".dashboard-%d", rows))
	ownTables, ownErr := r.ensureDatabase(ctx, r.spillway, stem+"-spillway",
		[]string{"CREATE TABLE d WITH (sort_key = 'g, id', bloom_filter = 'k') AS " + source})
	peerTables, err := r.ensureDatabase(ctx, r.self, stem+"-duckdb",
		[]string{"CREATE TABLE d AS " + source + " ORDER BY g, id", "CREATE INDEX by_k ON d (k)"})
	if err := errors.Join(ownErr, err); err != nil {
		return err
	}

	db, err := openDuck(duckConfig{threads: r.threads, memory: limit, database: peerTables})
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(dashboardClients)
	db.SetMaxIdleConns(dashboardClients)
	var own, peer traffic
	requests, err := makeRequests(ctx, db, kinds, rows, (1+max(r.runs, 1))*roundRequests)
	if err == nil {
		peer, err = replay(ctx, requests, askDuck(db))
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("DuckDB: %w", err)
	}
	peakRSS, err := r.withServerOn(ctx, ownTables, r.memory, dir, func(ctx context.Context, s *server) (err error) {
		transport := &http.Transport{MaxIdleConnsPerHost: dashboardClients, DisableCompression: true}
		defer transport.CloseIdleConnections()
		own, err = replay(ctx, requests, askHTTP(transport, s.addresses["http"]))
		return err
	})
	if err != nil {
		return err
	}
	return r.reportDashboard(&report{out: os.Stdout, limit: limit}, kinds, requests[roundRequests:], own, peer, peakRSS)
}

func (r *runner) reportDashboard(table *report, kinds []query, requests []request, own, peer traffic, peakRSS int64) error {
	table.begin(fmt.Sprintf("dashboard, %d clients, %d threads, memory limit %s, the mean latency of %d requests after %d to warm up",
		dashboardClients, r.threads, r.memory, len(requests), roundRequests))
	for kind, q := range kinds {
		ours, theirs, count := measurement{peakRSS: peakRSS}, measurement{}, 0.0
		for i, request := range requests {
			if request.kind != kind {
				continue
			}
			ours.ms, theirs.ms, count = ours.ms+own.replies[i].elapsed.Seconds()*1000, theirs.ms+peer.replies[i].elapsed.Seconds()*1000, count+1
			got, gotErr := own.replies[i].rows()
			want, wantErr := peer.replies[i].rows()
			if err := cmp.Or(gotErr, wantErr, querygen.Compare(got, want, true)); err != nil {
				ours.failure = fmt.Errorf("%w to %s: %w", errWrongAnswer, request.sql, err)
			}
		}
		ours.ms, theirs.ms = ours.ms/count, theirs.ms/count
		table.add(q.name, ours, theirs)
	}
	err := table.end()
	each := func(t traffic) float64 { return t.elapsed.Seconds() * 1000 / float64(len(requests)) }
	fmt.Fprintf(table.out, "\nIn all, a query ended every %.3f ms against every %.3f ms: a ratio of %.2f.\n", each(own), each(peer), each(own)/each(peer))
	return err
}

// makeRequests returns the same random requests on every run.
func makeRequests(ctx context.Context, db *sql.DB, kinds []query, rows, count int) ([]request, error) {
	keys, err := queryDuck(ctx, db, fmt.Sprintf("SELECT k FROM d WHERE id %% %d = 0 ORDER BY id", max(rows/count, 1)))
	if err != nil {
		return nil, err
	}
	random, requests := rand.New(rand.NewPCG(1, 1)), make([]request, count)
	for i := range requests {
		kind := random.IntN(len(kinds))
		fill := strings.NewReplacer("$g", strconv.Itoa(random.IntN(1000)), "$id", strconv.Itoa(random.IntN(rows)),
			"$k", fmt.Sprint(keys.rows[random.IntN(len(keys.rows))][0]))
		requests[i] = request{kind, fill.Replace(kinds[kind].sql)}
	}
	return requests, nil
}

// replay warms an engine up with the first round of requests, and times the rest.
func replay(ctx context.Context, requests []request, ask asker) (timed traffic, err error) {
	for _, part := range [][]request{requests[:roundRequests], requests[roundRequests:]} {
		var next atomic.Int64
		replies, start := make([]reply, len(part)), time.Now()
		client := func() (err error) {
			for i := next.Add(1) - 1; i < int64(len(part)) && err == nil; i = next.Add(1) - 1 {
				sent := time.Now()
				replies[i].rows, err = ask(ctx, part[i].sql)
				replies[i].elapsed = time.Since(sent)
			}
			return err
		}
		if err := together(slices.Repeat([]func() error{client}, dashboardClients)...); err != nil {
			return timed, err
		}
		timed = traffic{replies, time.Since(start)}
	}
	return timed, nil
}

func askDuck(db *sql.DB) asker {
	return func(ctx context.Context, statement string) (func() ([]querygen.Row, error), error) {
		// With a context that can end, the driver would start a goroutine for each query.
		result, err := queryDuck(context.WithoutCancel(ctx), db, statement)
		return func() ([]querygen.Row, error) {
			text, err := json.Marshal(result.rows)
			if err != nil {
				return nil, err
			}
			return decodeRows(text)
		}, cmp.Or(err, ctx.Err())
	}
}

func askHTTP(transport *http.Transport, address string) asker {
	return func(ctx context.Context, statement string) (func() ([]querygen.Row, error), error) {
		body, err := json.Marshal(map[string]string{"sql": statement})
		if err != nil {
			return nil, err
		}
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/query/sql", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		post.Header.Set("Content-Type", "application/json")
		response, err := transport.RoundTrip(post)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return func() ([]querygen.Row, error) {
			var answer struct {
				ResultTable struct{ Rows json.RawMessage }
				Exceptions  []any
			}
			if err := json.Unmarshal(text, &answer); err != nil || len(answer.Exceptions) > 0 {
				return nil, fmt.Errorf("the response is %.500s", text)
			}
			return decodeRows(answer.ResultTable.Rows)
		}, err
	}
}

// decodeRows reads a JSON array of rows. Whole numbers, which here are all below 2^53, become text and so compare exactly.
func decodeRows(text []byte) (rows []querygen.Row, _ error) {
	if err := json.Unmarshal(text, &rows); err != nil {
		return nil, err
	}
	for _, row := range rows {
		for i, value := range row {
			if number, ok := value.(float64); ok && number == float64(int64(number)) {
				row[i] = strconv.FormatInt(int64(number), 10)
			}
		}
	}
	return rows, nil
}
