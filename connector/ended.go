package connector

import "errors"

// ErrEnded is what a Receiver returns once it has given all that it ever will.
var ErrEnded = Fatal(errors.New("the source has ended"))
