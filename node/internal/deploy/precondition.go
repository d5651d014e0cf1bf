package deploy

import (
	"net/http"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// A Precondition names the only version that a deploy may replace: the one that an edit
// was checked against. With a nil Precondition, a deploy replaces any.
type Precondition struct {
	LastDeploy string // the id of that version; empty for a new topology
}

// check returns an error unless a topology in that state, with that last deploy, meets p.
func (p *Precondition) check(name string, state wire.State, lastDeploy string) error {
	if p == nil || p.LastDeploy == lastDeploy || p.LastDeploy == "" && state == wire.State_STATE_REMOVED {
		return nil
	}
	return p.raced(name)
}

func (p *Precondition) raced(name string) error {
	if p == nil {
		return api.Errorf(http.StatusConflict, "another deploy of %s came first; deploy again to replace it", name)
	}
	return Outdated(name)
}

// Outdated returns the error for an edit of a version that has been replaced.
func Outdated(name string) error {
	return api.Errorf(http.StatusConflict, "%s has been deployed by someone else since this edit began; copy what you need, and start again from that", name)
}
