package broker

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Describe returns the columns that a statement would give, or nil if it gives no
// table. It changes nothing, runs only what a PIVOT needs to learn its columns, and
// refuses what Execute would not permit.
//
// Each of args that is an untyped NULL becomes a NULL of the type that its place
// calls for, or of STRING if nothing does.
func (b *Broker) Describe(ctx context.Context, sess *session.Session, text string, args []sql.Argument) ([]types.Field, error) {
	untyped := func(arg sql.Argument) bool { return arg.Value.Type.Kind == types.KindNull }
	// One parameter's type may follow from another's.
	const rounds = 3
	for round := 1; slices.ContainsFunc(args, untyped); round++ {
		probes, wanted := slices.Clone(args), make([]types.Type, len(args))
		for i := range probes {
			if untyped(probes[i]) {
				probes[i].Wanted = &wanted[i]
			}
		}
		_, _ = b.Rehearse(ctx, sess.Clone(), text, probes) // A failure that types do not cure comes again below.
		last := round == rounds || !slices.ContainsFunc(wanted, func(t types.Type) bool { return t.Kind != types.KindNull })
		for i, t := range wanted {
			if t.Kind == types.KindNull && last {
				t = types.String
			}
			if untyped(args[i]) {
				args[i].Value = types.NullOf(t)
			}
		}
	}
	return b.Rehearse(ctx, sess.Clone(), text, args)
}

// Rehearse binds a statement as Describe does, but lets SET and RESET change the session.
func (b *Broker) Rehearse(ctx context.Context, sess *session.Session, text string, args []sql.Argument) ([]types.Field, error) {
	r := &result.Result{Started: time.Now()}
	s := &statement{Broker: b, ctx: ctx, text: text, args: args, session: sess, result: r, donePlanning: func() {}, rehearsal: true}
	defer s.close()
	err := s.start()
	return r.Columns, err
}

// bindOnly takes the place of run in a rehearsal.
func (s *statement) bindOnly(parsed sql.Statement) (err error) {
	if err := s.authorize(parsed); err != nil {
		return err
	}
	switch parsed := parsed.(type) {
	case *sql.Query, *sql.Summarize, *sql.Describe, *sql.ShowTables, *sql.ShowStats:
		return s.run(parsed)
	case *sql.Explain:
		if err := s.bindOnly(parsed.Statement); err != nil {
			return err
		}
		if s.result.SetText([]string{"plan"}, nil); pinotExplain().MatchString(s.text[parsed.Pos():]) {
			s.result.SetText([]string{"SQL", "PLAN"}, nil)
		}
		return nil
	case *sql.Delete:
		return s.bindChange(&sql.Update{At: parsed.At, Table: parsed.Table, Alias: parsed.Alias, From: parsed.Using, Where: parsed.Where})
	case *sql.Update:
		return s.bindChange(parsed)
	case *sql.Insert:
		if err := s.castInserted(parsed); err != nil {
			return err
		}
	}
	if q := queryOf(parsed); q != nil {
		_, err = s.bind(q)
	}
	return err
}

func (s *statement) bindChange(u *sql.Update) error {
	table, stored, err := s.target(u.Table)
	if err == nil {
		_, err = s.changedRows(u, table, stored)
	}
	return err
}

func (s *statement) castInserted(ins *sql.Insert) error {
	table, _, err := s.target(ins.Table)
	if err != nil {
		return err
	}
	targets := allOf(table.Columns)
	if len(ins.Columns) > 0 {
		targets, err = placesOf("table "+strconv.Quote(table.Name), table.Columns, ins.Columns)
	}
	if err == nil {
		s.castValues(ins.Query, table.Columns, targets)
	}
	return err
}
