package admission

// Peers of different protocol versions refuse each other. Each greeting has its
// sender's version, but for those of version 1, which has no such field.

import (
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Mismatch is the error for two peers that speak different versions. Its text names both,
// so that it reads the same on either.
type Mismatch struct {
	us, them string
	theirs   uint32
}

// CheckVersion returns a Mismatch, unless theirs is our version.
func CheckVersion(us, them string, theirs uint32) error {
	if theirs == wire.Protocol {
		return nil
	}
	return Mismatch{us, them, max(theirs, 1)}
}

// TheyAreOlder reports whether it is the other peer that needs an upgrade.
func (m Mismatch) TheyAreOlder() bool { return m.theirs < wire.Protocol }

func (m Mismatch) Error() string {
	older := m.them
	if m.theirs > wire.Protocol {
		older = m.us
	}
	return fmt.Sprintf("%s speaks protocol version %d and %s speaks version %d, so they cannot be in one mesh; upgrade wlsp2p on %s",
		m.them, m.theirs, m.us, wire.Protocol, older)
}

// Versions remembers the version with which each member last greeted us. The zero value is ready for use.
type Versions struct{ last sync.Map }

// Check is CheckVersion for a daemon of the mesh. Both sides keep dialling, so it
// logs a mismatch only once for each version that the daemon comes with.
func (v *Versions) Check(id peer.ID, us, them string, theirs uint32) error {
	err := CheckVersion(us, them, theirs)
	if last, _ := v.last.Swap(id, theirs); err != nil && last != theirs {
		log.Error(err)
	}
	return err
}

// Forget drops what is remembered of a former member.
func (v *Versions) Forget(id peer.ID) { v.last.Delete(id) }
