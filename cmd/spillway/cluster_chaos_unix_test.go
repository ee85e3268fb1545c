//go:build unix

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var chaosRounds = flag.Int("chaos", 6, "how many times TestChaos kills, pauses or restarts a node")

const (
	chaosLease = time.Second
	batchRows  = 10
)

// chaos is the clients of a cluster that is being harmed.
type chaos struct {
	*testCluster
	attempted             atomic.Int64 // Batches are numbered from one.
	writes, counts, joins atomic.Int64 // Those that succeeded.

	mu       sync.Mutex
	lasting  map[int64]bool // Batches that were acknowledged or seen.
	failures map[string]int
}

// try returns the reply to a statement that succeeded.
func (c *chaos) try(sql string, writes bool) (brokerReply, bool) {
	reply, err := ask(c.broker.url("http"), sql)
	if err == nil && len(reply.Exceptions) == 0 {
		return reply, true
	}
	kind := "no broker"
	if os.IsTimeout(err) {
		c.t.Errorf("%s hung", sql)
	} else if err == nil {
		code := reply.Exceptions[0].ErrorCode
		kind = fmt.Sprintf("error %d, writing: %t", code, writes)
		if shuttingDown := code == 210; code == 450 || !writes && !shuttingDown {
			c.t.Errorf("%s: %v", sql, reply.Exceptions)
		}
	}
	c.mu.Lock()
	c.failures[kind]++
	c.mu.Unlock()
	return reply, false
}

func (c *chaos) insert() {
	batch := c.attempted.Add(1)
	if _, ok := c.try(fmt.Sprintf("INSERT INTO log SELECT %d, i FROM range(%d) r(i)", batch, batchRows), true); ok {
		c.mu.Lock()
		c.lasting[batch] = true
		c.mu.Unlock()
		c.writes.Add(1)
	}
}

// count checks that every batch is whole and there once, and that none has gone.
func (c *chaos) count() {
	c.mu.Lock()
	want := maps.Clone(c.lasting)
	c.mu.Unlock()
	reply, ok := c.try("SELECT batch, count(*), sum(i)::LONG FROM log GROUP BY batch", false)
	if !ok {
		return
	}
	var rows [][3]int64
	if err := json.Unmarshal(reply.ResultTable.Rows, &rows); err != nil {
		c.t.Errorf("%v in %s", err, reply.rows())
	}
	seen := map[int64]bool{}
	for _, row := range rows {
		if batch := row[0]; seen[batch] || batch > c.attempted.Load() || row != [3]int64{batch, batchRows, batchRows * (batchRows - 1) / 2} {
			c.t.Errorf("wrong row %v", row)
		}
		seen[row[0]] = true
	}
	for batch := range want {
		if !seen[batch] {
			c.t.Errorf("batch %d is lost", batch)
		}
	}
	c.mu.Lock()
	maps.Copy(c.lasting, seen)
	c.mu.Unlock()
	c.counts.Add(1)
}

// join shuffles and spills, so that a node that is killed has files.
func (c *chaos) join() {
	const sql = `SET mseAggregationSpillMaxGroups = 1000;
		SELECT count(*), sum(n)::LONG, sum(k)::LONG FROM (SELECT a.i % 5000 AS k, count(*) AS n FROM fixed a JOIN fixed b ON a.i = 29999 - b.i GROUP BY 1)`
	if reply, ok := c.try(sql, false); ok {
		if c.joins.Add(1); reply.rows() != "[[5000,30000,12497500]]" {
			c.t.Errorf("the join gave %s", reply.rows())
		}
	}
}

// awaitProgress waits until each kind of statement has been begun and has succeeded.
func (c *chaos) awaitProgress(what string, counters ...*atomic.Int64) {
	c.t.Helper()
	var before []int64
	for _, counter := range counters {
		before = append(before, counter.Load())
	}
	for i, counter := range counters {
		eventually(c.t, what, func() bool { return counter.Load() > before[i]+1 })
	}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	c := &chaos{lasting: map[int64]bool{}, failures: map[string]int{}, testCluster: startCluster(t, 3, "--set=spillway.cluster.replication=2", "--set=spillway.cluster.reassign.ms=500",
		"--set=spillway.cluster.collect.ms=500", fmt.Sprint("--set=spillway.cluster.lease.ms=", chaosLease.Milliseconds()))}
	c.fill("fixed", 6, 5000)
	c.query("CREATE TABLE log (batch LONG, i LONG)")
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer func() {
		for _, p := range append(c.servers, c.broker, c.controller) {
			p.signal(syscall.SIGCONT)
		}
	}()
	defer stop()
	for _, statement := range []func(){c.insert, c.count, c.join} {
		clients.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				statement()
			}
		})
	}

	interrupted := 0
	for round := range *chaosRounds {
		victim := []*process{c.servers[rand.IntN(len(c.servers))], c.broker, c.controller}[round%3]
		harm := []string{"kill", "pause", "stop", "kill", "long pause"}[round/3%5]
		t.Logf("round %d: %s %s", round+1, harm, victim.id)
		switch harm {
		case "pause":
			victim.signal(syscall.SIGSTOP)
			time.Sleep(rand.N(chaosLease / 2))
			victim.signal(syscall.SIGCONT)
		case "long pause":
			victim.signal(syscall.SIGSTOP)
			if time.Sleep(2 * chaosLease); victim != c.broker {
				c.awaitProgress("queries go on without "+victim.id, &c.counts, &c.joins)
			}
			victim.signal(syscall.SIGCONT)
		default:
			if c.replace(victim, harm == "kill") {
				interrupted++
			}
		}
		c.awaitProgress("every statement works again", &c.writes, &c.counts, &c.joins)
	}
	stop()
	clients.Wait()
	counts := c.counts.Load()
	if c.count(); c.counts.Load() == counts {
		t.Error("the last count failed")
	}
	for _, p := range append(c.servers, c.broker, c.controller) {
		eventually(t, p.id+" has no spill file", func() bool { return len(p.files("spill", ".spill")) == 0 })
	}
	t.Logf("%d inserts, %d counts and %d joins succeeded; %d kills left spill files; failures: %v", c.writes.Load(), c.counts.Load(), c.joins.Load(), interrupted, c.failures)
}

// replace ends a node and starts it again. It reports whether there were spill files in between.
func (c *chaos) replace(victim *process, kill bool) bool {
	if !kill {
		victim.stop()
	} else if slices.Contains(c.servers, victim) {
		for deadline := time.Now().Add(time.Second); len(victim.files("spill", ".spill")) == 0 && time.Now().Before(deadline); {
			time.Sleep(200 * time.Microsecond)
		}
	}
	victim.kill()
	left := victim.files("spill", ".spill")
	if !kill && len(left) > 0 {
		c.t.Errorf("SIGTERM left %v", left)
	}
	if victim != c.broker {
		c.awaitProgress("queries go on without "+victim.id, &c.counts, &c.joins)
	}
	victim.restart()
	for _, path := range left {
		if _, err := os.Stat(path); err == nil {
			c.t.Errorf("%s outlived a restart", path)
		}
	}
	return len(left) > 0
}
