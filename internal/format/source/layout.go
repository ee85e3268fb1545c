package source

import (
	"fmt"
	"strings"
	"time"
)

// directives holds each strptime directive in the time package's notation: of any width, and padded.
var directives = map[byte][2]string{
	'Y': {"2006", "2006"}, 'y': {"06", "06"}, 'm': {"1", "01"}, 'd': {"2", "02"}, 'j': {"002", "002"},
	'H': {"15", "15"}, 'I': {"3", "03"}, 'M': {"4", "04"}, 'S': {"5", "05"}, 'p': {"PM", "PM"},
	'b': {"Jan", "Jan"}, 'B': {"January", "January"}, 'a': {"Mon", "Mon"}, 'A': {"Monday", "Monday"},
	'z': {"Z07:00", "Z07:00"},
}

// goLayout turns a strptime format into a layout of the time package, which
// reads a fraction after seconds unasked and has no way to quote literal text.
func goLayout(format string) (string, error) {
	f := strings.NewReplacer("%-", "%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", ".%f", "", ".%g", "", ".%n", "").Replace(format)
	var layout strings.Builder
	for i := 0; i < len(f); i++ {
		if c := f[i]; c != '%' {
			if c-'0' <= 9 || c|0x20-'a' < 26 && c != 'T' && c != 'Z' || c == '_' {
				return "", fmt.Errorf("cannot hold the literal %q", c)
			}
			layout.WriteByte(c)
			continue
		}
		forms, ok := directives[(f + " ")[i+1]]
		if !ok {
			return "", fmt.Errorf("has the unsupported directive %q", f[i:min(i+2, len(f))])
		}
		if i++; i+1 < len(f) && f[i+1] == '%' {
			layout.WriteString(forms[1])
		} else {
			layout.WriteString(forms[0])
		}
	}
	if !strings.Contains(f, "%") {
		return "", fmt.Errorf("must be like '%%d/%%m/%%Y', not %q", format)
	}
	return layout.String(), nil
}

// ParseLayout reads a date or timestamp in a stated layout, as microseconds since the epoch.
func ParseLayout(layout string, b []byte) (int64, bool) {
	t, err := time.Parse(layout, string(b))
	if err != nil && strings.HasSuffix(layout, "Z07:00") {
		for _, zone := range []string{"Z0700", "Z07"} {
			if t, err = time.Parse(strings.TrimSuffix(layout, "Z07:00")+zone, string(b)); err == nil {
				break
			}
		}
	}
	return t.UnixMicro(), err == nil
}
