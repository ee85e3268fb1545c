package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/scratch"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "123": 123, "128MB": 128e6, "128 mb": 128e6, "2GiB": 2 << 30, "1.5GB": 15e8, "0.1KB": 100, "010kb": 1e4,
		"100m": 100 << 20, "9223372036854775807": 1<<63 - 1,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MB", ".", "-1", "1.5", "1.2.3MB", "1e3", "12XB", "1/2GB", "9223372036854775808", "99999999TB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("ParseSize(%q) = %d", text, got)
		}
	}
}

func TestFormatSize(t *testing.T) {
	for size, want := range map[int64]string{0: "0B", 999: "999B", 1500: "1.5KB", 999_999: "1MB", 96e6: "96MB", 2e15: "2000TB"} {
		if got := FormatSize(size); got != want {
			t.Errorf("FormatSize(%d) = %s, want %s", size, got, want)
		}
	}
}

func TestPool(t *testing.T) {
	for memory, want := range map[int64]int64{LeastMemory: 20e6, 128e6: 52e6, 1600e6: 1444e6} {
		if c := (Config{Memory: memory}); c.Pool() != want {
			t.Errorf("a limit of %d has a pool of %d, want %d", memory, c.Pool(), want)
		}
	}
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "spillway.properties")
	text := "\uFEFF# A comment\n" + scratch.KeyEnabled + " = FALSE \n" + scratch.KeyDir + ": /data/${HOME}/\\\n  spill\n" +
		scratch.KeyQueryBytes + "=1KiB\npinot.zk.server=elsewhere\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c := Default()
	if err := c.Load(path); err != nil {
		t.Fatal(err)
	}
	if c.SpillEnabled || c.SpillDir != "/data/${HOME}/spill" || c.SpillQueryBytes != 1024 || c.SpillProcessBytes != FromFreeDisk ||
		!slices.Equal(c.Ignored, []string{"pinot.zk.server"}) {
		t.Errorf("loaded %+v", c)
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{scratch.KeyEnabled, "yes", "false or true"},
		{scratch.KeyProcessBytes, "-5", "a size"},
		{scratch.KeyDir, "", "a directory"},
		{"pinot.broker.timeoutMs", "soon", "whole number"},
		{"spillway.debug.batch.rows", "0", "from 1 to 2048"},
		{"spillway.debug.batch.row", "3", `did you mean "spillway.debug.batch.rows"`},
	} {
		if err := new(Config).Set(c.key, c.value); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.key) {
			t.Errorf("%s=%s: got %v, want %q", c.key, c.value, err, c.want)
		}
	}
}
