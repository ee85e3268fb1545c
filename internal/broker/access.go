package broker

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/files"
	"github.com/spillway-db/spillway/internal/sql"
)

// CheckPath refuses a path that SQL from the network may not use.
func (b *Broker) CheckPath(path string) error {
	private := append([]string{b.cfg.Database, b.cfg.SpillDir, b.cfg.Statistics.Dir}, b.cfg.Node.Private...)
	return auth.Files{Allowed: b.cfg.Serving.AllowedFiles, Private: private}.Check(path)
}

// checkPath refuses a path that the statement may not use.
func (s *statement) checkPath(path string) error {
	if s.session.Protocol == "" || s.session.Upload != "" && path == s.session.Upload {
		return nil
	}
	return s.CheckPath(path)
}

// opener returns what the statement may read files with.
func (s *statement) opener() *files.Opener {
	if s.session.Protocol == "" {
		return s.Files
	}
	return s.Files.Confined(s.checkPath)
}

// authorize checks what a statement changes. The resolver checks the tables and files that it reads.
func (s *statement) authorize(parsed sql.Statement) error {
	user := s.session.User
	if err := user.Check(auth.Read, ""); err != nil {
		return err
	}
	switch parsed.(type) {
	case *sql.Query, *sql.Explain, *sql.Describe, *sql.Summarize, *sql.ShowTables, *sql.ShowStats:
		return nil // What EXPLAIN ANALYZE runs comes through here too.
	}
	if s.session.ReadOnly {
		return fault.New(fault.Denied, "permission denied: this request may only read; send statements that change anything by POST")
	}
	on := func(action auth.Action, name []sql.Ident) error {
		given := name[len(name)-1].Name
		return user.CheckAs(action, s.names.snapshot.RawNameOf(given), given)
	}
	create := func(name []sql.Ident, replace bool) error {
		if replace {
			return cmp.Or(on(auth.Create, name), on(auth.Delete, name))
		}
		return on(auth.Create, name)
	}
	switch parsed := parsed.(type) {
	case *sql.CreateTable:
		return create(parsed.Name, parsed.OrReplace)
	case *sql.CreateView:
		return create(parsed.Name, parsed.OrReplace)
	case *sql.Insert:
		return on(auth.Create, parsed.Table)
	case *sql.CopyFrom:
		return on(auth.Create, parsed.Table)
	case *sql.CopyTo:
		return user.Check(auth.Create, "")
	case *sql.Update:
		return on(auth.Update, parsed.Table)
	case *sql.AddColumn:
		return on(auth.Update, parsed.Table)
	case *sql.Delete:
		return on(auth.Delete, parsed.Table)
	case *sql.Drop:
		return on(auth.Delete, parsed.Name)
	}
	if !user.Unrestricted() {
		return fault.New(fault.Denied, "permission denied: this statement needs every permission on every table")
	}
	return nil
}
