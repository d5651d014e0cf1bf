package p2p

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/admission"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
	"github.com/wlsp2p/wlsp2p/p2p/internal/store"
)

// squat closes d, and takes the port that it would come back to.
func (d *daemon) squat() (port int) {
	d.t.Helper()
	check(d.t, d.Close())
	saved, err := store.Load(d.dir)
	check(d.t, err)
	eventually(d.t, "the port is ours", func() bool { // another program may have it for a while
		squatter, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", saved.Port))
		if err == nil {
			d.t.Cleanup(func() { squatter.Close() })
		}
		return err == nil
	})
	return int(saved.Port)
}

func TestFoundAndJoin(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	if self := a.Self(); self.Role != admin || !self.Alive || self.Metrics.GetMemoryTotal() == 0 {
		t.Errorf("the founder is %v", self)
	}
	word, err := a.Invite(host, time.Hour, map[string]string{"site": "lab"})
	check(t, err)
	cfg := config(t, "b", " "+word[:40]+"\n  "+word[40:]+"\r\n")
	cfg.Version, cfg.Cores, cfg.Speed = "1.2", 8, 1.5
	cfg.Labels = map[string]string{"site": "mine", "rack": "4"}
	cfg.Capabilities, cfg.Files = []string{"camera"}, []string{"/data"}
	b := open(t, cfg)
	meet(a, b)

	got := a.peer("b")
	if got.Role != host || got.Version != "1.2" || got.Cores != 8 || got.Speed != 1.5 ||
		!maps.Equal(got.Labels, map[string]string{"site": "lab", "rack": "4"}) ||
		!slices.Equal(slices.Concat(got.Capabilities, got.Files, got.Ips), []string{"camera", "/data", "127.0.0.1"}) {
		t.Errorf("b is listed as %v", got)
	}
	_, err = b.Invite(guest, time.Hour, nil)
	wantError(t, err, "only an admin")
	wantError(t, b.Revoke("a"), "only an admin")
}

