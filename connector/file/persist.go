package file

import (
	"context"
	"fmt"

	"github.com/wlsp2p/wlsp2p/connector"
)

// persist calls try until it succeeds, or fails in a way that is not to be waited out. explain words a failure for the status.
func persist(ctx context.Context, health *connector.Health, passes func(error) bool, explain func(error) error, try func() error) error {
	for troubled := false; ; troubled = true {
		err := try()
		if err == nil || !passes(err) {
			if troubled {
				health.OK("")
			}
			return err
		}
		if err := connector.Pause(ctx, health.Trouble(explain(err))); err != nil {
			return err
		}
	}
}

func writeFailure(at Location, err error) error {
	if isFull(err) {
		return fmt.Errorf("cannot write %s: the disk is full (%w); free some space, and the sink goes on", at, cause(err))
	}
	return fmt.Errorf("cannot write %s: %w", at, cause(err))
}
