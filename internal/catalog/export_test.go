package catalog

import (
	"path/filepath"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

// Files returns the files that a table needs, as paths within its database.
func (r *Relation) Files() (paths []string) {
	for name := range r.files() {
		paths = append(paths, filepath.Join(tablesDir, r.id, name))
	}
	return paths
}

// Announce tells the collector now what the process would within a second.
func (c *Catalog) Announce() error {
	if err := c.shared.catchUp(); err != nil {
		return err
	}
	return c.shared.announce()
}

// Lease returns the lease by which the collector knows that the process lives.
func (c *Catalog) Lease() kv.Lease {
	c.shared.announcing.Lock()
	defer c.shared.announcing.Unlock()
	return c.shared.lease
}

// SetDoubtLimit changes how long a commit asks what became of it, until restore is called.
func SetDoubtLimit(limit time.Duration) (restore func()) {
	old := doubtLimit
	doubtLimit = limit
	return func() { doubtLimit = old }
}
