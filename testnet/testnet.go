// Package testnet runs meshes of real daemons on this machine: a quiet one to
// try things on, and stormy ones to test that faults lose nothing.
//
// Their traffic stays on loopback, or in network namespaces that have no way
// out. They end only the processes that they started, and leave behind only the
// evidence of a failure.
package testnet

import (
	"context"
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// MaxDaemons is the most daemons that a Mesh can have.
const MaxDaemons = mesh.MaxDaemons

// MaxBrowsers is the most tabs that a Mesh can have.
const MaxBrowsers = 50

// tabsJoinIn is enough for MaxBrowsers on a small, busy machine.
const tabsJoinIn = 3 * time.Minute

// A Mesh is some daemons on loopback, all of them admins.
type Mesh struct{ mesh *mesh.Mesh }

// Start starts daemons of a wlsp2p executable, named d1, d2 and so on, and waits
// until they see each other. ctx bounds only the start.
func Start(ctx context.Context, binary string, daemons int) (*Mesh, error) {
	if daemons < 1 || daemons > MaxDaemons {
		return nil, fmt.Errorf("a local mesh has 1 to %d daemons, not %d", MaxDaemons, daemons)
	}
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary}, daemons)
	if err != nil {
		return nil, err
	}
	return &Mesh{m}, nil
}

// AddBrowsers opens so many tabs, named tab1, tab2 and so on, in a headless
// Chromium: the one that $CHROMIUM names, or else the one on PATH. It waits until
// they are in the mesh, and may be called once. ctx bounds only the start.
func (m *Mesh) AddBrowsers(ctx context.Context, tabs int) error {
	if tabs < 1 || tabs > MaxBrowsers {
		return fmt.Errorf("a local mesh takes 1 to %d tabs, not %d", MaxBrowsers, tabs)
	}
	chromium, err := mesh.FindChromium()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tabsJoinIn, fmt.Errorf("the tabs of %s have not joined in %s", chromium, tabsJoinIn))
	defer cancel()
	return m.mesh.OpenHeadless(ctx, chromium, tabs)
}

// Dir returns a temporary folder that Close removes. Daemon d1 has its --dir
// there in d1, and its log in d1.log.
func (m *Mesh) Dir() string { return m.mesh.Dir }

// Close ends the daemons and tabs, and removes their folders.
func (m *Mesh) Close() error { return m.mesh.Close() }
