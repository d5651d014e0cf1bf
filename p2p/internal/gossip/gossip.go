// Package gossip runs GossipSub among the members of a mesh.
//
// There are three topics, each named after the mesh. Every message is a
// wire.Rumor, signed by its author. A message is delivered and passed on only if
// its author is a current member with the role that the topic asks for, and a
// peer is sent only the topics that its own role may read.
//
// Tabs are leaves: they hear what their daemons publish, say only their own
// metrics, and are never relied on to pass anything on.
package gossip

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	logging "github.com/ipfs/go-log/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/link"
)

// A Topic is one of the mesh's GossipSub topics.
type Topic int

// The topics.
const (
	Directory Topic = iota // cards and metrics
	Hosts                  // anything but a wire.Signed
	Deploy                 // a wire.Signed by its publisher
)

var topics = [...]struct {
	name           string
	reader, writer wire.Role
}{
	Directory: {"directory", wire.Role_ROLE_GUEST, wire.Role_ROLE_GUEST},
	Hosts:     {"hosts", wire.Role_ROLE_HOST, wire.Role_ROLE_HOST},
	Deploy:    {"deploy", wire.Role_ROLE_HOST, wire.Role_ROLE_ADMIN},
}

const (
	maxBody     = 1 << 20 // bytes
	maxWrapper  = 8 << 10 // the rumor's fields, and GossipSub's
	maxTabRumor = 256
	queueSize   = 256 // messages

	// settleTimeout is how long Publish waits for new links to carry gossip.
	settleTimeout = 500 * time.Millisecond
)

var log = logging.Logger("wlsp2p/gossip")

