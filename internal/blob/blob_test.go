package blob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// startS3 returns a store with the bucket "lake" on loopback. wrap, if set, stands before the server.
func startS3(t *testing.T, wrap func(http.Handler) http.Handler) *Store {
	objects := s3mem.New()
	if err := objects.CreateBucket("lake"); err != nil {
		t.Fatal(err)
	}
	handler := gofakes3.New(objects).Server()
	if wrap != nil {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	store := New(config.S3{Endpoint: server.URL, Region: "test", AccessKey: "key", SecretKey: "secret"})
	t.Cleanup(func() { store.Close(); server.Close() })
	return store
}

func eachBackend(t *testing.T, test func(t *testing.T, store *Store, root string)) {
	t.Run("local", func(t *testing.T) { test(t, nil, t.TempDir()+"/") })
	t.Run("s3", func(t *testing.T) { test(t, startS3(t, nil), "s3://lake/") })
}

func put(t *testing.T, store *Store, path string, content []byte) Object {
	t.Helper()
	if !IsRemote(path) {
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	}
	w := must(store.Create(t.Context(), path, nil))
	must(w.Write(content))
	must(0, w.Commit())
	return must(store.Stat(t.Context(), path))
}

func readAll(ctx context.Context, o Object) ([]byte, error) {
	r, err := o.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func list(t *testing.T, store *Store, root, pattern string) string {
	var names []string
	must(0, store.Glob(t.Context(), root+pattern, func(o Object) error {
		names = append(names, strings.TrimPrefix(filepath.ToSlash(o.Path), filepath.ToSlash(root)))
		return nil
	}))
	slices.Sort(names)
	return strings.Join(names, " ")
}

func noise(n int) []byte {
	b := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(b))
	return b
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	eachBackend(t, func(t *testing.T, store *Store, root string) {
		gov := memory.NewGovernor(memory.Config{Pool: PartBytes + 1<<20})
		defer gov.Close()
		grant := must(gov.Admit(t.Context(), memory.Request{}))
		defer grant.Close()
		mem := grant.Account("test", nil)
		for _, size := range []int{0, 1, 100_000, PartBytes, 2*PartBytes + 1} {
			content := noise(size)
			w := must(store.Create(t.Context(), root+"f", mem))
			must(io.CopyBuffer(w, io.LimitReader(bytes.NewReader(content), int64(size)), make([]byte, 70_001)))
			if size%2 == 0 {
				must(0, w.Finish())
			}
			must(0, w.Commit())
			w.Abort()
			o := must(store.Stat(t.Context(), root+"f"))
			if !bytes.Equal(must(readAll(t.Context(), o)), content) {
				t.Errorf("%d bytes came back changed", size)
			}
			f := must(o.Open(t.Context(), Access{Mem: mem, Bytes: 64 << 10, Streams: 2}))
			for i := range 40 {
				at, got := rand.IntN(size+1), make([]byte, 1+i*i*20)
				n, err := f.ReadAt(got, int64(at))
				if want := content[at:min(at+len(got), size)]; !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < len(got)) {
					t.Errorf("%d bytes at %d of %d: got %d, %v", len(got), at, size, n, err)
				}
			}
			if must(0, f.Close()); gov.Used() != 0 {
				t.Errorf("%d bytes are held", gov.Used())
			}
		}
	})
}

func TestUncommittedWritesLeaveTheOldFile(t *testing.T) {
	eachBackend(t, func(t *testing.T, store *Store, root string) {
		old := put(t, store, root+"f", []byte("old"))
		for _, finish := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			w := must(store.Create(ctx, root+"f", nil))
			if must(w.Write(make([]byte, PartBytes+1))); finish {
				must(0, w.Finish())
			}
			if cancel(); fault.CodeOf(w.Commit()) != fault.Cancelled {
				t.Error("a cancelled file was committed")
			}
			if got := string(must(readAll(t.Context(), old))); got != "old" || list(t, store, root, "**") != "f" {
				t.Errorf("got %q, among %s", got, list(t, store, root, "**"))
			}
		}
		put(t, store, root+"f", []byte("newer"))
		if _, err := readAll(t.Context(), old); !errors.Is(err, errChanged) && (err == nil || !strings.Contains(err.Error(), "changed")) {
			t.Errorf("reading a replaced file: %v", err)
		}
		must(0, errors.Join(store.Remove(t.Context(), root+"f"), store.Remove(t.Context(), root+"f")))
		if _, err := store.Stat(t.Context(), root+"f"); !errors.Is(err, fs.ErrNotExist) || fault.CodeOf(err) != fault.NoTable {
			t.Errorf("finding a removed file: %v", err)
		}
	})
}

