package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// streamSuite names the suite in which `spillway serve` consumes from a Kafka in this process.
const streamSuite = "stream"

// The sizes at scale factor 1, and the targets.
const (
	speedRecords              = 10_000_000
	upsertRecords, upsertKeys = 40_000_000, 20_000_000
	delayProbes               = 2000

	leastOfFileSpeed   = 1.0 / 3
	leastOfAppendSpeed = 1.0 / 4
	mostDelay          = time.Second
)

// The delay is measured beside so many records in a second, and so many probes.
const backgroundRate, probeRate = 100_000, 100

type streamRun struct {
	*driver
	scale float64
	kafka *kafka
}

// runStream runs the checks that only names, or all.
func (r *runner) runStream(ctx context.Context, cache string, scale float64, only string) error {
	if err := r.open(cache); err != nil {
		return err
	}
	defer r.close()
	if err := r.buildSpillway(ctx); err != nil {
		return err
	}
	s := &streamRun{driver: &r.driver, scale: scale}
	s.memory = cmp.Or(s.memory, "256MB")
	fmt.Printf("stream at scale factor %g, %d threads, --memory %s, %d partitions.\n\n", scale, s.threads, s.memory, kafkaPartitions)
	fmt.Println("| Check | Figures | Outcome |\n| --- | --- | --- |")
	var failed []string
	for _, check := range []struct {
		name string
		run  func(context.Context) (figures string, err error)
	}{{"speed", s.speed}, {"delay", s.delay}, {"upsert", s.upsert}} {
		if only != "" && !slices.Contains(strings.Split(only, ","), check.name) {
			continue
		}
		var err error
		if s.kafka, err = startKafka(check.name == "upsert"); err != nil {
			return err
		}
		figures, err := check.run(ctx)
		s.kafka.close()
		outcome := "ok"
		if err != nil {
			outcome, failed = "**"+err.Error()+"**", append(failed, check.name)
		}
		fmt.Printf("| %s | %s | %s |\n", check.name, figures, outcome)
	}
	if len(failed) > 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("missed: %s", strings.Join(failed, ", ")))
	}
	return nil
}

func (s *streamRun) scaled(count int) int { return max(int(float64(count)*s.scale), 1) }

// serving lends a fresh server, whose peak RSS must stay inside its limit.
func (s *streamRun) serving(ctx context.Context, use func(context.Context, *server) error) (peakRSS int64, err error) {
	peakRSS, err = s.withServer(ctx, s.memory, s.work, use)
	if limit, _ := s.limit(); err == nil && peakRSS > limit {
		err = fmt.Errorf("a peak RSS of %d bytes passes the limit", peakRSS)
	}
	return peakRSS, err
}

// consumed returns how long a fresh server takes from the creation of a table until it shows so many records. It checks the rows and the sum of their IDs.
func (s *streamRun) consumed(ctx context.Context, upsert bool, records int, rows, ids int64) (took time.Duration, peakRSS int64, err error) {
	peakRSS, err = s.serving(ctx, func(ctx context.Context, server *server) error {
		start := time.Now()
		if err := s.kafka.createTable(ctx, server, upsert); err != nil {
			return err
		}
		if err := server.awaitOffsets(ctx, records); err != nil {
			return err
		}
		took = time.Since(start)
		got, err := server.oneRow(ctx, "SELECT count(*), CAST(sum(id) AS LONG) FROM events")
		if err == nil && !slices.Equal(got, []int64{rows, ids}) {
			err = fmt.Errorf("%w: %v, not %d rows whose IDs sum to %d", errWrongAnswer, got, rows, ids)
		}
		return err
	})
	return took, peakRSS, err
}

func sumBelow(n int) int64 { return int64(n) * int64(n-1) / 2 }

func perSecond(records int, took time.Duration) string {
	return fmt.Sprintf("%.2f M/s", float64(records)/took.Seconds()/1e6)
}

