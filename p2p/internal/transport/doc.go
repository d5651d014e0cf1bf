// Package transport is the libp2p host and its connections: TCP between daemons,
// and WebTransport, WebRTC and WebSocket for tabs. It listens,
// dials and counts bytes, and knows nothing of who is a member.
package transport

import logging "github.com/ipfs/go-log/v2"

var log = logging.Logger("wlsp2p/link") // one name for all that concerns connecting
