package catalog

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// Attachment is state that commits with a table's rows, such as a stream's offsets. It is immutable.
type Attachment struct {
	Value json.RawMessage `json:"value,omitempty"`

	// Files come from Write.CreateFile. Each lasts as long as a version that somebody reads lists it.
	Files []segment.File `json:"files,omitempty"`
}

// IsZero reports whether a is what a table has under a name that it does not use.
func (a Attachment) IsZero() bool { return len(a.Value) == 0 && len(a.Files) == 0 }

// Attachment returns what the table has under that name.
func (r *Relation) Attachment(name string) Attachment { return r.attachments[name] }

// Attachments returns the names of the table's attachments, sorted.
func (r *Relation) Attachments() []string { return slices.Sorted(maps.Keys(r.attachments)) }

type attachmentUpdate struct {
	name   string
	update func(now *Relation, old Attachment) (Attachment, error)
}

// Attach has the write's commit replace an attachment too, by what update returns; a zero one
// removes it. update is given the version to which the write is about to be applied, and is
// called again if another commit gets there first. Its error fails the commit. It must not commit.
func (w *Write) Attach(name string, update func(now *Relation, old Attachment) (Attachment, error)) {
	w.updates = append(w.updates, attachmentUpdate{name, update})
}

func (w *Write) attachmentsAfter(now *Relation) (map[string]Attachment, error) {
	if len(w.updates) == 0 {
		return now.attachments, nil
	}
	next := map[string]Attachment{}
	maps.Copy(next, now.attachments)
	alive := now.attachedFiles()
	for _, name := range w.Files() {
		alive[name] = true
	}
	for _, u := range w.updates {
		a, err := u.update(now, next[u.name])
		if err != nil {
			return nil, err
		}
		// Any other file may be garbage already.
		if len(a.Value) > 0 && !json.Valid(a.Value) || slices.ContainsFunc(a.Files, func(f segment.File) bool { return !alive[f.Name] }) {
			return nil, fault.New(fault.Internal, "the attachment %q of table %q is not JSON, or lists a file that is neither new nor the table's", u.name, now.Name)
		}
		if next[u.name] = a; a.IsZero() {
			delete(next, u.name)
		}
	}
	return next, nil
}

func (r *Relation) attachedFiles() map[string]bool {
	names := map[string]bool{}
	for _, a := range r.attachments {
		for _, f := range a.Files {
			names[f.Name] = true
		}
	}
	return names
}

// files returns the name of every file that a table needs.
func (r *Relation) files() map[string]bool {
	names := r.manifest.Files()
	maps.Copy(names, r.attachedFiles())
	return names
}

// filesBeyond returns the files that a table needs and other, which may be nil, does not.
func (r *Relation) filesBeyond(other *Relation) []string {
	if !r.SameTable(other) {
		return slices.Collect(maps.Keys(r.files()))
	}
	names, shared := r.manifest.Obsolete(other.manifest), other.attachedFiles()
	for name := range r.attachedFiles() {
		if !shared[name] {
			names = append(names, name)
		}
	}
	return names
}
