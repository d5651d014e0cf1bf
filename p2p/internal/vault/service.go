package vault

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	logging "github.com/ipfs/go-log/v2"

	"github.com/wlsp2p/wlsp2p/internal/invite"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	actorName  = "vault"
	maxWaiting = 256 // envelopes; their senders repeat the rest

	// spreadIn is how long Spread waits, before patience is added. A silent daemon is shown dead sooner.
	spreadIn = 5 * time.Second
)

var log = logging.Logger("wlsp2p/vault")

// Config is what a Service works with.
type Config struct {
	Identity invite.Identity
	Private  ed25519.PrivateKey
	Self     string // peer id
	Peers    func() []*wire.Peer
	Patience func() time.Duration // how much longer to wait, while this daemon is slow
	Actors   *actor.ActorSystem
	Path     string // of its file; empty to store nothing
	OnChange func() // what it holds may have changed; called with no lock held
}

// A Service runs a daemon's vault. It is safe for concurrent use.
type Service struct {
	Config
	pid     *actor.PID
	letters chan letter
	wake    chan struct{}

	mu      sync.Mutex
	vault   *vault
	stepped chan struct{} // closed and replaced after each round of Run

	saving sync.Mutex
	saved  uint64 // the revision on disk
}

type letter struct {
	from *actor.PID
	*wire.Envelope
}

// Open reads the secrets on disk. Nothing is sent or taken until Run.
func Open(c Config) (_ *Service, err error) {
	s := &Service{
		Config: c, vault: newVault(c.Self, rand.Uint64()),
		letters: make(chan letter, maxWaiting), wake: make(chan struct{}, 1), stepped: make(chan struct{}),
	}
	s.vault.setPeers(c.Peers())
	if err := s.load(); err != nil {
		return nil, err
	}
	s.pid, err = c.Actors.Root.SpawnNamed(actor.PropsFromFunc(s.receive), actorName)
	return s, err
}

// receive only queues envelopes, since storing one waits for the disk. No guest's mail gets here.
func (s *Service) receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *wire.EnvelopeStored:
		s.change(func(v *vault) { v.confirm(ctx.Sender().GetAddress(), m.Ticket) })
	case *wire.Envelope:
		select {
		case s.letters <- letter{ctx.Sender(), m}:
		default:
		}
	}
}

// Run exchanges secrets with the other daemons until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		var alarm <-chan time.Time
		if next := s.step(); !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return
		case <-alarm:
		case <-s.wake:
		case l := <-s.letters:
			if err := errors.Join(s.take(l.Sealed), s.save()); err != nil {
				log.Errorw("cannot take secrets", "from", l.from.GetAddress(), "err", err)
			} else {
				s.Actors.Root.RequestWithCustomSender(l.from, &wire.EnvelopeStored{Ticket: l.Ticket}, s.pid)
			}
		}
	}
}

// step does what is due, and returns when more will be, or zero.
func (s *Service) step() time.Time {
	now := time.Now()
	s.mu.Lock()
	sweepAt := s.vault.sweep(now)
	envelopes, sendAt := s.vault.envelopes(now)
	close(s.stepped)
	s.stepped = make(chan struct{})
	s.mu.Unlock()

	for _, p := range envelopes {
		if sealed, err := seal(p.to, p.secrets); err != nil {
			log.Warnw("cannot seal secrets", "for", p.to, "err", err)
		} else {
			s.Actors.Root.RequestWithCustomSender(actor.NewPID(p.to, actorName), &wire.Envelope{Ticket: p.ticket, Sealed: sealed}, s.pid)
		}
	}
	if err := s.save(); err != nil {
		log.Warn(err) // it is an error where somebody waits for it
	}
	s.OnChange()
	return wire.Earliest(sweepAt, sendAt)
}

// take adds sealed secrets to the vault, as many as it can.
func (s *Service) take(sealed []byte) error {
	secrets, failure := unseal(s.Private, sealed)
	for _, signed := range secrets {
		secret, err := verify(s.Identity.Mesh, signed)
		if err == nil {
			s.change(func(v *vault) { err = v.add(secret) })
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// change edits the vault, and has Run act on that.
func (s *Service) change(edit func(*vault)) {
	s.mu.Lock()
	edit(s.vault)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// ReadPeers follows a change to the directory.
func (s *Service) ReadPeers() { s.change(func(v *vault) { v.setPeers(s.Peers()) }) }

// SetListing takes the latest listing of a topology.
func (s *Service) SetListing(l *wire.Listing) { s.change(func(v *vault) { v.listings[l.Name] = l }) }

// Put signs and stores a new version of a secret, and completes its terms. The daemon must be an admin.
func (s *Service) Put(terms *wire.SecretTerms, texts map[string][]byte) (err error) {
	s.change(func(v *vault) {
		terms.SetMs, terms.SetBy = time.Now().UnixMilli(), v.self
		if old := v.entries[keyOf(terms)]; old != nil { // whose clock may be ahead
			terms.SetMs = max(terms.SetMs, old.Terms.SetMs+1)
		}
		err = v.add(sign(s.Identity, terms, texts))
	})
	return cmp.Or(err, s.save())
}

// Spread waits until every live daemon has stored its share of some secrets, or has had its
// time to. It reports whether each of them has another holder.
func (s *Service) Spread(ctx context.Context, keys ...Key) (held bool) {
	began := time.Now()
	s.ReadPeers() // the caller may have seen a daemon come before we have
	for {
		s.mu.Lock()
		stepped, done := s.stepped, true
		held = true
		for _, key := range keys {
			have, owed := s.vault.holders(key)
			held, done = held && have > 0, done && owed == 0
		}
		s.mu.Unlock()
		left := spreadIn + 2*s.Patience() - time.Since(began) // as the wait for a death has it twice
		if done || left <= 0 {
			return held
		}
		select {
		case <-stepped:
		case <-time.After(left):
		case <-ctx.Done():
			return held
		}
	}
}

// Get returns a secret, or the zero one.
func (s *Service) Get(key Key) Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.vault.entries[key]; e != nil {
		return e.Secret
	}
	return Secret{}
}

// Named returns the terms of the mesh's secrets, by name.
func (s *Service) Named() (all []*wire.SecretTerms) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.vault.entries {
		if e.Terms.Name != "" && !e.Terms.Removed {
			all = append(all, e.Terms)
		}
	}
	slices.SortFunc(all, func(a, b *wire.SecretTerms) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Latest returns the texts that were written out in a topology's latest version, as far as they are here.
func (s *Service) Latest(topology string) map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vault.latest(topology)
}

// Revision returns a number that rises with each change to the secrets.
func (s *Service) Revision() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vault.revision
}
