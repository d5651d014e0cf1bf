package sim

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// The network's faults. The zero one delivers everything, if not in order.
type network struct {
	loss, repeat, straggle float64 // chances, for each message
	severed                map[[2]string]bool
}

func (n network) joins(a, b string) bool {
	return !n.severed[[2]string{a, b}] && !n.severed[[2]string{b, a}]
}

func (w *world) daemon(id string) *daemon {
	for _, d := range w.daemons {
		if d.id == id {
			return d
		}
	}
	return nil
}

// post sends mail. Within a daemon it is reliable and in order.
func (w *world) post(from wire.Address, mail ...wire.Mail) {
	for _, m := range mail {
		if m.To == wire.Everyone {
			for _, d := range w.daemons {
				w.post(from, wire.Mail{To: wire.Address{Peer: d.id, Actor: m.To.Actor}, Body: m.Body})
			}
			continue
		}
		m.Body = w.tamper(from, m)
		switch to := w.daemon(m.To.Peer); {
		case to == nil:
		case to.id == from.Peer:
			to.soon(0, func() { to.receive(from, m.To.Actor, m.Body) })
		case w.net.joins(from.Peer, to.id) && !w.chance(w.net.loss):
			w.transmit(from, to, m)
			if w.chance(w.net.repeat) {
				w.transmit(from, to, m)
			}
		}
	}
}

func (w *world) transmit(from wire.Address, to *daemon, m wire.Mail) {
	delay := 100*time.Microsecond + w.upTo(5*time.Millisecond)
	if w.chance(w.net.straggle) {
		delay += w.upTo(2 * time.Second)
	}
	var body any
	if b, ok := m.Body.(lane.Batch); ok {
		var err error
		if body, err = lane.Unpack(b.Pack()); err != nil {
			w.fail("a batch does not unpack: %v", err)
		}
	} else {
		body = proto.Clone(m.Body.(proto.Message))
	}
	// It reaches whichever run of the daemon is there when it arrives.
	w.after(delay, func() { to.soon(0, func() { to.receive(from, m.To.Actor, body) }) })
}

// tamper carries out the sabotages that change a message.
func (w *world) tamper(from wire.Address, m wire.Mail) any {
	switch body := m.Body.(type) {
	case *wire.Commit:
		if w.Sabotage == EmitBeforeCommit {
			w.post(m.To, wire.Mail{To: from, Body: &wire.Committed{Number: body.Number}})
		}
		if d := w.daemon(from.Peer); w.Sabotage == NoFencing && !w.net.joins(from.Peer, m.To.Peer) {
			d.soon(time.Second, func() { d.receive(m.To, from.Actor, &wire.Committed{Number: body.Number}) })
		}
		if w.Sabotage == NoUndo {
			body.After = nil
		}
	case *wire.Grant:
		if w.Sabotage == NoEpochs {
			body = proto.CloneOf(body)
			for _, u := range body.Units {
				u.Epoch = 0
			}
			return body
		}
	case *wire.Assign:
		if w.Sabotage == NoCuts && body.Head.Update != nil {
			body = proto.CloneOf(body)
			body.Head.Update.Cuts = nil
			return body
		}
	case lane.Batch:
		if w.Sabotage == NoEnd {
			body.Header = proto.CloneOf(body.Header)
			body.Header.End = false
			return body
		}
	}
	return m.Body
}

// detect lets each daemon learn, after some delay, whom it can reach.
func (w *world) detect(delay time.Duration) {
	for _, d := range w.daemons {
		d.soon(delay/2+w.upTo(delay), d.lookAround)
	}
}

func (d *daemon) lookAround() {
	var peers wire.Peers
	for _, other := range d.daemons {
		alive := other == d || other.up && !other.frozen && d.net.joins(d.id, other.id)
		p := &wire.Peer{Id: other.id, Name: other.id, Role: wire.Role_ROLE_ADMIN, Cores: 2, Speed: 1, Alive: alive}
		if d.favourite && other == d.daemons[0] {
			p.Cores = 16
		}
		if alive {
			p.StartedMs, p.Leaving = other.started, other.leaving
		} else {
			p.StartedMs = d.peers.Find(other.id).GetStartedMs()
		}
		peers = append(peers, p)
	}
	d.peers = peers
	d.receive(wire.Address{Peer: d.id}, wire.PeerActor, peers)
}
