package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// Imported counts what Import did.
type Imported struct {
	Tables, Views, Schemas int
	Rows                   int64
	Present                int // Those that the cluster had already, exactly alike.
}

// Import copies a whole database into a shared catalog, and leaves the database as it is.
//
// It copies nothing if the database is damaged in its records, or if one of its names means something
// else in the cluster. Each table arrives whole, in one commit. If the import is cut short, it can be run again.
func Import(ctx context.Context, path string, into *Catalog) (done Imported, err error) {
	if into.shared == nil {
		return done, fault.New(fault.Internal, "only a shared catalog can import a database")
	}
	if exists, err := inspect(path); err == nil && !exists {
		return done, fault.New(fault.Validation, "there is no database at %s", path)
	}
	from, err := Open(path, func() (string, error) { return "", errors.ErrUnsupported })
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	schemas, relations, err := planImport(from, into)
	if err != nil {
		return done, fault.New(fault.Validation, "nothing was imported: %w", err)
	}
	done.Present = len(from.schemas) + len(from.relations) - len(schemas) - len(relations)
	for _, schema := range schemas {
		if err := into.PutPinotSchema(schema); err != nil {
			return done, fmt.Errorf("cannot import schema %q: %w", schema.Name, err)
		}
		done.Schemas++
	}
	for _, r := range relations {
		if err := into.importRelation(ctx, r, &done); err != nil {
			return done, fmt.Errorf("cannot import %s %q: %w", Kind(r.View != nil), r.Name, err)
		}
	}
	return done, nil
}

// planImport returns what the cluster lacks.
func planImport(from, into *Catalog) (schemas []PinotSchema, relations []*Relation, _ error) {
	if err := into.shared.catchUp(); err != nil {
		return nil, nil, err
	}
	entries, err := from.durable.records.List("")
	problems := []error{err}
	for _, entry := range entries {
		if kind, _, _ := strings.Cut(entry.Key, "/"); !slices.Contains([]string{definitionPrefix, rootPrefix, schemaPrefix}, kind+"/") {
			problems = append(problems, fmt.Errorf("the database has a record %q that this release does not know", entry.Key))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(from.schemas)) {
		schema := from.schemas[key]
		switch other, taken := into.PinotSchema(key); {
		case schema.JSON == "":
			problems = append(problems, fmt.Errorf("the record of schema %q is damaged", schema.Name))
		case !taken:
			schemas = append(schemas, schema)
		case other.JSON != schema.JSON:
			problems = append(problems, fmt.Errorf("the cluster has another schema %q", other.Name))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(from.relations)) {
		r := from.relations[key]
		switch other := into.current(key); {
		case r.damage != nil:
			problems = append(problems, r.usable())
		case other == nil:
			relations = append(relations, r)
		case other.damage != nil || !bytes.Equal(contentOf(r), contentOf(other)):
			problems = append(problems, fmt.Errorf("the cluster has another %s %q", Kind(other.View != nil), other.Name))
		}
	}
	return schemas, relations, errors.Join(problems...)
}

// contentOf returns what a relation and its imported copy have in common.
func contentOf(r *Relation) []byte {
	d := definitionOf(r)
	d.Table = ""
	content := []any{d}
	for _, s := range r.Segments() {
		content = append(content, s.File, s.Deletes)
	}
	for _, name := range r.Attachments() {
		content = append(content, name, r.attachments[name])
	}
	return encode("", content)
}

func (c *Catalog) importRelation(ctx context.Context, r *Relation, done *Imported) error {
	how := Creation{Name: r.Name, PinotConfig: r.PinotConfig}
	if r.View != nil {
		err := c.CreateView(how, *r.View)
		if err == nil {
			done.Views++
		}
		return err
	}
	// The table gets a new ID, because the collector may be about to remove the files of an earlier import.
	w, err := c.create(how, r.Schema)
	if err != nil {
		return err
	}
	defer w.Close()
	for _, s := range r.Segments() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := w.CopySegment(r.dir, s); err != nil {
			return err
		}
	}
	copied := map[segment.File]bool{}
	for name, a := range r.attachments {
		for _, f := range a.Files {
			if !copied[f] {
				if _, err := w.Copy(r.dir, f); err != nil {
					return err
				}
			}
			copied[f] = true
		}
		w.Attach(name, func(*Relation, Attachment) (Attachment, error) { return a, nil })
	}
	if err := w.Commit(); err != nil {
		return err
	}
	done.Tables, done.Rows = done.Tables+1, done.Rows+w.Added
	return nil
}