func TestManyJoinAtOnce(t *testing.T) {
	t.Parallel()
	a := found(t, "")
	word := a.invite(host)
	meshes := make([]*Mesh, 8)
	var wg sync.WaitGroup
	for i := range meshes {
		cfg := config(t, "", word)
		wg.Go(func() {
			var err error
			if meshes[i], err = Open(t.Context(), cfg); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	all := []*daemon{a}
	for _, m := range meshes {
		if m != nil {
			defer m.Close()
			all = append(all, &daemon{Mesh: m, t: t})
		}
	}
	meet(all...)
	var names []string
	for _, d := range all {
		names = append(names, d.Self().Name)
	}
	slices.Sort(names)
	for _, d := range all {
		d.sees(strings.Join(names, " "))
		if got := a.peer(d.Self().Name); got.GetId() != d.id() {
			t.Errorf("%s's name is that of %v", d.id(), got)
		}
	}
}

func TestAJoinerAsksAgainIfItGetsNoAnswer(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	var asked atomic.Bool
	a.net.Host.SetStreamHandler(admission.JoinProtocol, func(s network.Stream) {
		defer s.Close()
		if asked.Swap(true) {
			_ = frame.Write(s, &wire.JoinReply{Protocol: wire.Protocol, Refusal: "the second answer"}) // or else it asks once more
		}
	})
	refused(t, config(t, "b", a.invite(host)), "the second answer")
}

func TestRejoin(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	before := b.Self()

	check(t, b.Close())
	a.sees("a (b)")
	b = open(t, b.again())
	meet(a, b)
	if after := b.Self(); after.Id != before.Id || after.Name != "b" || after.StartedMs <= before.StartedMs {
		t.Errorf("%v came back as %v", before, after)
	}

	// No two daemons share a port, though each calls from its own.
	twin := config(t, "twin", "")
	twin.Port = b.net.Host.Port()
	refused(t, twin, "choose another --port")

	// With its port taken it moves, and the others follow.
	explicit := b.again()
	explicit.Port = b.squat()
	refused(t, explicit, "choose another --port")
	b = open(t, b.again())
	meet(a, b)
	a.send(b, text("hello"))
	b.expect(a, text("hello"))

	check(t, a.Close())
	check(t, b.Close())
	a = open(t, a.again())
	a.sees("a (b)")
	meet(a, open(t, b.again()))
}

func TestRejoinByInvitesAddresses(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	b.squat()
	c := a.add("c", admin)
	check(t, a.Close())

	// b has never heard of c, and c does not know where b has moved to.
	expired, err := c.Invite(host, time.Nanosecond, nil)
	check(t, err)
	cfg := b.again()
	cfg.Invite = expired
	open(t, cfg).sees("(a) b c")
}

func TestNoPeerIsSpecial(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	word := a.invite(admin)
	check(t, a.Close())

	c := join(t, "c", word) // its issuer, which it lists first, is gone
	d := c.add("d", admin)
	e := d.add("e", host)
	meet(b, c, d, e)
	check(t, d.Revoke("a"))
	for _, x := range []*daemon{b, c, d, e} {
		x.sees("b c d e")
	}
}

func TestAwayDaemonAcceptsStrangersOfStrangers(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	away := a.add("away", host)
	check(t, away.Close())
	b := a.add("b", admin)
	check(t, a.Close())
	join(t, "c", b.invite(host))
	check(t, b.Close())
	open(t, away.again()).sees("(a) away (b) c")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	word := a.invite(host)
	expired, err := a.Invite(host, time.Nanosecond, nil)
	check(t, err)
	gone := found(t, "gone")
	unreachable := gone.invite(host)
	check(t, gone.Close())

	for words, edit := range map[string]func(*Config){
		"has expired":         func(c *Config) { c.Invite = expired },
		"not an invite":       func(c *Config) { c.Invite = "hello" },
		"cut short":           func(c *Config) { c.Invite = word[:len(word)-9] },
		"cannot reach":        func(c *Config) { c.Invite = unreachable },
		`"a" is taken`:        func(c *Config) { c.Name = "a" },
		"cannot be a peer's":  func(c *Config) { c.Name = "b\n" },
		"give an IP address":  func(c *Config) { c.Listen = "localhost" },
		"there is no port":    func(c *Config) { c.Port = 70000 },
		"belongs to no mesh":  func(c *Config) { c.Invite, c.NoFound = "", true },
		"folders must fit in": func(c *Config) { c.Name, c.Files = "big", []string{strings.Repeat("x", 1<<20)} },
	} {
		cfg := config(t, "b", word)
		edit(&cfg)
		refused(t, cfg, words)
		if left, _ := os.ReadDir(cfg.Dir); len(left) > 0 {
			t.Errorf("the join that failed with %q left %v", words, left)
		}
	}
	a.sees("a")

	other := gone.again()
	other.Invite = word
	refused(t, other, "another mesh")
}

func TestDeadMembersNameCanBeTaken(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	old := a.add("b", host)
	check(t, old.Close())
	a.sees("a (b)")
	b := a.add("b", host)
	if peers := a.Peers(); len(peers) != 3 || peers[1].Id != b.id() || !strings.HasPrefix(peers[2].Name, "b-") {
		t.Errorf("a sees %s", summary(peers))
	}
}

func TestUnreadableStateIsKept(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	check(t, a.Close())
	good, err := os.ReadFile(store.Path(a.dir))
	check(t, err)
	for words, content := range map[string][]byte{
		"is damaged":   good[:len(good)-1],
		"newer wlsp2p": bytes.Replace(good, []byte("mesh 1"), []byte("mesh 2"), 1),
	} {
		check(t, os.WriteFile(store.Path(a.dir), content, 0o600))
		refused(t, a.again(), words)
		if after, _ := os.ReadFile(store.Path(a.dir)); !bytes.Equal(after, content) {
			t.Errorf("a file that %s was overwritten", words)
		}
	}
}

func TestSubscribe(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	seen := make(chan []*wire.Peer, 1024)
	defer a.Subscribe(func(peers []*wire.Peer) { seen <- peers })()
	if len(seen) == 0 {
		t.Fatal("the first call did not come at once")
	}
	until := func(holds func(b *wire.Peer) bool) {
		t.Helper()
		for {
			if peers := receive(t, seen); len(peers) == 2 && holds(peers[1]) {
				return
			}
		}
	}

	cfg := config(t, "b", a.invite(host))
	cfg.BatteryFile, cfg.LoadFile = filepath.Join(cfg.Dir, "battery"), filepath.Join(cfg.Dir, "load")
	check(t, os.WriteFile(cfg.BatteryFile, []byte("80\n"), 0o600))
	b := open(t, cfg)
	until(func(b *wire.Peer) bool { return b.Alive && b.Metrics.GetBattery() == 80 })
	check(t, os.WriteFile(cfg.BatteryFile, []byte("7"), 0o600))
	check(t, os.WriteFile(cfg.LoadFile, []byte("50%"), 0o600))
	until(func(b *wire.Peer) bool { return b.Metrics.GetBattery() == 7 && b.Metrics.Load == 0.5 })
	b.SetLeaving(true)
	until(func(b *wire.Peer) bool { return b.Leaving })
	check(t, b.Close())
	until(func(b *wire.Peer) bool { return !b.Alive })
	open(t, b.again())
	until(func(b *wire.Peer) bool { return b.Alive && !b.Leaving })
}
