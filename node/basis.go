package node

import (
	"net/http"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// A basis is what a draft was checked against, and so all that it may replace.
// The nil one lets a deploy replace anything.
type basis struct {
	deploy string // its id; empty for a new topology
}

// check refuses a topology in that state and with that last deploy, unless it is still b.
func (b *basis) check(name string, state wire.State, lastDeploy string) error {
	if b == nil || b.deploy == lastDeploy || b.deploy == "" && state == wire.State_STATE_REMOVED {
		return nil
	}
	return b.raced(name)
}

func (b *basis) raced(name string) error {
	if b == nil {
		return api.Errorf(http.StatusConflict, "another deploy of %s came first; deploy again to replace it", name)
	}
	return outdated(name)
}

func outdated(name string) error {
	return api.Errorf(http.StatusConflict, "%s has been deployed by someone else since this edit began; copy what you need, and start again from that", name)
}
