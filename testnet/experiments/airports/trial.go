package airports

// Figure 9: the delay at the display, through congestion on a link and then load on the hosts.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// The seconds of a trial, before they are scaled.
const (
	congestionAt, loadAt = 6, 22
	upsetLasts           = 12
	length               = 38
)

// A loaded daemon is stopped for so many percent of each period, and told so.
const (
	loadPercent = 90
	loadPeriod  = 100 * time.Millisecond
)

// A Trial is the display's feed under one controller. It begins when its deploy returns.
type Trial struct {
	Controller string   `json:"controller"`
	Upsets     []Upset  `json:"upsets"`
	Decisions  []string `json:"decisions"`
	Delays     []Delay  `json:"delays"`
}

// An Upset is something bad that happens for a while to what the graph uses.
type Upset struct {
	What string   `json:"what"`
	From float64  `json:"from"`
	To   float64  `json:"to"`
	Left *float64 `json:"left"` // how long the graph went on using it; nil for all that time
}

// A trial is one under way.
type trial struct {
	*study
	name  string
	began time.Time
}

func (s *study) try(ctx context.Context, controller string) (Trial, error) {
	fmt.Fprintf(os.Stderr, "%s: %.0f s\n", controller, s.scale*length)
	t, result := trial{study: s, name: controller}, Trial{Controller: controller}
	if _, err := s.deploy(ctx, t.name, controller, s.display(t.name, s.scale*length)); err != nil {
		return result, err
	}
	t.began = time.Now()
	group, watching := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		result.Delays, err = t.watch(watching)
		return err
	})
	group.Go(func() error {
		congestion, err1 := t.upset(watching, congestionAt, t.congest)
		load, err2 := t.upset(watching, loadAt, t.load)
		result.Upsets = []Upset{congestion, load}
		return errors.Join(err1, err2)
	})
	if err := group.Wait(); err != nil {
		explanation, _ := s.home.Run(ctx, "explain", t.name)
		return result, fmt.Errorf("%w\n\n%s", err, explanation)
	}
	if err := s.home.AwaitFinish(ctx, t.name); err != nil {
		return result, err
	}
	return result, errors.Join(t.noteDecisions(ctx, &result), t.check())
}

// A harm is aimed at what the graph uses now.
type harm struct {
	what    string
	inflict func(context.Context) error // until ctx ends
	escaped func(api.Status) bool
}

// upset waits for its time, does some harm, and notes when the graph has got away from it.
func (t trial) upset(ctx context.Context, at float64, aim func(api.Status) harm) (u Upset, err error) {
	select {
	case <-time.After(time.Until(t.began.Add(t.scaled(at)))):
	case <-ctx.Done():
		return u, nil // whatever ended it has the error
	}
	status, err := t.home.Status(ctx, t.name)
	if err != nil {
		return u, err
	}
	h := aim(status)
	ctx, cancel := context.WithTimeout(ctx, t.scaled(upsetLasts))
	defer cancel()
	u = Upset{What: h.what, From: t.now()}
	var group errgroup.Group
	group.Go(func() error { return h.inflict(ctx) })
	if _, err := t.home.AwaitStatus(ctx, t.name, func(status api.Status) error {
		if !h.escaped(status) {
			return errors.New("not yet")
		}
		return nil
	}); err == nil {
		u.Left = new(t.now() - u.From)
	}
	err = group.Wait()
	u.To = t.now()
	return u, err
}

// congest floods the link on which the flights leave their airport.
func (t trial) congest(status api.Status) harm {
	at := host(status, "select")
	from, to := feeds[0].daemon, at
	if sameSite(from, to) {
		from, to = at, t.home.Name
	}
	return harm{
		what: fmt.Sprintf("congestion from %s to %s", from, to),
		inflict: func(ctx context.Context) error {
			_, err := t.mesh.Flood(ctx, t.mesh.Daemon(from), t.mesh.Daemon(to))
			return err
		},
		// The other end cannot move, so the graph leaves by moving this one, or by a relay.
		escaped: func(now api.Status) bool { return !runsOn(now, "select", at) || relays(now) > relays(status) },
	}
}

// load slows the daemons that run the two operators.
func (t trial) load(status api.Status) harm {
	loaded := slices.Compact([]string{host(status, "select"), host(status, "combine")})
	return harm{
		what: fmt.Sprint("load on ", strings.Join(loaded, " and ")),
		inflict: func(ctx context.Context) error {
			var group errgroup.Group
			for _, name := range loaded {
				group.Go(func() error { return t.starve(ctx, t.mesh.Daemon(name)) })
			}
			return group.Wait()
		},
		escaped: func(now api.Status) bool {
			return !runsOn(now, "select", loaded...) && !runsOn(now, "combine", loaded...)
		},
	}
}

// starve leaves a daemon what a busy machine would. A real load would slow all 13, which share their cores.
func (t trial) starve(ctx context.Context, d *mesh.Daemon) error {
	err := t.setLoad(d.Name, loadPercent)
	for err == nil && ctx.Err() == nil {
		err = d.Freeze()
		time.Sleep(loadPeriod * loadPercent / 100)
		err = errors.Join(err, d.Thaw())
		time.Sleep(loadPeriod * (100 - loadPercent) / 100)
	}
	return errors.Join(err, t.setLoad(d.Name, 0))
}

func (t trial) noteDecisions(ctx context.Context, result *Trial) error {
	text, err := t.home.Run(ctx, "explain", "--json", t.name)
	var e api.Explanation
	if err == nil {
		err = json.Unmarshal([]byte(text), &e)
	}
	for _, d := range e.Decisions {
		result.Decisions = append(result.Decisions, fmt.Sprintf("%.1f s: %s %s: %s", d.Time.Sub(t.began).Seconds(), d.Operator, d.Action, d.Cause))
	}
	return err
}

func (t trial) now() float64 { return time.Since(t.began).Seconds() }

func (t trial) scaled(seconds float64) time.Duration {
	return time.Duration(seconds * t.scale * float64(time.Second))
}

// host returns the first daemon that runs an operator.
func host(status api.Status, operator string) string {
	if instances := status.Operators[operator].Instances; len(instances) > 0 {
		return instances[0].Peer
	}
	return ""
}

func runsOn(status api.Status, operator string, daemons ...string) bool {
	return slices.ContainsFunc(status.Operators[operator].Instances, func(in api.Instance) bool { return slices.Contains(daemons, in.Peer) })
}

func relays(status api.Status) int {
	if status.UtilityDetail == nil {
		return 0
	}
	return len(status.UtilityDetail.Relays)
}
