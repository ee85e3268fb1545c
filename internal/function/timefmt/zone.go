package timefmt

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Zones must not depend on the machine.

	"github.com/spillway-db/spillway/internal/types"
)

// Zone is a time zone. The zero Zone is UTC.
type Zone struct {
	location *time.Location
}

// shortNames are the abbreviations that Java takes as zones.
var shortNames = map[string]string{
	"PST": "America/Los_Angeles", "PDT": "America/Los_Angeles", "CST": "America/Chicago", "CDT": "America/Chicago",
	"EDT": "America/New_York", "MDT": "America/Denver", "AST": "America/Anchorage", "BET": "America/Sao_Paulo",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "CTT": "Asia/Shanghai", "AET": "Australia/Sydney",
	"ECT": "Europe/Paris", "CEST": "Europe/Paris", "NST": "Pacific/Auckland",
}

// LoadZone reads a name such as Europe/Paris or PST, or an offset such as +05:30 or GMT-8.
func LoadZone(name string) (Zone, error) {
	upper := strings.ToUpper(name)
	if upper == "UTC" || upper == "GMT" {
		return Zone{}, nil
	}
	s := scanner{strings.TrimPrefix(strings.TrimPrefix(upper, "UTC"), "GMT")}
	if seconds, ok := s.offset(); ok && s.rest == "" {
		return Zone{time.FixedZone(name, seconds)}, nil
	}
	for _, spelling := range []string{shortNames[upper], name, capitalized(name), upper} {
		// The names of the machine's own zone are not among the database's, which start with a capital.
		if spelling == "" || spelling[0] < 'A' || spelling[0] > 'Z' || strings.HasPrefix(upper, "LOCAL") {
			continue
		}
		if location, err := time.LoadLocation(spelling); err == nil {
			return Zone{location}, nil
		}
	}
	return Zone{}, fmt.Errorf("unknown time zone '%.100s'", name)
}

func capitalized(name string) string {
	b := []byte(strings.ToLower(name))
	for i, c := range b {
		if c-'a' < 26 && (i == 0 || b[i-1]-'a' >= 26 && b[i-1]-'A' >= 26) {
			b[i] -= 'a' - 'A'
		}
	}
	return string(b)
}

func (z Zone) at(t int64) (name string, seconds int) {
	if z.location == nil {
		return "UTC", 0
	}
	return time.UnixMicro(t).In(z.location).Zone()
}

// Offset returns the microseconds by which the zone's clocks are ahead of UTC at t.
func (z Zone) Offset(t int64) int64 {
	_, seconds := z.at(t)
	return int64(seconds) * types.MicrosPerSecond
}

// Local returns what the zone's clocks show at t, and whether that fits a TIMESTAMP.
func (z Zone) Local(t int64) (int64, bool) {
	return types.Widen(t).Add(types.Widen(z.Offset(t))).Int64()
}

// Instant is the inverse of Local. A time that the clocks show twice is the
// first; one that they skip is read with the offset from before.
func (z Zone) Instant(local int64) (int64, bool) {
	offset, after := z.Offset(local-types.MicrosPerDay), z.Offset(local+types.MicrosPerDay)
	if offset != after && z.Offset(local-offset) != offset && z.Offset(local-after) == after {
		offset = after
	}
	return types.Widen(local).Sub(types.Widen(offset)).Int64()
}
