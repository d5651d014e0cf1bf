package members

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/present"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const (
	examineFor  = 20 * time.Second // one member
	maxExamined = 16               // at once
)

// Examine implements api.Daemon. It leaves out tabs that are gone.
func (d *Directory) Examine(ctx context.Context) ([]api.Checkup, error) {
	peers := wire.Peers(slices.DeleteFunc(d.Mesh.Peers(), func(p *wire.Peer) bool { return p.Browser && !p.Alive }))
	checkups := make([]api.Checkup, len(peers))
	var group errgroup.Group
	group.SetLimit(maxExamined)
	for i, p := range peers {
		group.Go(func() error {
			one, cancel := context.WithTimeout(ctx, examineFor)
			defer cancel()
			if p.Id == d.Mesh.Self().Id {
				checkups[i] = d.examineSelf(p)
			} else {
				checkups[i] = diagnose(p, d.Mesh.Examine(one, p.Id), peers)
			}
			if d.Mesh.ClockSkews()[p.Id] != 0 {
				checkups[i].Findings = append(checkups[i].Findings, "its clock is over 30 s from the mesh's")
				checkups[i].Advice = append(checkups[i].Advice, "Set its clock, as NTP does.")
			}
			return ctx.Err()
		})
	}
	return checkups, group.Wait()
}

func (d *Directory) examineSelf(p *wire.Peer) api.Checkup {
	own, nat := d.Mesh.Addresses()
	c := api.Checkup{Name: p.Name, ID: p.Id, Reached: "self", Addresses: own, BehindNAT: len(nat) > 0}
	if c.BehindNAT {
		c.Findings = []string{"it is behind a NAT, and others see it at " + strings.Join(nat, " and ")}
	}
	return c
}

func diagnose(p *wire.Peer, f p2p.Finding, peers wire.Peers) api.Checkup {
	c := api.Checkup{Name: p.Name, ID: p.Id, Reached: reached(f), BehindNAT: f.BehindNAT}
	if f.Via != "" {
		c.Via = peers.Name(f.Via.String())
	}
	if f.Address != "" {
		c.Addresses = []string{f.Address}
	}
	if f.Delay > 0 {
		c.DelayMs = new(present.Rounded(f.Delay.Seconds() * 1000))
	}
	if f.Transport != "" && !p.Browser {
		c.ClockSkew = new(present.Rounded(f.Skew.Seconds()))
	}
	if p.Browser || c.Reached != "no" && c.Reached != "relayed" {
		return c
	}
	for _, failure := range f.Failures {
		c.Findings = append(c.Findings, failure.Address+" "+failure.Cause)
	}
	if f.Refusal != nil {
		c.Findings = append(c.Findings, "it takes the call, but there is no direct link: "+f.Refusal.Error())
	} else {
		c.Advice = []string{advise(c, f.Failures)}
	}
	return c
}

func reached(f p2p.Finding) string {
	switch {
	case f.Transport == "" && f.Via == "":
		return "no"
	case f.Transport == "":
		return "carried"
	case f.Via != "":
		return "relayed"
	case f.Punched:
		return "punched"
	}
	return "direct"
}

// advise says what to change about a daemon that has no direct link.
func advise(c api.Checkup, failures []p2p.Failure) string {
	some := func(cause string) bool {
		return slices.ContainsFunc(failures, func(f p2p.Failure) bool { return f.Cause == cause })
	}
	const open = "let its port through its firewall, or forward the port on its router and start it with `--announce HOST:PORT`"
	switch {
	case len(failures) == 0:
		return "This daemon listens only on loopback, and so dials nothing else. Start it without `--listen`."
	case some(p2p.Unresolved):
		return "Correct the name that it is given by `--announce`, or that name's DNS record."
	case some(p2p.Slow):
		return "Its machine takes the call, so the daemon may be frozen or short of CPU. Look at the load there."
	case c.Reached == "relayed":
		return fmt.Sprintf("All its traffic with this daemon passes through %s. For a direct link, %s.", c.Via, open)
	case some(p2p.Refused) || some(p2p.Taken):
		return fmt.Sprintf("It seems not to be running. Start it with `wlsp2p join`, or if it is gone for good, run `wlsp2p revoke %s`.", c.Name)
	}
	return "See that its machine is on, and runs `wlsp2p join`. If it does, " + open + "."
}
