package pgwire

import (
	"context"
	"strings"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/types"
)

// A command is a statement that the connection answers itself.
type command struct {
	tag     string // Empty for that of a query.
	columns []types.Field
	run     func(ctx context.Context, c *conn, r *result.Result) error
}

func action(tag string, do func(c *conn) error) *command {
	return &command{tag: tag, run: func(_ context.Context, c *conn, _ *result.Result) error { return do(c) }}
}

// listing returns a command that gives a table of strings.
func listing(names []string, list func(ctx context.Context, c *conn) ([][]string, error)) *command {
	var empty result.Result
	empty.SetText(names, nil)
	return &command{columns: empty.Columns, run: func(ctx context.Context, c *conn, r *result.Result) error {
		rows, err := list(ctx, c)
		r.SetText(names, rows)
		return err
	}}
}

func oneValue(name string, value func(c *conn) (string, error)) *command {
	return listing([]string{name}, func(_ context.Context, c *conn) ([][]string, error) {
		text, err := value(c)
		return [][]string{{text}}, err
	})
}

// maxCommandBytes is longer than any command, and spares long statements the matching.
const maxCommandBytes = 8 << 10

// pattern matches a whole statement in any case, with any blanks for a space.
func pattern(text string) lazy.Pattern {
	return lazy.Regexp(`(?is)^` + strings.ReplaceAll(text, " ", `\s+`) + `$`)
}

var (
	beginPattern      = pattern(`(?:BEGIN(?: WORK| TRANSACTION)?|START TRANSACTION)( .*)?`)
	endPattern        = pattern(`(COMMIT|END|ROLLBACK|ABORT)(?: WORK| TRANSACTION)?`)
	modesPattern      = pattern(`SET (SESSION CHARACTERISTICS AS )?TRANSACTION( .*)`)
	modePattern       = pattern(`[\s,]+(?:READ (ONLY|WRITE)|ISOLATION LEVEL (?:READ (?:UN)?COMMITTED|(REPEATABLE READ|SERIALIZABLE))|(?:NOT )?DEFERRABLE)(.*)`)
	setPattern        = pattern(`SET (?:SESSION )?(\w+)(?:\s*=\s*| TO )(.+)`)
	resetPattern      = pattern(`RESET (\w+)`)
	showPattern       = pattern(`SHOW (\w+|TIME ZONE|TRANSACTION ISOLATION LEVEL)`)
	deallocatePattern = pattern(`DEALLOCATE (?:PREPARE )?(?:(\w+)|"([^"]+)")`)
	discardPattern    = pattern(`DISCARD ALL`)
	aboutPattern      = pattern(`SELECT (?:pg_catalog\.)?(?:(version|current_schema|current_database)\(\)|(current_schema|current_user|session_user))(?: AS (\w+))?`)
)

// localCommand returns nil for a statement that is the broker's.
func localCommand(text string) *command {
	if len(text) > maxCommandBytes {
		return nil
	}
	var m []string
	matches := func(p lazy.Pattern) bool { m = p().FindStringSubmatch(text); return m != nil }
	switch {
	case text == "":
		return action("", func(*conn) error { return nil })
	case matches(aboutPattern):
		return about(strings.ToLower(m[1]+m[2]), m[3])
	case isQuery(text):
		return catalogCommand(text)
	case matches(beginPattern):
		return action("BEGIN", func(c *conn) error { return c.begin(m[1]) })
	case matches(endPattern):
		if verb := strings.ToUpper(m[1]); verb == "COMMIT" || verb == "END" {
			return action("COMMIT", func(c *conn) error { c.block = nil; return nil })
		}
		return action("ROLLBACK", (*conn).rollback)
	case matches(modesPattern):
		return action("SET", func(c *conn) error { return c.setModes(m[2], m[1] != "") })
	case matches(setPattern) && findSetting(m[1]) != nil:
		return action("SET", func(c *conn) error { return c.set(findSetting(m[1]), unquote(m[2])) })
	case matches(resetPattern) && strings.EqualFold(m[1], "ALL"):
		return action("RESET", (*conn).resetAll)
	case m != nil && findSetting(m[1]) != nil:
		return action("RESET", func(c *conn) error { return c.set(findSetting(m[1]), "DEFAULT") })
	case matches(showPattern) && !strings.EqualFold(m[1], "TABLES"):
		return show(m[1])
	case matches(deallocatePattern):
		return action("DEALLOCATE", func(c *conn) error { return c.deallocate(strings.ToLower(m[1]), m[2]) })
	case matches(discardPattern):
		return action("DISCARD ALL", func(c *conn) error { c.closeStatements(); return c.resetAll() })
	}
	return nil
}

func unquote(value string) string {
	if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
		return strings.ReplaceAll(value[1:len(value)-1], "''", "'")
	}
	return value
}

func about(what, alias string) *command {
	if alias == "" {
		alias = what
	}
	return oneValue(alias, func(c *conn) (string, error) {
		switch what {
		case "version":
			return "PostgreSQL " + serverVersion, nil
		case "current_schema":
			return remote.Schema, nil
		case "current_database":
			return remote.Catalog, nil
		}
		return c.user, nil
	})
}

func (c *conn) deallocate(word, quoted string) error {
	if word == "all" {
		c.closeStatements()
		return nil
	}
	_, err := c.statement(word + quoted)
	c.closeStatement(word + quoted)
	return err
}

// A block is what stands for a transaction. It keeps portals open, and remembers that it cannot be undone.
type block struct {
	readOnly bool
	writes   int
}

func (c *conn) isReadOnly() bool {
	if c.block != nil {
		return c.block.readOnly
	}
	return c.setting(readOnlyByDefault) == "on"
}

func (c *conn) begin(modes string) error {
	if c.block != nil {
		c.warn("there is already a transaction in progress")
		return nil
	}
	readOnly, err := readModes(modes, c.isReadOnly())
	if err == nil {
		c.block = &block{readOnly: readOnly}
	}
	return err
}

func (c *conn) setModes(modes string, forSession bool) error {
	current := c.isReadOnly()
	if forSession {
		current = c.setting(readOnlyByDefault) == "on"
	}
	readOnly, err := readModes(modes, current)
	switch {
	case err != nil:
	case forSession && readOnly:
		err = c.set(readOnlyByDefault, "on")
	case forSession:
		err = c.set(readOnlyByDefault, "off")
	case c.block != nil:
		c.block.readOnly = readOnly
	}
	return err
}

// readModes checks a transaction's modes, and returns whether it is then read-only.
func readModes(modes string, readOnly bool) (bool, error) {
	for modes != "" {
		m := modePattern().FindStringSubmatch(modes)
		switch {
		case m == nil:
			return false, refuse(syntaxError, "%.100q is not a mode of a transaction", strings.TrimSpace(modes))
		case m[2] != "":
			return false, refuse(notSupported, "the isolation level %s is not supported: each statement sees what was committed when it began", m[2])
		case m[1] != "":
			readOnly = strings.EqualFold(m[1], "ONLY")
		}
		modes = m[3]
	}
	return readOnly, nil
}

func (c *conn) noteWrite() {
	if c.block == nil {
		return
	}
	if c.block.writes++; c.block.writes == 1 {
		c.warn("this statement is already committed: there are no transactions, and ROLLBACK will not undo it")
	}
}

func (c *conn) rollback() error {
	ended := c.block
	if c.block = nil; ended != nil && ended.writes > 0 {
		return refuse(notSupported, "cannot roll back: each statement commits as it ends, and %d since BEGIN made changes, which stay", ended.writes)
	}
	return nil
}
