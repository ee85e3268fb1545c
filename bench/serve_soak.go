package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	soakQueries = 100_000
	soakGrowth  = 1.05 // The most that a level may be, over what it was after the first tenth.
	soakClients = 6
)

var levelNames = []string{"RSS in MB", "open files", "goroutines"}

func (s *serveRun) soak(ctx context.Context, server *server) (string, error) {
	if _, err := server.run(ctx, smallTable); err != nil {
		return "", err
	}
	total := s.scaled(soakQueries)
	first, err := levelsAfter(ctx, server, total/10, total/50)
	if err != nil {
		return "", err
	}
	last, err := levelsAfter(ctx, server, total-total/10, total/50)
	if err != nil {
		return "", err
	}
	figures := []string{fmt.Sprintf("after %d queries and after %d", total/10, total)}
	for i, name := range levelNames {
		if figures = append(figures, fmt.Sprintf("%s %.4g and %.4g", name, first[i], last[i])); last[i] > first[i]*soakGrowth {
			err = errors.Join(err, fmt.Errorf("%s grew by more than %.0f%%", name, 100*soakGrowth-100))
		}
	}
	return strings.Join(figures, "; "), err
}

// levelsAfter runs that many queries. RSS moves with the collector, so its level is
// the median over the last few. The others are taken once the clients have gone.
func levelsAfter(ctx context.Context, server *server, count, lastFew int) ([]float64, error) {
	if err := mix(ctx, server, count-lastFew); err != nil {
		return nil, err
	}
	rss, err := server.sampling(ctx, "process_resident_memory_bytes", func() error { return mix(ctx, server, lastFew) })
	if err != nil {
		return nil, err
	}
	time.Sleep(2 * time.Second)
	idle, err := server.metrics(ctx, "process_open_fds", "go_goroutines", "spillway_queries_running", "spillway_memory_used_bytes", "spillway_spill_used_bytes")
	if err != nil {
		return nil, err
	}
	if idle[2]+idle[3]+idle[4] > 0 {
		return nil, fmt.Errorf("with no client, %g queries hold %g bytes of memory and %g of disk", idle[2], idle[3], idle[4])
	}
	return []float64{median(rss) / 1e6, idle[0], idle[1]}, nil
}

// mix shares queries among clients of every protocol.
func mix(ctx context.Context, server *server, count int) error {
	var clients []func() error
	for first := range soakClients {
		clients = append(clients, func() error {
			c, err := server.connect(ctx, protocols[first%len(protocols)])
			if err != nil {
				return err
			}
			defer c.close()
			for n := first; n < count && err == nil; n += soakClients {
				err = mixedQuery(ctx, c, n/soakClients)
			}
			return err
		})
	}
	return together(clients...)
}

// mixedQuery runs the nth of a cycle of twenty: a cancel, a failure, a spill, a join, a long result and small queries.
func mixedQuery(ctx context.Context, c client, n int) error {
	sum := func(sql string, want int64) error {
		var got int64
		err := c.query(ctx, sql, func(row []int64) { got += row[0] })
		return cmp.Or(err, compareRow(sql, fmt.Sprint(got), fmt.Sprint(want)))
	}
	switch n % 20 {
	case 1:
		return c.abandon(ctx, "SELECT count(*) FROM range(1000000000000000) r(i) WHERE i % 7 = 8")
	case 5:
		if err := sum("SELECT error('as planned: ' || id)::LONG FROM small", 0); err == nil || !strings.Contains(err.Error(), "as planned: ") {
			return errors.Join(errors.New("a query did not fail as it should"), err)
		}
		return nil
	case 9:
		return sum("SELECT count(*) FROM small WHERE id < 3000 GROUP BY id OPTION(mseAggregationSpillMaxGroups=1000)", 3000)
	case 13:
		return sum("SELECT count(*) FROM small a JOIN small b ON a.g = b.id WHERE a.id < 2000 AND b.id < 100", 2000)
	case 17:
		return sum("SELECT id FROM small WHERE id < 5000 ORDER BY id DESC", 4999*2500)
	}
	return askSmall(ctx, c, n%100)
}
