package scratch

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func open(t *testing.T, cfg Config) *Store {
	cfg.Root = t.TempDir()
	if cfg.ProcessBytes == 0 {
		cfg.QueryBytes, cfg.ProcessBytes = 1<<30, 1<<30
	}
	s := Open(cfg)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(cfg.Root); len(left) > 0 {
			t.Errorf("left %v", left)
		}
	})
	return s
}

func write(t *testing.T, f *File, size int, fill byte) Extent {
	t.Helper()
	extent, err := f.Write(bytes.Repeat([]byte{fill}, size), 0)
	if err != nil {
		t.Fatal(err)
	}
	return extent
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestFreedRoomIsReusedAndTheFileGoesWithItsLastFrame(t *testing.T) {
	s := open(t, Config{})
	f := s.NewBudget(NoLimit).NewFile()
	first, second := write(t, f, 4096, 1), write(t, f, 4096, 2)
	f.Free(first)
	third := write(t, f, 4000, 3)
	if s.Used() != 8192 {
		t.Errorf("uses %d bytes", s.Used())
	}
	if info, err := os.Stat(f.stripes[0].path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	for extent, fill := range map[Extent]byte{second: 2, third: 3} {
		frame := make([]byte, extent.Size)
		if err := f.Read(extent, frame); err != nil || frame[HeaderSize] != fill {
			t.Errorf("read %d, %v", frame[HeaderSize], err)
		}
		f.Free(extent)
	}
	if _, err := os.Stat(f.stripes[0].path); err == nil || s.Used() != 0 {
		t.Errorf("the file stayed, with %d bytes charged", s.Used())
	}
}

func TestDamageIsDetected(t *testing.T) {
	f := open(t, Config{}).NewBudget(NoLimit).NewFile()
	extent := write(t, f, 64, 7)
	good, err := os.ReadFile(f.stripes[0].path)
	if err != nil {
		t.Fatal(err)
	}
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 4
		for cause, content := range map[string][]byte{"corrupted": flipped, "truncated": good[:i]} {
			if err := os.WriteFile(f.stripes[0].path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			wantError(t, f.Read(extent, make([]byte, 64)), cause, "disk")
		}
	}
	f.Free(extent)
}

func TestBudgets(t *testing.T) {
	s := open(t, Config{QueryBytes: 8192, ProcessBytes: 12288})
	frame := make([]byte, 4096)
	query := s.NewBudget(1 << 40) // It cannot raise the operator's.
	left, right := query.NewFile(), query.NewFile()
	a, b := write(t, left, 4096, 0), write(t, right, 4096, 0)
	_, err := right.Write(frame, 0)
	wantError(t, err, "disk", "8192", KeyQueryBytes)

	other := s.NewBudget(NoLimit).NewFile()
	c := write(t, other, 4096, 0)
	_, err = other.Write(frame, 0)
	wantError(t, err, "disk", "12288", KeyProcessBytes)

	left.Free(a)
	right.Free(write(t, right, 4096, 0))
	right.Free(b)
	other.Free(c)
	_, err = s.NewBudget(0).NewFile().Write(frame, 0)
	wantError(t, err, "disk", "scratchLimit")
	if _, err = open(t, Config{Disabled: true}).NewBudget(NoLimit).NewFile().Write(frame, 0); !errors.Is(err, ErrDisabled) {
		t.Errorf("with the gate off, got %v", err)
	}
}

type flakyFS struct {
	Disk
	failRemovals, open, mostOpen int
	full                         bool
}

type flakyHandle struct {
	Handle
	fs *flakyFS
}

func (fs *flakyFS) Open(path string) (Handle, error) {
	h, err := fs.Disk.Open(path)
	fs.open++
	fs.mostOpen = max(fs.mostOpen, fs.open)
	return flakyHandle{h, fs}, err
}

func (fs *flakyFS) Remove(path string) error {
	if fs.failRemovals--; fs.failRemovals >= 0 {
		return syscall.EBUSY
	}
	return fs.Disk.Remove(path)
}

func (h flakyHandle) Close() error {
	h.fs.open--
	return h.Handle.Close()
}

func (h flakyHandle) WriteAt(b []byte, offset int64) (int, error) {
	if h.fs.full {
		return 0, syscall.ENOSPC
	}
	return h.Handle.WriteAt(b, offset)
}

func TestAFailedRemovalIsRetried(t *testing.T) {
	s := open(t, Config{FS: &flakyFS{failRemovals: 1}})
	budget := s.NewBudget(NoLimit)
	f := budget.NewFile()
	f.Free(write(t, f, 4096, 0))
	if s.Used() != 4096 {
		t.Errorf("a file that is still there counts as %d bytes", s.Used())
	}
	budget.Close()
	if _, err := os.Stat(f.stripes[0].path); err == nil || s.Used() != 0 {
		t.Errorf("the file stayed, with %d bytes charged", s.Used())
	}
}

// slowFS removes a file only when it is told to.
type slowFS struct {
	Disk
	proceed chan struct{}
}

func (fs slowFS) Remove(path string) error {
	<-fs.proceed
	return fs.Disk.Remove(path)
}

func TestALargeFileGoesInTheBackgroundAndItsRoomIsAwaited(t *testing.T) {
	const size = 8 << 20
	fs := slowFS{proceed: make(chan struct{})}
	s := open(t, Config{FS: fs, QueryBytes: size, ProcessBytes: size})
	budget := s.NewBudget(NoLimit)
	f := budget.NewFile()
	f.Free(write(t, f, size, 1))
	if s.Used() != size {
		t.Errorf("a file that is still there counts as %d bytes", s.Used())
	}
	time.AfterFunc(10*time.Millisecond, func() { close(fs.proceed) })
	f.Free(write(t, f, size, 2))
	budget.Close()
	if left, _ := filepath.Glob(filepath.Join(s.dir.path, "*.spill")); len(left) > 0 || s.Used() != 0 {
		t.Errorf("%v stayed, with %d bytes charged", left, s.Used())
	}
}

func TestStripesGoOneByOne(t *testing.T) {
	s := open(t, Config{})
	f := s.NewBudget(NoLimit).NewFile()
	var extents []Extent
	for stripe := range Stripes {
		extent, err := f.Write(bytes.Repeat([]byte{byte(stripe)}, 4096), stripe)
		if err != nil {
			t.Fatal(err)
		}
		extents = append(extents, extent)
	}
	for stripe, extent := range extents {
		frame := make([]byte, extent.Size)
		if err := f.Read(extent, frame); err != nil || frame[HeaderSize] != byte(stripe) {
			t.Errorf("stripe %d has %d, %v", stripe, frame[HeaderSize], err)
		}
		if f.Free(extent); s.Used() != int64(Stripes-1-stripe)*4096 {
			t.Errorf("uses %d bytes after stripe %d", s.Used(), stripe)
		}
	}
}

func TestAFullDiskSaysSo(t *testing.T) {
	s := open(t, Config{FS: &flakyFS{full: true}})
	_, err := s.NewBudget(NoLimit).NewFile().Write(make([]byte, 64), 0)
	if wantError(t, err, "disk is full", KeyProcessBytes); s.Used() != 0 {
		t.Errorf("%d bytes stayed charged", s.Used())
	}
}

func TestFewFilesAreOpen(t *testing.T) {
	fs := &flakyFS{}
	budget, files := open(t, Config{FS: fs}).NewBudget(NoLimit), map[*File]Extent{}
	for range 5 * maxOpenFiles {
		f := budget.NewFile()
		files[f] = write(t, f, 64, 0)
	}
	for f, extent := range files {
		if err := f.Read(extent, make([]byte, 64)); err != nil {
			t.Error(err)
		}
		f.Free(extent)
	}
	if fs.mostOpen > maxOpenFiles || fs.open != 0 {
		t.Errorf("%d were open at once, and %d still are", fs.mostOpen, fs.open)
	}
}

func TestSweepTakesOnlyWhatTheDeadLeft(t *testing.T) {
	live := open(t, Config{})
	f := live.NewBudget(NoLimit).NewFile()
	defer f.Free(write(t, f, 64, 0))
	root := live.cfg.Root
	dead := filepath.Join(root, dirPrefix+strings.Repeat("A", 26), "1.spill")
	unrelated := []string{filepath.Join(root, "notes", "1.spill"), filepath.Join(root, dirPrefix+"mine", "1.spill")}
	for _, path := range append(unrelated, dead) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(filepath.Dir(path))
	}
	Open(Config{Root: root})
	for _, path := range append(unrelated, f.stripes[0].path) {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
	if _, err := os.Stat(filepath.Dir(dead)); err == nil {
		t.Error("a dead process's directory stayed")
	}
}
