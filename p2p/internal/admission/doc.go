// Package admission decides who gets into a mesh. It has both ends of the join protocol,
// the check of protocol versions, and the gates that hold back a connection's streams
// until its peer has shown that it is a member.
package admission

import logging "github.com/ipfs/go-log/v2"

var log = logging.Logger("wlsp2p/link") // one name for all that concerns connecting
