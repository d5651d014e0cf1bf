package observe

import (
	"context"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/access"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
)

// Series implements api.Console.
func (o *Observer) Series(ctx context.Context, name string, after time.Time) ([]api.Point, error) {
	if err := access.RefuseGuest(o.Mesh); err != nil {
		return nil, err
	}
	read := &wire.Command_ReadSeries_{ReadSeries: &wire.Command_ReadSeries{AfterMs: after.UnixMilli()}}
	reply, err := o.Control.Command(ctx, name, &wire.Command{Verb: read})
	points := make([]api.Point, len(reply.GetSeries()))
	for n, p := range reply.GetSeries() {
		points[n] = present.Point(p)
	}
	return points, err
}
