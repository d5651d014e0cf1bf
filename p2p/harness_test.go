package p2p

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	admin = wire.Role_ROLE_ADMIN
	host  = wire.Role_ROLE_HOST
	guest = wire.Role_ROLE_GUEST

	// patience is how long a test waits before it gives up on a condition.
	patience = 90 * time.Second
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		runChild(dir)
		return
	}
	goleak.VerifyTestMain(m)
}

// A daemon is a Mesh with an inbox that tests can read.
type daemon struct {
	*Mesh
	t      *testing.T
	dir    string
	system *actor.ActorSystem
	inbox  chan letter
	hailed sync.Map // the numbers of the hails that it has heard
}

type letter struct {
	from *actor.PID
	body any
}

func config(t *testing.T, name, invite string) Config {
	return Config{Dir: t.TempDir(), Name: name, Invite: invite, Listen: "127.0.0.1"}
}

func open(t *testing.T, cfg Config) *daemon {
	t.Helper()
	m, err := Open(t.Context(), cfg)
	check(t, err)
	return adopt(t, m, cfg.Dir)
}

// adopt gives m an inbox, and closes it when the test ends.
func adopt(t *testing.T, m *Mesh, dir string) *daemon {
	t.Cleanup(func() { check(t, m.Close()) })
	d := &daemon{Mesh: m, t: t, dir: dir, system: m.Attach("inbox"), inbox: make(chan letter, 4096)}
	d.spawn("inbox", func(ctx actor.Context) {
		if hail, ok := ctx.Message().(*wrapperspb.UInt64Value); ok {
			d.hailed.Store(hail.Value, true)
		} else if ctx.Sender() != nil {
			d.inbox <- letter{ctx.Sender(), ctx.Message()}
		}
	})
	return d
}

func found(t *testing.T, name string) *daemon {
	t.Helper()
	return open(t, config(t, name, ""))
}

func join(t *testing.T, name, invite string) *daemon {
	t.Helper()
	return open(t, config(t, name, invite))
}

// refused checks that Open fails, and says the given words.
func refused(t *testing.T, cfg Config, words string) {
	t.Helper()
	m, err := Open(t.Context(), cfg)
	if err == nil {
		m.Close()
	}
	wantError(t, err, words)
}

func (d *daemon) id() string { return d.Self().Id }

func (d *daemon) invite(role wire.Role) string {
	d.t.Helper()
	text, err := d.Invite(role, time.Hour, nil)
	check(d.t, err)
	return text
}

// add joins a new daemon by d's invite, and waits until each sees the other.
func (d *daemon) add(name string, role wire.Role) *daemon {
	d.t.Helper()
	added := join(d.t, name, d.invite(role))
	meet(d, added)
	return added
}

func (d *daemon) again() Config { return Config{Dir: d.dir, Listen: "127.0.0.1"} }

func (d *daemon) spawn(name string, receive actor.ReceiveFunc) *actor.PID {
	d.t.Helper()
	pid, err := d.system.Root.SpawnNamed(actor.PropsFromFunc(receive), name)
	check(d.t, err)
	return actor.NewPID(pid.Address, pid.Id) // without the local process that pid has cached
}

func (d *daemon) send(to *daemon, m proto.Message) {
	d.system.Root.Send(actor.NewPID(to.id(), "inbox"), m)
}

// expect checks that the next letter is m, from the given daemon.
func (d *daemon) expect(from *daemon, m proto.Message) {
	d.t.Helper()
	got := receive(d.t, d.inbox)
	if got.from.Address != from.id() || !proto.Equal(got.body.(proto.Message), m) {
		d.t.Fatalf("%s got %.200v from %s, want %.200v from %s", d.Self().Name, got.body, got.from.Address, m, from.id())
	}
}

func (d *daemon) peer(name string) *wire.Peer {
	peers := d.Peers()
	if i := slices.IndexFunc(peers, func(p *wire.Peer) bool { return p.Name == name }); i >= 0 {
		return peers[i]
	}
	return nil
}

// sees waits until d's directory is as wanted: names in order, the dead in brackets.
func (d *daemon) sees(want string) {
	d.t.Helper()
	for deadline := time.Now().Add(patience); summary(d.Peers()) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("%s sees %q, want %q", d.Self().Name, summary(d.Peers()), want)
		}
	}
}

func summary(peers []*wire.Peer) string {
	var names []string
	for _, p := range peers {
		if p.Alive {
			names = append(names, p.Name)
		} else {
			names = append(names, "("+p.Name+")")
		}
	}
	return strings.Join(names, " ")
}

// meet waits until each daemon sees the current run of every other alive.
func meet(daemons ...*daemon) {
	for _, d := range daemons {
		d.t.Helper()
		for _, other := range daemons {
			want := other.Self()
			eventually(d.t, d.Self().Name+" sees "+want.Name, func() bool {
				return slices.ContainsFunc(d.Peers(), func(p *wire.Peer) bool {
					return p.Id == want.Id && p.Alive && p.StartedMs == want.StartedMs
				})
			})
		}
	}
}

var hails atomic.Uint64

// hail waits until what d publishes reaches some daemons. A new link carries
// gossip only after a moment, and what is published before that is lost.
func (d *daemon) hail(others ...*daemon) {
	d.t.Helper()
	number := hails.Add(1)
	for _, other := range others {
		eventually(d.t, other.Self().Name+" hears gossip", func() bool {
			check(d.t, d.Publish(d.t.Context(), wrapperspb.UInt64(number)))
			time.Sleep(20 * time.Millisecond) // or hails would fill the queues
			_, heard := other.hailed.Load(number)
			return heard
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("gave up waiting on a channel")
		panic("unreachable")
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one that says %q", err, words)
	}
}

func text(s string) proto.Message { return wrapperspb.String(s) }
