package controller

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
)

// Intent is what to do with a schema or a table config.
type Intent uint8

// The intents.
const (
	Validate  Intent = iota // Change nothing.
	Add                     // The name must be free.
	Update                  // The name must be taken.
	Overwrite               // Either, for a schema.
)

var actionOf = [...]auth.Action{Validate: auth.Read, Add: auth.Create, Update: auth.Update, Overwrite: auth.Create}

// tableNamed returns the table of a raw name, the offline one if there are two, or nil.
func (c *Controller) tableNamed(name string) *catalog.Relation {
	if tables := c.tablesNamed(name); len(tables) > 0 {
		return tables[0]
	}
	return nil
}

// schemaNamed returns the schema of a name, given the table that has it, if any.
func (c *Controller) schemaNamed(name string, table *catalog.Relation) (s *schema, err error) {
	if stored, ok := c.catalog.PinotSchema(name); ok {
		if s, err = parseSchema([]byte(stored.JSON), newReport()); err != nil {
			return nil, fault.New(fault.Execution, "the stored schema %q is damaged; send it again", name)
		}
	}
	switch {
	case table != nil:
		_, err := table.Open()
		return schemaOf(table, s), err
	case s == nil:
		return nil, noSchema(name)
	}
	return s, nil
}

func noSchema(name string) error {
	return fault.New(fault.NoTable, "schema %.200q does not exist", name)
}

// Schema returns a schema's JSON.
func (c *Controller) Schema(user *auth.User, name string) ([]byte, error) {
	if err := user.Check(auth.Read, name); err != nil {
		return nil, err
	}
	s, err := c.schemaNamed(name, c.tableNamed(name))
	if err != nil {
		return nil, err
	}
	return s.encode(), nil
}

// PutSchema checks or stores a schema, and gives its table the columns that it adds. It
// returns the schema's name, which for an Update must be the one that is given.
func (c *Controller) PutSchema(user *auth.User, intent Intent, name string, text []byte) (string, *Report, error) {
	report := newReport()
	s, err := parseSchema(text, report)
	if err != nil {
		return "", nil, err
	}
	if intent == Update && !strings.EqualFold(name, s.name) {
		return "", nil, invalid("the schema is named %q, not %.200q", s.name, name)
	}
	if err := user.Check(actionOf[intent], s.name); err != nil {
		return "", nil, err
	}
	if _, err := newPipeline(s, nil); err != nil {
		return "", nil, err
	}
	return s.name, report, c.putSchema(user, intent, s, report)
}

func (c *Controller) putSchema(user *auth.User, intent Intent, s *schema, report *Report) error {
	c.defining.Lock()
	defer c.defining.Unlock()
	table := c.tableNamed(s.name)
	_, stored := c.catalog.PinotSchema(s.name)
	switch exists := stored || table != nil; {
	case intent == Validate:
		return nil
	case intent == Add && exists:
		return conflict("schema %q already exists", s.name)
	case intent == Update && !exists:
		return noSchema(s.name)
	case exists:
		if err := user.Check(auth.Update, s.name); err != nil {
			return err
		}
	}
	record := catalog.PinotSchema{Name: s.name, JSON: string(s.encode())}
	if table == nil {
		return c.catalog.PutPinotSchema(record)
	}
	tables := c.tablesNamed(s.name)
	changes := make([]catalog.Redefinition, len(tables))
	for i, table := range tables {
		var err error
		if changes[i], err = c.redefine(table, s, report); err != nil {
			return err
		}
	}
	changes[0].PinotSchema = &record
	for i, table := range tables { // Should the second fail, sending the schema again mends that.
		if err := c.catalog.Redefine(table, changes[i]); err != nil {
			return err
		}
	}
	return nil
}

// redefine returns a table's definition with the columns that s adds.
func (c *Controller) redefine(table *catalog.Relation, s *schema, report *Report) (to catalog.Redefinition, err error) {
	if _, err := table.Open(); err != nil {
		return to, err
	}
	to = catalog.Redefinition{Schema: table.Schema, PinotConfig: table.PinotConfig}
	if to.Columns, err = s.extend(table); err != nil {
		return to, err
	}
	config, err := configOf(table)
	if err != nil {
		return to, err
	}
	for _, added := range to.Columns[len(table.Columns):] {
		if len(table.Segments()) > 0 {
			report.warn("the rows that the table has are NULL in the new column %q; UPDATE can fill it", added.Name)
		}
	}
	if _, err = newPipeline(s, config); err == nil {
		_, err = config.stream(s)
	}
	return to, cmp.Or(err, c.checkSameKeys(table, config, s))
}

