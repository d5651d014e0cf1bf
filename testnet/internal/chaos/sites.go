package chaos

// Where a round has sites, a third topology follows a log at each, which grows for as long as faults strike.

import (
	"context"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

const logEvery = 250 * time.Millisecond

// deploySites returns once both sites are being read.
func (r *round) deploySites(ctx context.Context, log *workload.SiteLog) error {
	path, err := log.Save()
	if err != nil {
		return err
	}
	if _, err := r.home.Run(ctx, "deploy", path); err != nil {
		return err
	}
	return mesh.Await(ctx, log.Delivered)
}

// grow adds to a log until ctx ends.
func grow(ctx context.Context, log *workload.SiteLog) (err error) {
	for err == nil && sleep(ctx, logEvery) {
		err = log.AddMinute()
	}
	return err
}
