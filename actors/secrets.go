package actors

import (
	"os"

	"github.com/wlsp2p/wlsp2p/internal/connector"
	"github.com/wlsp2p/wlsp2p/internal/connector/lookup"
)

// resolve fills in the secrets of a network connector or a lookup from the daemon's
// environment. It must come before anything can be said that might hold one.
func (r *runner) resolve() {
	remote := r.stage.Remote()
	if remote == nil {
		return
	}
	if r.stage.Op.Lookup != nil {
		remote = new(lookup.Remote(r.stage.Op))
	}
	r.remote, r.secrets, r.lacks = connector.Resolve(*remote, os.Getenv)
}
