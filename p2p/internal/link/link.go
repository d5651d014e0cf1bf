package link

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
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
	Metrics   *wire.Metrics // as of then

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
	tabs map[peer.ID]int64        // the StartedMs of its tabs; the Net's lock guards it

	measure measure
	metrics atomic.Pointer[wire.Metrics] // ours, for the next beat

	reach     reach        // the daemons that it carries links to; the Net's lock guards it
	toldReach *reach       // ours, as it knows it
	splices   atomic.Int32 // links that we carry over this one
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
	return newStream(l.ctx, l.stream.Conn(), id)
}

// newStream opens a stream that is reset when ctx ends. The host's own method
// would choose the connection itself, or even dial one.
func newStream(ctx context.Context, conn network.Conn, id protocol.ID) (network.Stream, error) {
	s, err := conn.NewStream(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = s.Reset() })
	if err = s.SetProtocol(id); err == nil {
		err = multistream.SelectProtoOrFail(id, s)
	}
	if err != nil {
		stop()
		_ = s.Reset()
		return nil, err
	}
	return s, nil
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

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// listen reads the peer's heartbeats and news until the link breaks.
func (n *Net) listen(l *Link) {
	for {
		var news wire.Roster
		if err := frame.Read(l.reader, maxRoster, &news); err != nil {
			if !errors.Is(err, io.EOF) {
				log.Debugw("link broke", "peer", l.Peer, "err", err)
			}
			return
		}
		l.missed.Store(0)
		n.Merge(&news)
		n.hearOfLink(l, &news)
	}
}

// hearOfLink acts on the news that only the daemon at the end of l can give.
func (n *Net) hearOfLink(l *Link, news *wire.Roster) {
	n.hearBeat(l, news.Beat)
	n.hearOfTabs(l, news.Tabs)
	n.hearReach(l, news)
	if news.Metrics != nil {
		n.OnMetrics(l, news.Metrics)
	}
}

// speak sends heartbeats and news, and at the end says why.
func (n *Net) speak(l *Link) {
	for l.ctx.Err() == nil {
		news := new(wire.Roster)
		if l.news.Swap(false) {
			tabs := n.tabChanges(l) // first, so that the cards that they rely on go with them
			news, l.sent = n.Roster.Since(l.sent)
			news.Tabs = tabs
		}
		n.tellReach(l, news)
		news.Metrics, news.Beat = l.metrics.Swap(nil), n.nextBeat(l)
		if frame.Write(l.stream, news) != nil {
			return
		}
		select {
		case <-l.beat:
		case <-l.ctx.Done():
		}
	}
	last, _ := n.Roster.Since(l.sent)
	if _, err := n.Roster.Member(l.Peer); err != nil {
		last = n.Roster.Notice()
	}
	if frame.Write(l.stream, last) == nil {
		_ = l.stream.CloseWrite()
	}
}

// run serves a link until it ends.
func (n *Net) run(l *Link) {
	speak, listen := n.speak, n.listen
	if l.Tab {
		speak, listen = n.speakToTab, n.listenToTab
	}
	stop := context.AfterFunc(l.ctx, func() { _ = l.stream.SetDeadline(time.Now().Add(farewellTimeout)) })
	defer stop()
	n.spawn(func() { speak(l) })
	listen(l)
	l.end()
	if l.via != "" {
		n.awaitSuccessor(l)
	}
	n.drop(l) // first, as closing a WebRTC connection takes a while
	l.Close()
	close(l.closed)
}
