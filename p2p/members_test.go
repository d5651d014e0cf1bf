package p2p

import (
	"os"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestRevoke(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	shared := a.invite(host)
	b, c := join(t, "b", shared), join(t, "c", shared)
	meet(a, b, c)
	signed := b.Sign([]byte("work"))

	wantError(t, a.Revoke("a"), "cannot revoke itself")
	wantError(t, a.Revoke("nobody"), "no peer has")
	check(t, a.Revoke("b"))
	if got := summary(a.Peers()); got != "a c" {
		t.Errorf("right after revoking, a sees %q", got)
	}
	wantError(t, a.Revoke(b.id()), "already revoked")
	receive(t, b.Evicted())
	c.sees("a c")
	wantError(t, b.Publish(t.Context(), text("x")), "only members")
	if id, role, err := c.Verify(signed); id != b.id() || role != host || err != nil {
		t.Errorf("what b signed verifies as %s, %s, %v", id, role, err)
	}

	check(t, b.Close())
	cfg := b.again()
	refused(t, cfg, "was revoked")
	cfg.Invite = shared
	refused(t, cfg, "invite was revoked")
	cfg.Invite = a.invite(host)
	reborn := open(t, cfg)
	if meet(a, reborn, c); reborn.id() == b.id() {
		t.Error("b came back under its revoked id")
	}

	// c joined by the voided invite, and stays, restarts included.
	check(t, c.Close())
	meet(a, open(t, c.again()))
}

func TestRevokedAdminsInvites(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", admin)
	word := b.invite(host)
	c := join(t, "c", word)
	meet(a, b, c)
	check(t, a.Revoke(b.id()))
	receive(t, b.Evicted())
	c.sees("a c")
	refused(t, config(t, "d", word), "invite was revoked")
	wantError(t, b.Revoke("a"), "no longer a member")
}

func TestRevocationReachesThoseAway(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, c, away := a.add("b", host), a.add("c", host), a.add("away", host)
	meet(a, b, c, away)
	check(t, away.Close())
	check(t, b.Close())
	d := a.add("d", admin) // whom neither has heard of
	meet(c, d)
	check(t, d.Revoke("b"))
	c.sees("a (away) c d")
	for _, x := range []*daemon{a, c, d} {
		check(t, x.Close())
	}

	c = open(t, c.again())
	open(t, away.again()).sees("(a) away c (d)")
	receive(t, open(t, b.again()).Evicted())
	c.sees("(a) away c (d)")
}

func TestReturnThroughAnUninformedDaemon(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	away := a.add("away", host)
	word := a.invite(host)
	b := join(t, "b", word)
	meet(a, away, b)
	check(t, away.Close())
	check(t, a.Revoke("b"))
	receive(t, b.Evicted())
	check(t, b.Close())
	check(t, a.Close())

	away = open(t, away.again())
	again := join(t, "again", word)
	meet(away, again)

	a = open(t, a.again())
	receive(t, again.Evicted())
	a.sees("a away")
	away.sees("a away")
}

func TestLeave(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.add("b", host)
	word := a.invite(host)
	check(t, a.Leave(t.Context()))
	select {
	case <-a.Evicted():
		t.Error("leaving counts as eviction")
	default:
	}
	check(t, a.Close())
	b.sees("b")
	if left, _ := os.ReadDir(a.dir); len(left) > 0 {
		t.Errorf("leaving left %v", left)
	}
	join(t, "c", word).sees("b c")
}

// addBriefly joins a daemon by as short an invite as this machine is quick enough
// for, and returns a time by which that has expired.
func (d *daemon) addBriefly(name string, role wire.Role) (*daemon, time.Time) {
	d.t.Helper()
	for ttl := time.Second; ; ttl *= 2 {
		word, err := d.Invite(role, ttl, nil)
		check(d.t, err)
		expired, cfg := time.Now().Add(ttl), config(d.t, name, word)
		m, err := Open(d.t.Context(), cfg)
		if err == nil {
			return adopt(d.t, m, cfg.Dir), expired
		} else if ttl > patience {
			d.t.Fatal(err)
		}
	}
}

func TestGuestEndsWithItsInvite(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b, expired := a.addBriefly("b", host)
	g, _ := a.addBriefly("g", guest)

	receive(t, g.Evicted())
	eventually(t, "the host's invite has expired too", func() bool { return time.Now().After(expired) })
	a.sees("a b")
	check(t, g.Close())
	refused(t, g.again(), "expired")
	check(t, b.Close())
	meet(a, open(t, b.again()))
}
