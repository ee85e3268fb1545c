package controller

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/timeline"
)

var retentionUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour,
}

// An earlier time is most likely in another unit than its format says, so it never expires.
var earliestBelieved = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

// retention returns how long a table keeps its rows, or zero for ever. It notes what is wrong with the config.
func (c *tableConfig) retention() time.Duration {
	segments := c.root.get("segmentsConfig")
	value, unit := segments.get("retentionTimeValue"), segments.get("retentionTimeUnit")
	if value.text() == "" || value.text() == "-1" { // Pinot's word for none.
		return 0
	}
	count, err := config.ParseCount[int64](value.text(), 1, math.MaxInt64)
	each := retentionUnits[strings.ToUpper(unit.text())]
	value.require(err == nil, "must be %v", err)
	unit.require(each > 0, "must be DAYS, HOURS, MINUTES or a smaller unit, not %.100q", unit.text())
	pushType := c.root.get("ingestionConfig").get("batchIngestionConfig").get("segmentIngestionType")
	switch {
	case err != nil || each == 0 || count > math.MaxInt64/int64(each):
	case c.timeColumn().text() == "":
		value.warn("no row expires, because the table has no timeColumnName")
	case strings.EqualFold(pushType.text(), "REFRESH") || strings.EqualFold(segments.get("segmentPushType").text(), "REFRESH"):
		value.warn("no row of a REFRESH table expires")
	default:
		return time.Duration(count) * each
	}
	return 0
}

// checkExpiry says so if the time column, at that place in s, keeps a retention from working.
func (c *tableConfig) checkExpiry(s *schema, place int) {
	if place < 0 || c.retention() == 0 {
		return
	}
	text, _ := s.fields[place].spec["format"].(string)
	if timeType := c.root.get("segmentsConfig").get("timeType").text(); text == "" && timeType != "" {
		text = "EPOCH|" + timeType
	}
	if format, ok := timeline.NewFormat(s.fields[place].Type, text); !ok || !format.Ordered() {
		c.root.warn("no row expires, because the time column has no format in which its values sort as their times do")
	}
}

// Expire drops the segments whose latest time lies further before now than their table's retention, and returns how many.
func (c *Controller) Expire(ctx context.Context, now time.Time) (dropped int, err error) {
	for _, table := range c.relations() {
		picked := c.expired(table, now)
		if len(picked) == 0 {
			continue
		}
		failure := c.catalog.DropSegments(ctx, table, func(latest *catalog.Relation) ([]*segment.Segment, error) {
			picked = c.expired(latest, now)
			return picked, nil
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("table %q: %w", table.Name, failure))
		} else {
			dropped += len(picked)
		}
	}
	return dropped, err
}

func (c *Controller) expired(table *catalog.Relation, now time.Time) []*segment.Segment {
	stored, err := configOf(table)
	if err != nil || stored.retention() == 0 {
		return nil
	}
	column, ok := timeline.ColumnOf(c.catalog, table)
	if !ok {
		return nil
	}
	oldestKept := now.Add(-stored.retention()).UnixMilli()
	return slices.DeleteFunc(table.Segments(), func(s *segment.Segment) bool {
		_, last, known := column.Range(table.Part(s))
		return !known || last >= oldestKept || last < earliestBelieved.UnixMilli()
	})
}
