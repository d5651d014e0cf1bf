package daemon

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
	"github.com/wlsp2p/wlsp2p/node/internal/deploy"
	"github.com/wlsp2p/wlsp2p/node/internal/edit"
	"github.com/wlsp2p/wlsp2p/node/internal/history"
	"github.com/wlsp2p/wlsp2p/node/internal/lifecycle"
	"github.com/wlsp2p/wlsp2p/node/internal/livequery"
	"github.com/wlsp2p/wlsp2p/node/internal/members"
	"github.com/wlsp2p/wlsp2p/node/internal/observe"
	"github.com/wlsp2p/wlsp2p/node/internal/rejects"
	"github.com/wlsp2p/wlsp2p/node/internal/secrets"
	"github.com/wlsp2p/wlsp2p/node/internal/sessions"
	"github.com/wlsp2p/wlsp2p/node/internal/state"
	"github.com/wlsp2p/wlsp2p/node/internal/web"
)

// testMemory bounds the output of a draft's test, and the state of each of its operators.
const testMemory = 16 << 20

// API implements api.Daemon. It has no logic of its own: each method is that of one service.
type API struct {
	*deploy.Deployer
	*edit.Editor
	*history.Historian
	*state.Store
	*lifecycle.Manager
	*rejects.Queue
	*livequery.Runner
	*observe.Observer
	*observe.Journal
	*members.Directory
	*members.Leaver
	*secrets.Vault

	connectors *connector.Registry
	disk       *observe.Disk
}

// Collectors returns what the daemon's sinks and its disk add to its /metrics.
func (a API) Collectors() []prometheus.Collector {
	return slices.Concat(a.connectors.Collectors(), a.disk.Gauges())
}

var _ api.Daemon = API{}

// newAPI connects the services to each other. It starts nothing.
func newAPI(c Config, client *control.Client, server *web.Server) (a API) {
	mesh := client.Mesh
	a.connectors, a.disk = c.Runners.Connectors, &observe.Disk{Dir: c.Mesh.Dir}
	ender := &sessions.Ender{Mesh: mesh, Control: client}
	a.Observer = &observe.Observer{Mesh: mesh, Control: client}
	a.Journal = observe.NewJournal(c.Runners.Scratch)
	a.Deployer = &deploy.Deployer{Mesh: mesh, Control: client, Sessions: ender, HasStreams: c.Runners.Stdin != nil, Shared: sharedFolders(c)}
	a.Editor = &edit.Editor{Mesh: mesh, Control: client, Deployer: a.Deployer, Connectors: c.Runners.Connectors}
	a.Harness = harness.Harness{Workers: c.TestWorkers, Connectors: c.Runners.Connectors, Memory: testMemory}
	a.Manager = &lifecycle.Manager{Mesh: mesh, Control: client, Deployer: a.Deployer, Editor: a.Editor, Observer: a.Observer, Sessions: ender}
	a.Historian = &history.Historian{Mesh: mesh, Control: client, Deployer: a.Deployer}
	a.Store = &state.Store{Mesh: mesh, Control: client, Deployer: a.Deployer}
	a.Queue = &rejects.Queue{Mesh: mesh, Control: client}
	a.Runner = &livequery.Runner{Mesh: mesh, Control: client, Deployer: a.Deployer, Lifecycle: a.Manager, Callers: &livequery.Callers{}}
	a.Directory = &members.Directory{Mesh: mesh, Control: client, Web: server, Version: c.Mesh.Version}
	a.Leaver = members.NewLeaver(client)
	a.Vault = &secrets.Vault{Mesh: mesh, Control: client}
	return a
}

// sharedFolders returns those of --files, or else one in the daemon's own.
func sharedFolders(c Config) []string {
	if len(c.Mesh.Files) > 0 {
		return c.Mesh.Files
	}
	folder := filepath.Join(c.Mesh.Dir, "files")
	absolute, _ := filepath.Abs(folder) // fails only if the working folder is gone
	return []string{cmp.Or(absolute, folder)}
}
