package link

// Peers of different protocol versions refuse each other. Each greeting has its
// sender's version, but for those of version 1, which has no such field.

import (
	"fmt"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A mismatch is two peers that speak different versions. Its text names both,
// so that it reads the same on either.
type mismatch struct {
	us, them string
	theirs   uint32
}

// checkVersion returns a mismatch, unless theirs is our version.
func checkVersion(us, them string, theirs uint32) error {
	if theirs == wire.Protocol {
		return nil
	}
	return mismatch{us, them, max(theirs, 1)}
}

func (m mismatch) Error() string {
	older := m.them
	if m.theirs > wire.Protocol {
		older = m.us
	}
	return fmt.Sprintf("%s speaks protocol version %d and %s speaks version %d, so they cannot be in one mesh; upgrade wlsp2p on %s",
		m.them, m.theirs, m.us, wire.Protocol, older)
}

// checkMember is checkVersion for a daemon of the mesh. Both sides keep dialling, so
// it tells the user only once for each version that the daemon comes with.
func (n *Net) checkMember(id peer.ID, theirs uint32) error {
	err := checkVersion(n.Name(n.Host.ID()), n.Name(id), theirs)
	n.mu.Lock()
	last, known := n.versions[id]
	n.versions[id] = theirs
	n.mu.Unlock()
	if err != nil && (!known || last != theirs) {
		log.Error(err)
	}
	return err
}
