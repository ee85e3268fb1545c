package broker

import (
	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/result/export"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

func (s *statement) copyTo(c *sql.CopyTo) error {
	target, err := bind.Constant(c.Target, s.env())
	if err != nil {
		return err
	}
	if target.Null || target.Type.Kind != types.KindString {
		return fault.At(c.Target.Pos(), fault.Validation, "the target of COPY TO must be a string")
	}
	if err := s.checkPath(string(target.Raw)); err != nil {
		return fault.Locate(err, c.Target.Pos())
	}
	planned, err := s.plan(c.Query)
	if err != nil {
		return err
	}
	columns := make([]types.Field, len(planned.Output))
	for i, name := range result.UniqueNames(planned.Names) {
		columns[i] = types.Field{Name: name, Type: planned.Output[i].Of}
	}
	w, err := export.Open(s.ctx, s.Files.Blobs, string(target.Raw), columns, c.Options)
	if err != nil {
		return fault.Locate(err, c.Target.Pos())
	}
	defer w.Close()
	s.donePlanning()
	if s.result.Stats, err = s.server.Write(s.ctx, planned, s.opts, s.planBytes, w); err != nil {
		return err
	}
	if err := w.Commit(); err != nil {
		return err
	}
	s.result.Affected = new(s.result.Stats.Get(opstats.EmittedRows))
	return nil
}
