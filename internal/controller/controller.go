// Package controller manages tables as Pinot's controller does: by schemas and
// table configs, and by files that are ingested whole.
//
// Its tables are those that SQL makes, and either can change what the other made.
// A table's columns are the truth, and a stored schema only adds to what they say.
// Each change is one commit of the catalog. A setting is applied, or reported as
// without effect, or, if it would change answers, refused.
//
// Every method checks its user's permission before it tells whether a table exists.
package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

// Broker runs the statements that ingest files.
type Broker interface {
	// ExecuteTree starts a statement. text stands for it in logs.
	ExecuteTree(ctx context.Context, sess *session.Session, text string, tree sql.Statement) *result.Result
}

// Controller is safe for concurrent use.
type Controller struct {
	// Replication is that of a table whose config does not say. Set it before any other use.
	Replication int

	catalog *catalog.Catalog
	broker  Broker
	tempDir func(prefix string) (string, error)

	defining sync.Mutex // Held from the reading of a schema or config until the change that depends on it commits.
}

// New returns a controller. tempDir makes a directory that is swept away should the process die.
func New(tables *catalog.Catalog, broker Broker, tempDir func(prefix string) (string, error)) *Controller {
	return &Controller{Replication: 1, catalog: tables, broker: broker, tempDir: tempDir}
}

// ErrConflict is the cause of a failure that is due to something that exists.
var ErrConflict = errors.New("conflict")

func conflict(format string, args ...any) error {
	return invalid("%w: %s", ErrConflict, fmt.Sprintf(format, args...))
}

// lookup returns the table or view of that name, or nil.
func (c *Controller) lookup(name string) *catalog.Relation {
	snapshot := c.catalog.Snapshot()
	defer snapshot.Close()
	r, _ := snapshot.Lookup(name)
	return r
}

// described returns a table with its schema and config.
func (c *Controller) described(user *auth.User, action auth.Action, name string) (*catalog.Relation, *schema, *tableConfig, error) {
	table, err := c.table(user, action, name)
	if err != nil {
		return nil, nil, nil, err
	}
	s, err := c.schemaNamed(table.RawName(), table)
	if err != nil {
		return nil, nil, nil, err
	}
	config, err := configOf(table)
	return table, s, config, err
}

// Tables returns the names of a user's tables in order, and if asked, of the views too.
func (c *Controller) Tables(user *auth.User, views bool) ([]string, error) {
	if err := user.Check(auth.Read, ""); err != nil {
		return nil, err
	}
	snapshot := c.catalog.Snapshot()
	defer snapshot.Close()
	names := []string{}
	for _, name := range snapshot.RawNames() {
		if r, ok := snapshot.Lookup(name); user.Sees(name) && (views || !ok || r.View == nil) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Schemas returns the names of a user's schemas in order. Every table has one.
func (c *Controller) Schemas(user *auth.User) ([]string, error) {
	names, err := c.Tables(user, false)
	if err != nil {
		return nil, err
	}
	for _, stored := range c.catalog.PinotSchemas() {
		if user.Sees(stored.Name) {
			names = append(names, stored.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(fold(a), fold(b)) })
	return slices.CompactFunc(names, strings.EqualFold), nil
}
