package instance

import "time"

// A caretaker holds the lane of a source whose peer is away, so that what that peer
// has committed and acknowledged is delivered. The holder does all of that.
type caretaker struct{}

func (caretaker) step(any)        {}
func (caretaker) proceed()        {}
func (caretaker) busy() bool      { return false }
func (caretaker) wake() time.Time { return time.Time{} }
