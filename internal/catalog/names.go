package catalog

import (
	"slices"
	"strings"
)

// The suffixes that give a Pinot table's type. The realtime table t is stored as t_REALTIME, and the offline one as t.
const (
	OfflineSuffix  = "_OFFLINE"
	RealtimeSuffix = "_REALTIME"
)

func cutSuffix(name, suffix string) (string, bool) {
	if n := len(name) - len(suffix); n > 0 && strings.EqualFold(name[n:], suffix) {
		return name[:n], true
	}
	return name, false
}

// RawName returns a name without the suffix that gives its type, if it has one.
func RawName(name string) string {
	if raw, ok := cutSuffix(name, RealtimeSuffix); ok {
		return raw
	}
	raw, _ := cutSuffix(name, OfflineSuffix)
	return raw
}

// RealtimeName returns the name under which the realtime table of a raw name is stored.
func RealtimeName(raw string) string { return raw + RealtimeSuffix }

// IsRealtime reports whether r is a REALTIME table. One that SQL made is not, whatever its name.
func (r *Relation) IsRealtime() bool {
	_, ok := cutSuffix(r.Name, RealtimeSuffix)
	return ok && (r.PinotConfig != "" || r.damage != nil)
}

// RawName returns the name by which users, permissions and schemas know r.
func (r *Relation) RawName() string {
	if r.IsRealtime() {
		return RawName(r.Name)
	}
	return r.Name
}

// Sides returns what a name stands for: a view or an offline table, a realtime
// table, or for a hybrid table both. A suffix asks for one side.
func (s *Snapshot) Sides(name string) (offline, realtime *Relation) {
	offline, ok := s.Lookup(name)
	switch raw, typed := cutSuffix(name, OfflineSuffix); {
	case ok && offline.IsRealtime():
		return nil, offline
	case ok && offline.View != nil:
		return offline, nil
	case !ok && typed:
		if r, ok := s.Lookup(raw); ok && r.View == nil && !r.IsRealtime() {
			return r, nil
		}
	}
	if r, ok := s.Lookup(RealtimeName(name)); ok && r.IsRealtime() {
		realtime = r
	}
	return offline, realtime
}

// RawNameOf returns the name by which permissions know what a name stands for, or the name itself if that is nothing.
func (s *Snapshot) RawNameOf(name string) string {
	switch offline, realtime := s.Sides(name); {
	case offline != nil:
		return offline.Name
	case realtime != nil:
		return realtime.RawName()
	}
	return name
}

// RawNames is Names with each realtime or hybrid table once, by its raw name.
func (s *Snapshot) RawNames() (names []string) {
	for _, name := range s.Names() {
		r, _ := s.Lookup(name)
		if _, shared := s.Lookup(r.RawName()); !r.IsRealtime() || !shared {
			names = append(names, r.RawName())
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	return names
}
