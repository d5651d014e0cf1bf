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
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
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
	via  peer.ID // the daemon that carries it, if it is not direct

	ctx    context.Context
	end    context.CancelFunc
	closed chan struct{} // after ctx ends, once the connection is gone too
	stream network.Stream
	reader *bufio.Reader
	sent   roster.Version // how much of our roster the peer has
	beat   chan struct{}
	news   atomic.Bool  // the next beat carries the roster's changes
	missed atomic.Int32 // ticks since the peer was last heard

	slowStart time.Duration // how long a tab took from connecting to its hello

	told map[peer.ID]*roster.Card // our tabs, as the daemon at the other end knows them
	tabs map[peer.ID]int64        // the StartedMs of its tabs; the Table's lock guards it

	measure measure
	metrics atomic.Pointer[wire.Metrics] // ours, for the next beat

	reach     reach        // the daemons that it carries links to; the Table's lock guards it
	toldReach *reach       // our reach, as the peer was last told it
	circuits  atomic.Int32 // links that we carry over this one
}

// Context returns a context that is cancelled when the link ends.
func (l *Link) Context() context.Context { return l.ctx }

// Close drops the connection. It is dialled again if the peer is still a member.
func (l *Link) Close() {
	l.end()
	l.stream.Conn().Close()
}

// NewStream opens a stream that is reset when the link ends.
func (l *Link) NewStream(id protocol.ID) (network.Stream, error) {
	return transport.NewStream(l.ctx, l.stream.Conn(), id)
}

// Reader returns a reader of r, one of the link's streams, whose bytes count as
// heartbeats: on a slow network the real ones wait behind them.
func (l *Link) Reader(r io.Reader) io.Reader { return heard{r, l} }

type heard struct {
	io.Reader
	link *Link
}

func (h heard) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	if n > 0 {
		h.link.missed.Store(0)
	}
	return n, err
}

func (l *Link) nudge() { signal(l.beat) }

func newLink(s network.Stream) *Link {
	return &Link{
		Peer:   s.Conn().RemotePeer(),
		name:   s.Conn().RemotePeer().String(),
		via:    transport.CarrierOf(s.Conn().RemoteMultiaddr()),
		stream: s,
		reader: bufio.NewReader(s),
		beat:   make(chan struct{}, 1),
		closed: make(chan struct{}),
		told:   map[peer.ID]*roster.Card{},
		tabs:   map[peer.ID]int64{},

		measure:   measure{began: time.Now(), Estimator: estimate.Estimator{Window: daemonWindow}},
		reach:     reach{},
		toldReach: new(reach),
	}
}
