package controller

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/topology"
)

func judgeReplication(n node) {
	_, err := config.ParseCount(n.text(), 1, config.MaxReplication)
	n.require(err == nil, "must be %v", err)
}

// replication returns how many servers should keep each segment of a table.
func (c *Controller) replication(table *catalog.Relation) int {
	if stored, err := configOf(table); err == nil {
		segments := stored.root.get("segmentsConfig")
		text := segments.get("replication").text()
		if perPartition := segments.get("replicasPerPartition").text(); perPartition != "" && (stored.realtime || text == "") {
			text = perPartition
		}
		if count, err := config.ParseCount(text, 1, config.MaxReplication); err == nil {
			return count
		}
	}
	return cmp.Or(table.Replication, c.Replication)
}

// relations returns the tables and views. Their rows cannot be read, as no snapshot keeps them.
func (c *Controller) relations() (all []*catalog.Relation) {
	snapshot := c.catalog.Snapshot()
	defer snapshot.Close()
	for _, name := range snapshot.Names() {
		r, _ := snapshot.Lookup(name)
		all = append(all, r)
	}
	return all
}

// Placeable returns the tables whose segments the servers keep.
func (c *Controller) Placeable() (tables []topology.Table) {
	for _, table := range c.relations() {
		if table.ID() == "" || table.Temporary {
			continue
		}
		if _, err := table.Open(); err != nil {
			tables = append(tables, topology.Table{ID: table.ID()})
			continue
		}
		tables = append(tables, topology.Table{ID: table.ID(), Replication: c.replication(table), Version: table, Parts: func() (parts []format.Part) {
			for _, s := range table.Segments() {
				parts = append(parts, format.Part{Table: table.ID(), Name: s.File, Rows: s.Live()})
			}
			return parts
		}})
	}
	return tables
}

// SegmentsByServer returns the names of the segments of a table that each server is assigned.
func (c *Controller) SegmentsByServer(user *auth.User, name string, cluster topology.View) (map[string][]string, error) {
	table, err := c.table(user, auth.Read, name)
	if err != nil {
		return nil, err
	}
	if _, err := table.Open(); err != nil {
		return nil, err
	}
	byServer, placement := map[string][]string{}, cluster.Placement(table.ID())
	for _, s := range table.Segments() {
		for _, server := range placement.Of(s.File) {
			byServer[server] = append(byServer[server], segmentName(s))
		}
	}
	return byServer, nil
}
