package deep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// counted counts fetches, and holds each back until gate, if it is set, is closed.
type counted struct {
	remote
	opens atomic.Int64
	gate  chan struct{}
}

func (c *counted) open(ctx context.Context, path string) (io.ReadCloser, error) {
	if c.opens.Add(1); c.gate != nil {
		select {
		case <-c.gate:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return c.remote.open(ctx, path)
}

func newConfig(t *testing.T) Config {
	return Config{Location: t.TempDir(), CacheDir: t.TempDir(), Ours: func(name string) bool { return len(name) == 1 }}
}

func open(t *testing.T, cfg Config) (*Store, *counted) {
	s := must(Open(cfg))
	t.Cleanup(func() { s.Close() })
	must(0, s.SetOwner(t.Context(), "cluster"))
	c := &counted{remote: s.remote}
	s.remote = c
	return s, c
}

func put(t *testing.T, s *Store, names string) (files []File) {
	for _, name := range strings.Split(names, "") {
		var sum Sum
		content := bytes.Repeat([]byte(name), 100)
		must(sum.Write(content))
		files = append(files, File{"t", name, sum.Bytes, sum.CRC})
		must(0, s.Put(t.Context(), files[len(files)-1], bytes.NewReader(content)))
	}
	return files
}

func wantCopies(t *testing.T, s *Store, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range must(os.ReadDir(s.dir)) {
		if entry.Name() != lockFile {
			got = append(got, entry.Name())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the copies are %q, want %q", got, want)
	}
}

func TestOneFetchServesAllAndOutlivesThoseWhoLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, remote := open(t, newConfig(t))
		f := put(t, s, "a")[0]
		remote.gate = make(chan struct{})
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := s.Use(f, func(wait func(context.Context)) { wait(gone) }); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		var users sync.WaitGroup
		for range 10 {
			users.Go(func() { must(s.Use(f, nil))() })
		}
		synctest.Wait()
		close(remote.gate)
		if users.Wait(); remote.opens.Load() != 1 || !s.isTrue(f) {
			t.Errorf("there were %d fetches", remote.opens.Load())
		}
	})
}

func TestSilentStoreFailsAFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, remote := open(t, newConfig(t))
		remote.gate = make(chan struct{})
		if _, err := s.Use(put(t, s, "a")[0], nil); err == nil || !strings.Contains(err.Error(), "has not answered") {
			t.Errorf("got %v", err)
		}
		wantCopies(t, s)
	})
}

func TestEvictionSparesWhatIsHeldOrRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := newConfig(t)
		cfg.SpareBytes = 2 * leastCost
		s, _ := open(t, cfg)
		files := put(t, s, "abcdef")
		must(0, s.Hold(t.Context(), files[:3]))
		release := must(s.Use(files[0], nil))
		must(0, s.Hold(t.Context(), files[2:3]))
		wantCopies(t, s, "a", "c")
		release()
		for _, f := range files[3:] {
			must(s.Use(f, nil))()
		}
		must(0, s.Hold(t.Context(), files[2:3]))
		wantCopies(t, s, "c", "e", "f")
		time.Sleep(2 * recentUse)
		if s.Hold(t.Context(), []File{{"t", "z", 1, 1}, files[0]}) == nil {
			t.Error("held a file that does not exist")
		}
		wantCopies(t, s, "a")
	})
}

func TestRestartChecksTheCopiesThatItFinds(t *testing.T) {
	cfg := newConfig(t)
	s, _ := open(t, cfg)
	files := put(t, s, "abc")
	must(0, s.Hold(t.Context(), files))
	if _, err := Open(cfg); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second store on the directory: %v", err)
	}
	s.Close()
	for _, name := range []string{"b", "d" + partialSuffix, "notes"} {
		must(0, os.WriteFile(s.Path(name), make([]byte, 100), 0o600))
	}
	s, remote := open(t, cfg)
	must(0, s.Hold(t.Context(), files[:2]))
	if wantCopies(t, s, "a", "b", "notes"); remote.opens.Load() != 1 || !s.isTrue(files[1]) {
		t.Errorf("there were %d fetches", remote.opens.Load())
	}
}

func TestVanishedDirectoryTakesNoFile(t *testing.T) {
	cfg := newConfig(t)
	s, _ := open(t, cfg)
	must(0, os.RemoveAll(cfg.Location))
	if err := s.Put(t.Context(), File{Table: "t", Name: "a"}, strings.NewReader("a")); err == nil || !strings.Contains(err.Error(), "not mounted") {
		t.Errorf("got %v", err)
	}
}
