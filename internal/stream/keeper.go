package stream

import (
	"context"

	"github.com/spillway-db/spillway/internal/consuming"
)

func openKeeper(_ context.Context, site consuming.Site) (consuming.Keeper, error) {
	return consuming.NewAppender(site), nil
}
