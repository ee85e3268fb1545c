package pgwire

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A portal is one execution of a statement.
type portal struct {
	*statement
	args     []sql.Argument
	formats  formats
	promised []types.Field // The columns that the client expects, if it was told any.
	charge   remote.Charge
	ctx      context.Context
	stop     context.CancelCauseFunc // May be nil.

	result *result.Result // Nil until it starts.
	batch  *vector.Batch  // Lent by result.
	sent   int            // Rows of batch.
}

func (p *portal) close() {
	if p.result != nil {
		p.result.Close()
	}
	if p.stop != nil {
		p.stop(nil)
	}
	p.batch = nil
	p.charge.Release()
}

func checkWidth(columns []types.Field) error {
	if len(columns) > maxColumns {
		return refuse(limitExceeded, "a result may have at most %d columns", maxColumns)
	}
	return nil
}

// start runs a portal's statement as far as its first row.
func (c *conn) start(p *portal) error {
	if p.local != nil {
		r := new(result.Result)
		if err := p.local.run(p.ctx, c, r); err != nil {
			return err
		}
		p.result = r
	} else {
		if c.isReadOnly() && mayWrite(p.Text) {
			return refuse(readOnlyBlock, "cannot run %s in a read-only transaction", verbOf(p.Text))
		}
		p.result = c.host.Execute(p.ctx, c.session, p.Text, p.args...)
		if err := p.result.Err(); err != nil {
			return p.locate(err)
		}
		if mayWrite(p.Text) {
			c.noteWrite()
		}
	}
	columns := p.result.Columns
	if p.promised != nil && !slices.EqualFunc(p.promised, columns, func(a, b types.Field) bool { return oidOf(a.Type) == oidOf(b.Type) }) {
		return refuse(notSupported, "cached plan must not change result type: prepare the statement again or, if a type depends on a parameter's value, cast it")
	}
	if err := checkWidth(columns); err != nil || columns == nil {
		return err
	}
	if p.result.Clock != nil {
		p.result.Clock.Pause() // It runs only within fetch.
	}
	return p.formats.check(len(columns), "columns")
}

// fetch sends a portal's next rows: at most limit of them, if that is above zero.
func (c *conn) fetch(p *portal, limit int64) error {
	r, w := p.result, rowWriter{out: &c.out, formats: p.formats}
	if r.Clock != nil {
		r.Clock.Resume()
		defer r.Clock.Pause()
	}
	c.out.clock = r.Clock
	defer func() { c.out.clock = nil }()
	var rows int64
	for limit <= 0 || rows < limit {
		if p.batch == nil || p.sent == p.batch.Rows {
			if p.batch, p.sent = r.Next(p.ctx), 0; p.batch == nil {
				return c.complete(p, rows)
			}
		}
		count := p.batch.Rows - p.sent
		if limit > 0 {
			count = min(count, int(limit-rows))
		}
		w.bind(p.batch)
		if err := w.write(p.sent, p.sent+count); err != nil {
			return err
		}
		p.sent, rows = p.sent+count, rows+int64(count)
	}
	c.out.send(&pgproto3.PortalSuspended{})
	return nil
}

func (c *conn) complete(p *portal, rows int64) error {
	if err := p.result.Err(); err != nil {
		return p.locate(err)
	}
	for _, message := range p.result.Remarks() {
		c.warn(message)
	}
	c.out.send(&pgproto3.CommandComplete{CommandTag: []byte(p.tag(rows))})
	return nil
}

var objectKind = lazy.Regexp(`(?i)\b(?:TABLE|VIEW)\b`)

func (p *portal) tag(rows int64) string {
	if p.local != nil && p.local.tag != "" {
		return p.local.tag
	}
	if p.result.Affected != nil {
		rows = *p.result.Affected
	}
	count := strconv.FormatInt(rows, 10)
	switch verb := verbOf(p.Text); verb {
	case "INSERT":
		return "INSERT 0 " + count
	case "UPDATE", "DELETE", "COPY":
		return verb + " " + count
	case "CREATE", "DROP", "ALTER", "TRUNCATE":
		return strings.TrimSpace(verb + " " + strings.ToUpper(objectKind().FindString(p.Text)))
	default:
		if p.result.Columns == nil || verb == "EXPLAIN" {
			return verb
		}
		return "SELECT " + count
	}
}

// verbOf returns a statement's first word, in upper case.
func verbOf(text string) string {
	end := 0
	for end < len(text) && 'a' <= text[end]|0x20 && text[end]|0x20 <= 'z' {
		end++
	}
	return strings.ToUpper(text[:end])
}

func isQuery(text string) bool {
	return slices.Contains([]string{"SELECT", "WITH", "FROM", "VALUES", "TABLE"}, verbOf(text)) || strings.HasPrefix(text, "(")
}

var analyzesWrite = lazy.Regexp(`(?is)\bANALY[SZ]E\b.*\b(?:INSERT|UPDATE|DELETE|TRUNCATE|CREATE|COPY)\b`)

// mayWrite reports whether a statement may change a table or a file. In doubt it says so.
func mayWrite(text string) bool {
	switch verbOf(text) {
	case "SET", "RESET", "SHOW", "DESCRIBE", "DESC", "SUMMARIZE":
		return false
	case "EXPLAIN":
		return analyzesWrite().MatchString(text)
	}
	return !isQuery(text)
}
