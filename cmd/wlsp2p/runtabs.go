package main

// What run does for a topology that involves browsers.

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// runTTL outlasts any run. Its links end with it, since its mesh does.
const runTTL = 365 * 24 * time.Hour

// tabs is what a topology wants of browsers.
type tabs struct {
	lend    bool     // some operator may run in one
	sensors []string // kinds
	view    string   // NAME/OP, or NAME if there are several
}

func tabsOf(t *topology.Topology) (wanted tabs) {
	for _, op := range t.Operators {
		wanted.lend = wanted.lend || op.Browser != topology.BrowserNever || op.Sensor()
		if op.Sensor() && !slices.Contains(wanted.sensors, op.Source.Kind) {
			wanted.sensors = append(wanted.sensors, op.Source.Kind)
		}
		if op.View != nil && wanted.view == "" {
			wanted.view = t.Name + "/" + op.Name
		} else if op.View != nil {
			wanted.view = t.Name
		}
	}
	return wanted
}

// configure gives c a web server, if there is any use for one.
func (t tabs) configure(c *node.Config, web webFlags) error {
	// Browsers give sensors to secure pages only, and loopback counts as secure.
	if ip, err := netip.ParseAddr(c.Listen); err == nil && !ip.IsLoopback() && len(t.sensors) > 0 && web.https == "" {
		web.https = net.JoinHostPort(c.Listen, "0")
	}
	if t.lend || t.view != "" {
		return web.apply(c)
	}
	err := web.apply(&node.Config{})
	if err == nil && (web.http != "" || web.https != "") {
		note("No page is served, because no operator allows browsers, reads a sensor or has a view.")
	}
	return err
}

func (t tabs) printLinks(ctx context.Context, n *node.Node) (err error) {
	var link string
	if t.lend {
		if link, err = n.API().Invite(ctx, api.InviteRequest{URL: true, TTL: runTTL.Seconds()}); err != nil {
			return err
		}
		purpose, warns := "To lend a browser, open this in it", false
		if len(t.sensors) > 0 {
			purpose = "Open this on a device that has " + strings.Join(t.sensors, " or ") + ", and allow that under Sensors"
			link, warns = n.Secured(link)
		}
		offerLink(purpose, link)
		if !local(link) {
			drawQR(link)
		}
		if warns {
			note("The browser will warn of the certificate, which this run made for itself: choose to go on.\n")
		}
	}
	if t.view != "" {
		if link, err = n.API().Invite(ctx, api.InviteRequest{View: t.view, TTL: runTTL.Seconds()}); err != nil {
			return err
		}
		offerLink("To watch "+t.view+", open", link)
		if !t.lend && !local(link) { // a camera could not choose between two codes
			drawQR(link)
		}
	}
	warnIfLocal(link, "add --listen 0.0.0.0")
	return nil
}
