package stream

import (
	"context"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/upsert"
)

func openKeeper(_ context.Context, site consuming.Site) (consuming.Keeper, error) {
	if site.Spec.Keys != nil {
		return upsert.Open(site)
	}
	return consuming.NewAppender(site), nil
}

// refuse counts a record that the keeper could not apply. Its offset is no longer known, only that it has been passed.
func (o *ownership) refuse(why error) {
	o.log.Warn("bad record", "nearOffset", o.offset, "reason", why.Error())
	reject := consuming.Reject{Offset: o.offset, At: o.Now().UTC(), Reason: shortened("a record near this offset was skipped: " + why.Error())}
	o.latest, o.bad = append(o.latest[max(len(o.latest)+1-consuming.KeptRejects, 0):], reject), o.bad+1
	if o.spec.StopOnBadRecord {
		o.refused = reject.Reason
	}
}
