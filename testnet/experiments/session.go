package main

// What the experiments with tabs share: their devices, their controllers, and how a trial is run.

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/plot"
)

// The paper gives no speeds. These keep its order and what it says of them: the
// laptop can take the highest load alone, and the phone and the tablets together
// fall short of the ranking experiment's.
var (
	laptop  = lab.Device{Kind: "laptop", Cores: 4, Slowdown: 1}
	desktop = lab.Device{Kind: "desktop", Cores: 4, Slowdown: 2}
	phone   = lab.Device{Kind: "phone", Cores: 2, Slowdown: 7}
	tablet  = lab.Device{Kind: "tablet", Cores: 1, Slowdown: 8}

	testbed = []lab.Device{laptop, desktop, phone, tablet, tablet, tablet}
)

// waitMs brings a tweet to about 4 ms on a core of the laptop.
const waitMs = 3

// grace is how long a trial may outlast its load, and a tab may take to open.
const grace = 2 * time.Minute

// data is what an experiment saves.
type data struct {
	Machine string        `json:"machine"`
	Tabs    []tab         `json:"tabs"`
	Trials  []*lab.Result `json:"trials"`
}

func (d data) trials() int { return len(d.Trials) }

type tab struct {
	Name     string  `json:"name"`
	Cores    int     `json:"cores"`
	Slowdown int     `json:"slowdown"`
	Speed    float64 `json:"speed"`
}

// A session is one experiment under way.
type session struct {
	*lab.Lab
	options
	data data
}

// inTabs returns the method of an experiment that is a session.
func inTabs(run func(context.Context, *session) error, draw func([]*lab.Result) plot.Figure, sumUp func([]*lab.Result) error) method[data] {
	return method[data]{
		run: func(ctx context.Context, o options) (data, error) {
			s := &session{options: o}
			err := lab.With(ctx, o.binary, func(l *lab.Lab) error {
				s.Lab = l
				return run(ctx, s)
			})
			return s.data, err
		},
		figure: func(d data) plot.Figure { return draw(d.Trials) },
		summary: func(d data) error {
			d.describe()
			return sumUp(d.Trials)
		},
	}
}

func (s *session) scaled(tweets int) int { return int(math.Round(float64(tweets) * s.scale)) }

// lend opens a tab for each device, and notes what the mesh makes of it.
func (s *session) lend(ctx context.Context, devices ...lab.Device) error {
	s.data.Machine = machine()
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	tabs, err := s.Lend(ctx, devices...)
	if err != nil {
		return err
	}
	peers, err := s.Home.Peers(ctx)
	if err != nil {
		return err
	}
	for i, t := range tabs {
		if at := slices.IndexFunc(peers, func(p api.Peer) bool { return p.Name == t.Name }); at >= 0 {
			s.data.Tabs = append(s.data.Tabs, tab{t.Name, peers[at].Cores, devices[i].Slowdown, peers[at].Speed})
		}
	}
	return nil
}

// try runs a trial to its end. Meanwhile it calls disturb, if there is one.
func (s *session) try(ctx context.Context, t lab.Trial, disturb func(context.Context, *lab.Run) error) error {
	fmt.Fprintf(os.Stderr, "%s: %d tweets in %.0f s\n", t.Name, t.Load.Tweets(), t.Load.Seconds())
	ctx, cancel := context.WithTimeout(ctx, time.Duration(t.Load.Seconds())*time.Second+grace)
	defer cancel()
	t.WaitMs = waitMs
	run, err := s.Start(ctx, t)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	if disturb != nil {
		err = disturb(ctx, run)
	}
	var result *lab.Result
	if err == nil {
		result, err = run.Finish(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w\n\n%s", t.Name, err, run.Explain(ctx))
	}
	s.data.Trials = append(s.data.Trials, result)
	return nil
}

// compare runs a load under each controller in turn, on the same tabs.
func (s *session) compare(ctx context.Context, prefix string, load lab.Load) error {
	for i, controller := range slices.Concat([]string{"ranking"}, slices.Repeat([]string{"random"}, s.randoms), []string{"reverse"}) {
		t := lab.Trial{Name: prefix + controller, Controller: controller, Load: load}
		if controller == "random" {
			t.Name += fmt.Sprint(" ", i)
		}
		if err := s.try(ctx, t, nil); err != nil {
			return err
		}
	}
	return nil
}

// describe prints the machine, and the first tab of each kind.
func (d data) describe() {
	fmt.Printf("%s\n\n", d.Machine)
	header("Tab", "Cores", "Slowdown", "Speed score")
	for _, t := range d.Tabs {
		if strings.HasSuffix(t.Name, "-1") {
			row("%s | %d | %d | %.1f", kind(t.Name), t.Cores, t.Slowdown, t.Speed)
		}
	}
	fmt.Println()
}

// kind returns the kind of device that a tab stands in for.
func kind(peer string) string {
	kind, _, _ := strings.Cut(peer, "-")
	return kind
}

// header and row print a table in Markdown.
func header(columns ...string) {
	fmt.Printf("| %s |\n%s|\n", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}

func row(format string, cells ...any) { fmt.Printf("| "+format+" |\n", cells...) }
