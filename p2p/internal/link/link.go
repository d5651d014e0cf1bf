package link

import (
	"bufio"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/estimate"
	"github.com/wlsp2p/wlsp2p/p2p/internal/liveness"
	"github.com/wlsp2p/wlsp2p/p2p/internal/transport"
)

// farewellTimeout is how long a peer has to read why its link ends. Closing
// first would reset the connection, and discard the reason.
const farewellTimeout = time.Second

// A Link is a connection to one run of one member.
type Link struct {
	Peer      peer.ID
	Role      wire.Role
	Tab       bool
	StartedMs int64
	Opened    time.Time
	Metrics   *wire.Metrics // as of Opened

	name string  // Peer as text
	via  peer.ID // its relay, if it is not direct

	ctx    context.Context
	end    context.CancelFunc
	closed chan struct{} // after ctx ends, once the connection is gone too
	stream network.Stream
	reader *bufio.Reader
	beat   chan struct{}
	heard  atomic.Bool // since the last tick

	measure measure
	metrics atomic.Pointer[wire.Metrics] // ours, for the next beat

	// Between daemons.
	presence *wire.Presence // the peer's, as of Opened
	addrs    [][]byte       // on its card then
	seenAt   []byte         // our address, as it sees it
	dialled  bool           // by us, and not by hole punching
	skew     atomic.Int64   // how far its clock is ahead of ours, as a duration
	broken   atomic.Bool    // we have closed it
	usage
	told told

	// To a tab.
	missed    int32         // slow ticks since it was last heard
	slowStart time.Duration // how long it took from connecting to its hello
}

// Context returns a context that is cancelled when the link ends.
func (l *Link) Context() context.Context { return l.ctx }

// Close drops the connection. It is dialled again if it is wanted.
func (l *Link) Close() {
	l.broken.Store(true)
	l.end()
	l.stream.Conn().Close()
}

// NewStream opens a stream that is reset when the link ends.
func (l *Link) NewStream(id protocol.ID) (network.Stream, error) {
	return transport.NewStream(l.ctx, l.stream.Conn(), id)
}

// Reader returns a reader of r, one of the link's streams, whose bytes keep the link
// in use. They count as heartbeats: on a slow network the real ones wait behind them.
func (l *Link) Reader(r io.Reader) io.Reader { return heard{r, l} }

type heard struct {
	io.Reader
	link *Link
}

func (h heard) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	if n > 0 {
		h.link.heard.Store(true)
		h.link.Use()
	}
	return n, err
}

func (l *Link) nudge() { signal(l.beat) }

// direct reports whether l is a link to a daemon that needs no relay.
func (l *Link) direct() bool { return l != nil && !l.Tab && l.via == "" }

func newLink(s network.Stream) *Link {
	l := &Link{
		Peer:    s.Conn().RemotePeer(),
		name:    s.Conn().RemotePeer().String(),
		via:     transport.RelayOf(s.Conn().RemoteMultiaddr()),
		stream:  s,
		reader:  bufio.NewReader(s),
		beat:    make(chan struct{}, 1),
		closed:  make(chan struct{}),
		measure: measure{began: time.Now(), Estimator: estimate.Estimator{Window: daemonWindow}},
	}
	l.usedAt = time.Now()
	for _, pace := range []*atomic.Int64{&l.pace, &l.wish, &l.theirWish} {
		pace.Store(int64(liveness.SmallPace))
	}
	return l
}