// DeleteSchema removes a schema that no table has.
func (c *Controller) DeleteSchema(user *auth.User, name string) error {
	if err := user.Check(auth.Delete, name); err != nil {
		return err
	}
	c.defining.Lock()
	defer c.defining.Unlock()
	if c.tableNamed(name) != nil {
		return conflict("schema %q is in use; delete its table first", name)
	}
	if _, ok := c.catalog.PinotSchema(name); !ok {
		return noSchema(name)
	}
	return c.catalog.PutPinotSchema(catalog.PinotSchema{Name: name})
}

// Table returns the JSON of a table's schema and of its config, whose secrets are masked.
func (c *Controller) Table(user *auth.User, name string) (schema, config []byte, _ error) {
	table, s, tableConfig, err := c.described(user, auth.Read, name)
	if err != nil {
		return nil, nil, err
	}
	if table.PinotConfig == "" {
		tableConfig.root.get("segmentsConfig").object()["replication"] = strconv.Itoa(c.replication(table))
	}
	return s.encode(), tableConfig.shown(), nil
}

// PutTable checks a table config, or makes or changes its table. It returns the config
// as Table would, and the table, which for an Update must be the one that is named.
func (c *Controller) PutTable(user *auth.User, intent Intent, name string, text []byte) (_ Side, stored []byte, _ *Report, _ error) {
	report := newReport()
	config, err := parseConfig(text, report)
	if err != nil {
		return Side{}, nil, nil, err
	}
	if intent == Update && !strings.EqualFold(strings.TrimSuffix(strings.TrimPrefix(name, "default."), "_"+config.side().Type), config.name) {
		return Side{}, nil, nil, invalid("the config is that of table %q, not %.200q", config.name, name)
	}
	if err := user.Check(actionOf[intent], config.name); err != nil {
		return Side{}, nil, nil, err
	}
	err = c.putTable(intent, config)
	return config.side(), config.shown(), report, err
}

func (c *Controller) putTable(intent Intent, config *tableConfig) error {
	c.defining.Lock()
	defer c.defining.Unlock()
	stored := config.side().Stored()
	table := c.lookup(stored)
	if view := c.lookup(config.name); view != nil && view.View != nil {
		table = view
	}
	if intent == Add && table != nil {
		return conflict("%s %q already exists", catalog.Kind(table.View != nil), table.Name)
	}
	if table != nil && (table.View != nil || table.IsRealtime() != config.realtime) {
		table = nil
	}
	if intent == Update && table == nil {
		return fault.New(fault.NoTable, "table %q does not exist", stored)
	}
	s, err := c.schemaNamed(config.name, cmp.Or(table, c.tableNamed(config.name)))
	if fault.CodeOf(err) == fault.NoTable {
		return invalid("%w; a table needs a schema of its own name, so POST that to /schemas first", err)
	} else if err != nil {
		return err
	}
	if err := cmp.Or(config.unmask(table), c.checkHybrid(config, s)); err != nil {
		return err
	}
	stream, err := config.stream(s)
	if err = cmp.Or(err, c.checkSameStream(table, stream), c.checkSameKeys(table, config, s)); err != nil {
		return err
	}
	layout, err := config.layout(s)
	switch {
	case err != nil || intent == Validate:
		return err
	case intent == Update:
		return c.catalog.Redefine(table, catalog.Redefinition{Schema: layout, PinotConfig: string(config.encode())})
	}
	w, err := c.catalog.CreateTable(catalog.Creation{Name: stored, PinotConfig: string(config.encode())}, layout)
	if err != nil {
		return err
	}
	defer w.Close()
	if stream != nil {
		consuming.Begin(w, stream.Mode)
	}
	return w.Commit()
}

// DeleteTable drops a table, and leaves any schema that was stored. It returns the table's name.
func (c *Controller) DeleteTable(user *auth.User, name string) (string, error) {
	table, err := c.table(user, auth.Delete, name)
	if err != nil {
		return "", err
	}
	existed, err := c.catalog.Drop(table.Name, false)
	if !existed {
		err = cmp.Or(err, fault.New(fault.NoTable, "table %q does not exist", table.Name))
	}
	return table.Name, err
}
