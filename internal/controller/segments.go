package controller

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

func segmentName(s *segment.Segment) string { return strings.TrimSuffix(s.File, path.Ext(s.File)) }

func findSegment(table *catalog.Relation, segments []*segment.Segment, name string) (*segment.Segment, error) {
	if i := slices.IndexFunc(segments, func(s *segment.Segment) bool { return segmentName(s) == name }); i >= 0 {
		return segments[i], nil
	}
	return nil, fault.New(fault.NoTable, "table %q has no segment %.200q; it may have been merged into another", table.Name, name)
}

// Segments returns the names of a table's segments, in the order of its rows.
func (c *Controller) Segments(user *auth.User, name string) ([]string, error) {
	table, err := c.table(user, auth.Read, name)
	if err != nil {
		return nil, err
	}
	names := []string{}
	for _, s := range table.Segments() {
		names = append(names, segmentName(s))
	}
	_, err = table.Open()
	return names, err
}

// SegmentMetadata describes a segment, in Pinot's keys where it has them.
func (c *Controller) SegmentMetadata(user *auth.User, tableName, name string) (map[string]string, error) {
	table, schema, config, err := c.described(user, auth.Read, tableName)
	if err != nil {
		return nil, err
	}
	s, err := findSegment(table, table.Segments(), name)
	if err != nil {
		return nil, err
	}
	metadata := map[string]string{
		"segment.name":          name,
		"segment.table.name":    table.RawName(),
		"segment.total.docs":    strconv.FormatInt(s.Live(), 10),
		"segment.deleted.docs":  strconv.FormatInt(s.Deletes.Rows, 10),
		"segment.size.in.bytes": strconv.FormatInt(s.Bytes, 10),
		"segment.crc":           strconv.FormatUint(uint64(s.FooterCRC), 10),
	}
	if place := schema.find(config.timeColumn().text()); place >= 0 {
		metadata["segment.time.column.name"] = table.Columns[place].Name
		if bounds := table.Part(s).Estimate(place).Bounds; bounds.Min != nil && bounds.Max != nil {
			metadata["segment.start.time.raw"], metadata["segment.end.time.raw"] = bounds.Min.String(), bounds.Max.String()
		}
	}
	return metadata, nil
}

// DeleteSegments removes all of the named segments, or none of them. With no names it removes every segment.
func (c *Controller) DeleteSegments(ctx context.Context, user *auth.User, name string, names []string) (deleted int, _ error) {
	table, err := c.table(user, auth.Delete, name)
	if err != nil {
		return 0, err
	}
	if _, err := table.Open(); err != nil {
		return 0, err
	}
	err = c.catalog.DropSegments(ctx, table, func(now *catalog.Relation) (picked []*segment.Segment, _ error) {
		all := now.Segments()
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			s, err := findSegment(now, all, name)
			if err != nil {
				return nil, err
			}
			picked = append(picked, s)
		}
		if len(names) == 0 {
			picked = all
		}
		deleted = len(picked)
		return picked, nil
	})
	return deleted, err
}
