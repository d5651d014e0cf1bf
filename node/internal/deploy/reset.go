package deploy

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// checkUpdate refuses what cannot follow old, which may be nil, and a reset of what has no state to discard.
func checkUpdate(old *control.Version, t *topology.Topology, d api.Deployment) error {
	operators := t.Operators
	if old != nil {
		if old.Status.Restoring && !d.Fresh {
			return api.Errorf(http.StatusConflict, "%s cannot be updated: %s", t.Name, ledger.Unrestored)
		}
		operators = slices.Concat(old.Topology.Operators, operators)
	}
	for _, name := range d.Reset {
		switch i := slices.IndexFunc(operators, func(op *topology.Operator) bool { return cmp.Or(op.Of, op.Name) == name }); {
		case i < 0:
			return api.Errorf(http.StatusBadRequest, "%s has no operator %q to reset; `wlsp2p status %[1]s` lists them", t.Name, name)
		case operators[i].Sink != nil:
			return api.Errorf(http.StatusBadRequest, "%s is a sink, which has no state to reset; to start its output anew, give it another name and path", name)
		}
	}
	return nil
}
