package pgwire

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// A statement is one piece of a text that the client sent.
type statement struct {
	sql.Piece
	whole string
	local *command // Nil if the broker runs it.

	oids    []uint32      // Of the parameters; zero where not yet known.
	used    int           // How many of them the text has. A client may declare more.
	columns []types.Field // As the client was told them.
	charge  remote.Charge
}

func (c *conn) newStatement(whole string, piece sql.Piece) *statement {
	return &statement{Piece: piece, whole: whole, local: localCommand(piece.Text), charge: c.host.NewCharge()}
}

func (s *statement) locate(err error) error { return locate(err, s.whole, s.Offset) }

// keep charges for something that has a name, or is large.
func keep(charge *remote.Charge, name string, bytes int64) error {
	if name == "" {
		bytes = max(bytes-remote.FreeBytes, 0)
	}
	return charge.Resize(bytes + int64(len(name)))
}

func (c *conn) parse(m *pgproto3.Parse) error {
	switch {
	case m.Name == "":
		c.closeStatement("")
	case c.statements[m.Name] != nil:
		return refuse(duplicateStatement, "prepared statement %.100q already exists", m.Name)
	case len(c.statements) >= MaxStatements:
		return refuse(limitExceeded, "a connection may have at most %d prepared statements", MaxStatements)
	}
	var only sql.Piece
	for piece := range sql.Pieces(m.Query) {
		if only.Text != "" {
			return refuse(syntaxError, "a prepared statement cannot hold several statements")
		}
		only = piece
	}
	s := c.newStatement(m.Query, only)
	args := sql.Arguments(s.Text)
	s.used, s.oids = len(args), make([]uint32, max(len(args), len(m.ParameterOIDs)))
	for i, oid := range m.ParameterOIDs {
		if oid == 0 || oid == unknownOID {
			continue
		}
		if _, _, err := parameterType(oid); err != nil {
			return err
		}
		s.oids[i] = oid
	}
	if err := keep(&s.charge, m.Name, s.footprint(nil)); err != nil {
		return err
	}
	c.statements[m.Name] = s
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (s *statement) footprint(columns []types.Field) int64 {
	return remote.Footprint(s.whole, nil, columns) + 4*int64(len(s.oids))
}

func (c *conn) statement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, refuse(noStatement, "prepared statement %.100q does not exist", name)
}

func (c *conn) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, refuse(noPortal, "portal %.100q does not exist", name)
}

// columnsOf returns the columns that s would give, and gives types to the arguments that lack them.
func (c *conn) columnsOf(s *statement, args []sql.Argument) (columns []types.Field, err error) {
	if s.local != nil {
		return s.local.columns, nil
	}
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	err = c.working(stop, func() error {
		if columns, err = c.host.Describe(ctx, c.session, s.Text, args); err != nil {
			return s.locate(err)
		}
		return checkWidth(columns)
	})
	return columns, err
}

// infer settles the types of the parameters of s, and returns its columns.
func (c *conn) infer(s *statement) ([]types.Field, error) {
	args := sql.Arguments(s.Text)
	for i := range args {
		if s.oids[i] != 0 {
			args[i].Value, _ = decodeParameter(s.oids[i], nil, false) // Parse has checked the type.
		}
	}
	columns, err := c.columnsOf(s, args)
	for i := 0; i < len(s.oids) && err == nil; i++ {
		if s.oids[i] == 0 {
			if s.oids[i] = pgText.oid; i < len(args) {
				s.oids[i] = oidOf(args[i].Value.Type)
			}
		}
	}
	return columns, err
}

func (c *conn) bind(m *pgproto3.Bind) error {
	s, err := c.statement(m.PreparedStatement)
	switch {
	case err != nil:
		return err
	case len(m.Parameters) != len(s.oids):
		return refuse(protocolViolation, "the statement has %d parameters, and %d were given", len(s.oids), len(m.Parameters))
	case m.DestinationPortal == "":
		c.closePortal("")
	case c.portals[m.DestinationPortal] != nil:
		return refuse(duplicatePortal, "portal %.100q already exists", m.DestinationPortal)
	case len(c.portals) >= MaxPortals:
		return refuse(limitExceeded, "a connection may have at most %d portals", MaxPortals)
	}
	given := formats(m.ParameterFormatCodes)
	if err := given.check(len(s.oids), "parameters"); err != nil {
		return err
	}
	if slices.Contains(s.oids, 0) {
		if _, err := c.infer(s); err != nil {
			return err
		}
	}
	p := &portal{statement: s, args: sql.Arguments(s.Text), formats: m.ResultFormatCodes, promised: s.columns, charge: c.host.NewCharge()}
	for i := range s.used {
		if p.args[i].Value, err = decodeParameter(s.oids[i], m.Parameters[i], given.binary(i)); err != nil {
			return fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	text := s.whole // A portal may outlive its statement. An unnamed one does so alone.
	if m.DestinationPortal == "" {
		text = ""
	}
	if err := keep(&p.charge, m.DestinationPortal, remote.Footprint(text, p.args, nil)+2*int64(len(p.formats))); err != nil {
		return err
	}
	p.ctx, p.stop = context.WithCancelCause(c.ctx)
	c.portals[m.DestinationPortal] = p
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	if m.ObjectType == 'P' {
		return c.describePortal(m.Name)
	}
	s, err := c.statement(m.Name)
	if err != nil {
		return err
	}
	columns, err := c.infer(s)
	if err != nil {
		return err
	}
	if err := keep(&s.charge, m.Name, s.footprint(columns)); err != nil {
		return err
	}
	s.columns = columns
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: s.oids})
	c.out.send(describeRows(columns, nil))
	return nil
}

// describePortal starts a query, which spares planning it twice. Anything else waits for Execute.
func (c *conn) describePortal(name string) error {
	p, err := c.portal(name)
	if err != nil {
		return err
	}
	if p.result == nil && p.local == nil && isQuery(p.Text) {
		err = c.working(p.stop, func() error { return c.start(p) })
	}
	if p.result != nil {
		p.promised = p.result.Columns
	} else if err == nil {
		p.promised, err = c.columnsOf(p.statement, p.args)
	}
	if err != nil {
		c.closePortal(name)
		return err
	}
	c.out.send(describeRows(p.promised, p.formats))
	return nil
}

func (c *conn) execute(m *pgproto3.Execute) error {
	p, err := c.portal(m.Portal)
	if err != nil {
		return err
	}
	if p.Text == "" {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	err = c.working(p.stop, func() error {
		if p.result == nil {
			if err := c.start(p); err != nil {
				return err
			}
		}
		return c.fetch(p, int64(int32(m.MaxRows)))
	})
	if err != nil {
		c.closePortal(m.Portal)
	}
	return err
}

func (c *conn) close(m *pgproto3.Close) error {
	if m.ObjectType == 'P' {
		c.closePortal(m.Name)
	} else {
		c.closeStatement(m.Name)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) closeStatement(name string) {
	if s := c.statements[name]; s != nil {
		s.charge.Release()
		delete(c.statements, name)
	}
}

func (c *conn) closeStatements() {
	for name := range c.statements {
		c.closeStatement(name)
	}
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		delete(c.portals, name)
	}
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