// speed compares consuming with a query that reads every value of the same records from a file.
func (s *streamRun) speed(ctx context.Context) (string, error) {
	records, path, random := s.scaled(speedRecords), filepath.Join(s.work, "events.jsonl"), rand.New(rand.NewPCG(1, 1))
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	defer os.Remove(path)
	lines := bufio.NewWriter(file)
	for id := range records {
		_, _ = lines.Write(s.kafka.produce(ctx, id, random.IntN(records))) // Flush reports.
		_ = lines.WriteByte('\n')
	}
	if err := errors.Join(lines.Flush(), file.Close(), s.kafka.flush(ctx)); err != nil {
		return "", err
	}
	var reads, consumes []time.Duration
	var peak int64
	for range 3 {
		_, err := s.serving(ctx, func(ctx context.Context, server *server) error {
			start := time.Now()
			got, err := server.oneRow(ctx, "SELECT count(*), max(id), max(k), max(ts), length(max(country)), CAST(max(amount) AS LONG) FROM '"+path+"'")
			if reads = append(reads, time.Since(start)); err == nil && got[0] != int64(records) {
				err = errWrongAnswer
			}
			return err
		})
		if err != nil {
			return "", err
		}
		took, peakRSS, err := s.consumed(ctx, false, records, int64(records), sumBelow(records))
		if err != nil {
			return "", err
		}
		consumes, peak = append(consumes, took), max(peak, peakRSS)
	}
	read, consume := slices.Min(reads), slices.Min(consumes)
	ratio := read.Seconds() / consume.Seconds()
	if ratio < leastOfFileSpeed {
		err = errors.New("less than a third of the file's speed")
	}
	return fmt.Sprintf("%d records: %s from Kafka, %s from a file, ratio %.2f; peak RSS %s MB",
		records, perSecond(records, consume), perSecond(records, read), ratio, megabytes(peak)), err
}

// upsert compares an upsert table with an append-only one, over random keys.
func (s *streamRun) upsert(ctx context.Context) (string, error) {
	records, random := s.scaled(upsertRecords), rand.New(rand.NewPCG(2, 2))
	newest := make([]int32, s.scaled(upsertKeys)) // One more than the ID of each key's last record.
	for id := range records {
		key := random.IntN(len(newest))
		s.kafka.produce(ctx, id, key)
		newest[key] = int32(id + 1)
	}
	var keys, ids int64
	for _, id := range newest {
		if id > 0 {
			keys, ids = keys+1, ids+int64(id-1)
		}
	}
	if err := s.kafka.flush(ctx); err != nil {
		return "", err
	}
	appended, appendRSS, err := s.consumed(ctx, false, records, int64(records), sumBelow(records))
	if err != nil {
		return "", err
	}
	upserted, upsertRSS, err := s.consumed(ctx, true, records, keys, ids)
	ratio := appended.Seconds() / upserted.Seconds()
	if err == nil && ratio < leastOfAppendSpeed {
		err = errors.New("less than a quarter of the append-only rate")
	}
	return fmt.Sprintf("%d records, %d of %d keys: %s upserted, %s appended, ratio %.2f; peak RSS %s and %s MB",
		records, keys, len(newest), perSecond(records, upserted), perSecond(records, appended), ratio, megabytes(upsertRSS), megabytes(appendRSS)), err
}

// delay measures from the handing of a record to the producer until the reply of the first query that has it.
func (s *streamRun) delay(ctx context.Context) (string, error) {
	probes := s.scaled(delayProbes)
	var delays []time.Duration
	peakRSS, err := s.serving(ctx, func(ctx context.Context, server *server) error {
		if err := s.kafka.createTable(ctx, server, false); err != nil {
			return err
		}
		const each = backgroundRate / probeRate
		sent := make(chan time.Time, probes)
		ctx, stop := context.WithCancel(ctx)
		go func() {
			defer close(sent)
			for start, probe := time.Now(), 0; probe < probes && ctx.Err() == nil; probe++ {
				time.Sleep(time.Until(start.Add(time.Duration(probe) * time.Second / probeRate)))
				sent <- time.Now()
				for id := probe * each; id < (probe+1)*each; id++ {
					s.kafka.produce(ctx, id, id)
				}
			}
		}()
		defer func() {
			stop()
			for range sent { // Until the producer has ended.
			}
		}()
		for len(delays) < probes { // A probe has come once every partition shows its last record.
			got, err := server.oneRow(ctx, fmt.Sprintf(
				"SELECT CASE WHEN count(*) = %[1]d THEN min(last) + %[1]d ELSE 0 END FROM (SELECT max(id) AS last FROM events WHERE id >= %d GROUP BY k %% %[1]d)",
				kafkaPartitions, len(delays)*each))
			if err != nil {
				return err
			}
			for now := time.Now(); int64(len(delays)+1)*each <= got[0]; {
				delays = append(delays, now.Sub(<-sent))
			}
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	})
	if len(delays) < probes {
		return "", err
	}
	slices.Sort(delays)
	p99 := delays[(len(delays)*99-1)/100]
	if err == nil && p99 >= mostDelay {
		err = errors.New("a second or more at p99")
	}
	return fmt.Sprintf("%d probes among %d records a second: p50 %d ms, p99 %d ms, most %d ms; peak RSS %s MB",
		probes, backgroundRate, delays[len(delays)/2].Milliseconds(), p99.Milliseconds(), slices.Max(delays).Milliseconds(), megabytes(peakRSS)), err
}
