package instance

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A standIn holds the lane of a source whose peer is away, so that what that peer
// has committed and acknowledged is delivered. The holder does all of that.
type standIn struct{ plainRole }

func (standIn) step(wire.Address, any) {}
func (standIn) proceed()               {}
func (standIn) busy() bool             { return false }
func (standIn) wake() time.Time        { return time.Time{} }
