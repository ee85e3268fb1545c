package function

import "github.com/spillway-db/spillway/internal/types"

// maxSeriesItems is the length of the longest array of 8-byte items.
const maxSeriesItems = (types.MaxValueBytes - 4) / 12

func seriesOverloads(inclusive bool) []Overload {
	return []Overload{
		perRow("LONG, LONG?, LONG? -> LONG[]", func(w *sink, r row) error {
			if !r.has(1) {
				return writeSeries(w, 0, r.long(0), 1, inclusive)
			}
			return writeSeries(w, r.long(0), r.long(1), r.longOr(2, 1), inclusive)
		}).failing(),
		perRow("TIMESTAMP, TIMESTAMP, INTERVAL -> TIMESTAMP[]", func(w *sink, r row) error {
			return writeTimeSeries(w, r.long(0), r.long(1), types.Load[types.Span](r.raw(2)), inclusive)
		}).failing(),
	}
}

func writeSeries(w *sink, start, end, step int64, inclusive bool) error {
	if step == 0 || start != end && start < end != (step > 0) || start == end && !inclusive {
		return nil
	}
	distance, stride := uint64(end-start), uint64(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	steps := (distance - uint64(bit(!inclusive))) / stride
	if steps >= maxSeriesItems {
		return errTooLarge()
	}
	for range steps + 1 {
		w.item(types.RawOf(&start), false)
		start += step
	}
	return nil
}

func writeTimeSeries(w *sink, at, end int64, step types.Span, inclusive bool) error {
	forward := step.Months > 0 || step.Days > 0 || step.Micros > 0
	if forward && (step.Months < 0 || step.Days < 0 || step.Micros < 0) {
		return badValue("the step %s has parts of both signs", shownSpan(step))
	}
	if micros, ok := types.MakeTimestamp(step.Days, step.Micros); ok && step.Months == 0 {
		return writeSeries(w, at, end, micros, inclusive)
	}
	for ok := true; ok && (at == end && inclusive || at != end && at < end == forward); at, ok = addSpan(at, step) {
		w.item(types.RawOf(&at), false)
	}
	return nil
}