func TestGlob(t *testing.T) {
	eachBackend(t, func(t *testing.T, store *Store, root string) {
		for _, name := range []string{"a.csv", "b.txt", "d/c.csv", "d/e/f.csv", "dd/g.csv"} {
			put(t, store, root+name, []byte("x"))
		}
		for pattern, want := range map[string]string{
			"*": "a.csv b.txt", "d/*.csv": "d/c.csv", "d*/*.csv": "d/c.csv dd/g.csv", "d/**": "d/c.csv d/e/f.csv",
			"**/?.csv": "a.csv d/c.csv d/e/f.csv dd/g.csv", "{a,b}.*": "a.csv b.txt", "none/*": "",
		} {
			if got := list(t, store, root, pattern); got != want {
				t.Errorf("%s: got %s", pattern, got)
			}
		}
	})
}

// cutShort drops its connection after some bytes.
type cutShort struct {
	http.ResponseWriter
	left int
}

func (c *cutShort) Write(p []byte) (int, error) {
	n, err := c.ResponseWriter.Write(p[:min(len(p), c.left)])
	if c.left -= n; c.left == 0 {
		c.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestBrokenDownloadsResumeOrFail(t *testing.T) {
	var allowed atomic.Int64
	store := startS3(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				w = &cutShort{w, int(allowed.Load())}
			}
			next.ServeHTTP(w, r)
		})
	})
	content := noise(100_000)
	o := put(t, store, "s3://lake/f", content)
	if allowed.Store(7000); !bytes.Equal(must(readAll(t.Context(), o)), content) {
		t.Error("the content changed")
	}
	allowed.Store(0)
	if _, err := readAll(t.Context(), o); err == nil || !strings.Contains(err.Error(), "connection broke") {
		t.Errorf("got %v", err)
	}
}

// TestSettings only settles options; it makes no request.
func TestSettings(t *testing.T) {
	dir := t.TempDir()
	for _, name := range strings.Fields("ACCESS_KEY_ID SECRET_ACCESS_KEY SESSION_TOKEN PROFILE REGION DEFAULT_REGION ENDPOINT_URL_S3") {
		t.Setenv("AWS_"+name, "")
	}
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(dir, "credentials"))
	want := func(cfg config.S3, want string) {
		t.Helper()
		host, opts, err := clientOptions(cfg)
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = strings.Join([]string{map[bool]string{true: "https", false: "http"}[opts.Secure], host, opts.Region, must(opts.Creds.GetWithContext(nil)).AccessKeyID}, "|")
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	want(config.S3{}, "http|127.0.0.1:1||")
	must(0, os.WriteFile(filepath.Join(dir, "config"), []byte("[profile work]\nregion = filed\n[profile sso]\nsso_session = x\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "credentials"), []byte("[work]\naws_access_key_id = a\naws_secret_access_key = b\n"), 0o600))
	t.Setenv("AWS_PROFILE", "work")
	want(config.S3{}, "|filed|a")
	t.Setenv("AWS_PROFILE", "sso")
	want(config.S3{}, "not supported")
	t.Setenv("AWS_ACCESS_KEY_ID", "c")
	want(config.S3{}, "given together")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "d")
	t.Setenv("AWS_REGION", "near")
	want(config.S3{}, "|near|c")
	want(config.S3{Endpoint: "127.0.0.1:2", Region: "set", AccessKey: "e", SecretKey: "f"}, "https|127.0.0.1:2|set|e")
}
