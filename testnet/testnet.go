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

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// MaxDaemons is the most daemons that a Mesh can have.
const MaxDaemons = mesh.MaxDaemons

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

// Dir returns a temporary folder that Close removes. Daemon d1 has its --dir
// there in d1, and its log in d1.log.
func (m *Mesh) Dir() string { return m.mesh.Dir }

// Close kills the daemons, and removes their folders.
func (m *Mesh) Close() error { return m.mesh.Close() }