// Gossip is one daemon's GossipSub.
type Gossip struct {
	net     *link.Table
	host    *linkedHost
	router  *pubsub.PubSub
	joined  [len(topics)]*pubsub.Topic // nil where our role may not read
	started time.Time
	replays replays
	tabNews tabNews
	deliver func(Topic, peer.ID, proto.Message)
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

// New joins the topics that our role may read. It calls deliver for each valid
// message, our own included, from one goroutine for each topic but the directory.
// It calls gossiping once for each link to a neighbour, when that is sure to carry the Hosts topic.
func New(net *link.Table, deliver func(topic Topic, author peer.ID, m proto.Message), gossiping func(peer.ID)) (_ *Gossip, err error) {
	ctx, stop := context.WithCancel(context.Background())
	g := &Gossip{net: net, started: time.Now(), tabNews: tabNews{latest: map[peer.ID]change{}}, deliver: deliver, stop: stop}
	defer func() {
		if err != nil {
			g.Close()
			err = fmt.Errorf("starting GossipSub: %w", err)
		}
	}()
	if g.host, err = newLinkedHost(net); err != nil {
		return nil, err
	}
	g.router, err = pubsub.NewGossipSub(ctx, g.host,
		pubsub.WithGossipSubProtocols([]protocol.ID{gossipProtocol}, pubsub.GossipSubDefaultFeatures),
		pubsub.WithMessageSignaturePolicy(pubsub.StrictSign),
		pubsub.WithFloodPublish(true),
		pubsub.WithMaxMessageSize(maxBody+maxWrapper),
		pubsub.WithPeerOutboundQueueSize(queueSize),
		pubsub.WithValidateQueueSize(queueSize),
		pubsub.WithSeenMessagesTTL(seenFor),
		pubsub.WithPeerFilter(g.mayRelay),
		pubsub.WithAppSpecificRpcInspector(g.inspect),
		pubsub.WithLogger(slog.New(logging.SlogHandler()).With("logger", "pubsub")),
	)
	if err != nil {
		return nil, err
	}
	for t := range Topic(len(topics)) {
		if net.Identity.Role < topics[t].reader {
			continue
		}
		sub, err := g.join(t)
		if err != nil {
			return nil, err
		}
		g.tasks.Go(func() {
			for m, err := sub.Next(ctx); err == nil; m, err = sub.Next(ctx) {
				deliver(t, m.GetFrom(), m.ValidatorData.(proto.Message))
			}
		})
	}
	g.tasks.Go(func() { g.mend(ctx, gossiping) })
	return g, nil
}

func (g *Gossip) join(t Topic) (*pubsub.Subscription, error) {
	validate := func(_ context.Context, from peer.ID, m *pubsub.Message) pubsub.ValidationResult {
		body, err := g.check(t, m.GetFrom(), m.Data)
		if err != nil {
			log.Debugw("ignored a message", "topic", topics[t].name, "author", m.GetFrom(), "err", err)
			return pubsub.ValidationIgnore
		}
		if metrics, ok := body.(*wire.Metrics); ok && g.net.Roster.Tab(from) != nil && !g.tabNews.spreads(from, metrics, time.Now()) {
			g.deliver(t, from, body)
			return pubsub.ValidationIgnore
		}
		m.ValidatorData = body
		return pubsub.ValidationAccept
	}
	err := g.router.RegisterTopicValidator(g.name(t), validate, pubsub.WithValidatorInline(true))
	if err != nil {
		return nil, err
	}
	if g.joined[t], err = g.router.Join(g.name(t)); err != nil {
		return nil, err
	}
	return g.joined[t].Subscribe(pubsub.WithBufferSize(queueSize))
}

func (g *Gossip) name(t Topic) string {
	return "/wlsp2p/1/" + g.net.Identity.Mesh.String() + "/" + topics[t].name
}

// Close stops the gossip.
func (g *Gossip) Close() {
	g.stop()
	g.tasks.Wait()
}

// Connect starts gossiping over l.
func (g *Gossip) Connect(l *link.Link) { g.host.introduce(l.Peer) }

// Publish sends m to all who read the topic, with best effort.
func (g *Gossip) Publish(ctx context.Context, t Topic, m proto.Message) error {
	if err := g.allowed(t, g.net.Host.ID(), m); err != nil {
		return err
	}
	body, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	if len(body) > maxBody {
		return fmt.Errorf("the message is %d bytes, and at most 1 MB (%d) can be published; make it smaller", len(body), maxBody)
	}
	data, err := proto.Marshal(&wire.Rumor{
		Type: string(proto.MessageName(m)), Body: body,
		StartedMs: g.net.StartedMs, UptimeMs: time.Since(g.started).Milliseconds(),
	})
	if err != nil {
		return err
	}
	if t != Directory { // a new link has just exchanged the directory anyway
		g.settle(ctx, t)
	}
	return g.joined[t].Publish(ctx, data)
}

// settle waits briefly for the peers on newly opened links to subscribe.
func (g *Gossip) settle(ctx context.Context, t Topic) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	fresh := func(l *link.Link) bool { return time.Since(l.Opened) < 2*mendEvery }
	for slices.ContainsFunc(g.missing(t), fresh) {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

// missing returns the links that should carry a topic, and do not.
func (g *Gossip) missing(t Topic) []*link.Link {
	present := g.joined[t].ListPeers()
	return slices.DeleteFunc(g.net.Links(), func(l *link.Link) bool {
		return l.Role < topics[t].reader || slices.Contains(present, l.Peer)
	})
}

// carrying returns the links to neighbours that carry a topic. It leaves out new
// ones, since GossipSub may still list their peers for the links that they replace.
func (g *Gossip) carrying(t Topic) []*link.Link {
	if g.joined[t] == nil {
		return nil
	}
	present, neighbours := g.joined[t].ListPeers(), g.net.View().Neighbours
	return slices.DeleteFunc(g.net.Links(), func(l *link.Link) bool {
		return !neighbours[l.Peer] || !slices.Contains(present, l.Peer) || time.Since(l.Opened) < mendEvery
	})
}

const mendEvery = time.Second

// mend announces linked peers to GossipSub again: GossipSub gives up on a peer whose stream fails,
// which happens when one link quickly replaces another.
func (g *Gossip) mend(ctx context.Context, gossiping func(peer.ID)) {
	ticker := time.NewTicker(mendEvery)
	defer ticker.Stop()
	var carrying []*link.Link
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		for _, l := range g.missing(Directory) {
			g.Connect(l)
		}
		before := carrying
		carrying = g.carrying(Hosts)
		for _, l := range carrying {
			if !slices.Contains(before, l) {
				gossiping(l.Peer)
			}
		}
		g.replays.keep(g.isMember)
		g.tabNews.keep(g.isMember)
	}
}

func (g *Gossip) isMember(id peer.ID) bool {
	_, err := g.net.Roster.Member(id)
	return err == nil
}

func (g *Gossip) mayRead(id peer.ID, name string) bool {
	l := g.net.Link(id)
	for t := range Topic(len(topics)) {
		if l != nil && l.Role >= topics[t].reader && name == g.name(t) {
			return true
		}
	}
	return false
}

// mayRelay keeps tabs out of GossipSub's mesh. A few dozen would otherwise take
// the daemons' places there, and messages would be lost.
func (g *Gossip) mayRelay(id peer.ID, name string) bool {
	return g.mayRead(id, name) && g.net.Roster.Tab(id) == nil
}

// inspect refuses subscriptions that a peer may not have. The peer filter is not
// enough, because flood publishing ignores it.
func (g *Gossip) inspect(from peer.ID, rpc *pubsub.RPC) error {
	for _, sub := range rpc.GetSubscriptions() {
		if !g.mayRead(from, sub.GetTopicid()) {
			return errors.New("the peer may not read this topic")
		}
	}
	if g.net.Roster.Tab(from) == nil {
		return nil
	}
	for _, m := range rpc.GetPublish() {
		if peer.ID(m.GetFrom()) != from || len(m.GetData()) > maxTabRumor {
			return errors.New("a tab may publish only its own metrics")
		}
	}
	return nil
}
