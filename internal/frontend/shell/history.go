package shell

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
)

const (
	maxHistoryBytes = 1 << 20 // Of the file's end, which is read; at twice that, the rest is dropped.
	maxEntryBytes   = 64 << 10
)

// lineBreak stands in a recalled statement for a line's end that has a meaning.
const lineBreak = "␤"

// history is a file of entries, a line each, which only its owner can read. Shells that run at once all append to it.
type history struct {
	path string // Empty if there is none.
	last string
}

func historyPath() string {
	if path, set := os.LookupEnv("SPILLWAY_HISTORY"); set {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".spillway_history")
}

func (h *history) load() ([]string, error) {
	if h.path == "" {
		return nil, nil
	}
	file, err := os.Open(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	skipped := max(info.Size()-maxHistoryBytes, 0)
	end, err := io.ReadAll(io.NewSectionReader(file, skipped, maxHistoryBytes))
	if err != nil {
		return nil, err
	}
	text := string(end)
	if skipped > 0 {
		_, text, _ = strings.Cut(text, "\n")
	}
	if skipped > maxHistoryBytes {
		err = os.WriteFile(h.path, []byte(text), 0o600)
	}
	entries := slices.DeleteFunc(strings.Split(text, "\n"), func(entry string) bool { return entry == "" || !isPlain(entry) })
	return entries, cmp.Or(err, file.Chmod(0o600))
}

func (h *history) add(entry string) error {
	if h.path == "" || entry == h.last || len(entry) > maxEntryBytes {
		return nil
	}
	h.last = entry
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(entry + "\n")
	return cmp.Or(err, file.Close())
}

// isPlain reports whether text can be written to a terminal as it is.
func isPlain(text string) bool { return result.Visible(text) == text && !strings.Contains(text, "\n") }

// oneLine returns the same SQL on one line, or "" if a terminal could not show it.
func oneLine(text string) string {
	joined := ""
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		switch {
		case joined == "":
			joined = line
		case endsInsideToken(joined):
			joined += lineBreak + line
		default:
			joined = strings.TrimRight(joined, " \t\r") + " " + strings.TrimLeft(line, " \t")
		}
		if len(joined) > maxEntryBytes {
			return ""
		}
	}
	if !isPlain(joined) {
		return ""
	}
	return joined
}

// endsInsideToken reports whether a line ends within a string, a quoted name or a comment.
func endsInsideToken(line string) bool {
	line = strings.ReplaceAll(line, lineBreak, "\n")
	pieces := sql.Split(line + " ;0")
	return len(pieces) == 0 || pieces[len(pieces)-1].Offset < len(line)
}
