package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	openAtOnce   = 3
	tabCrowdTime = 15 * time.Minute
	tabsSettle   = 10 * time.Second
)

// membersInTabs opens many tabs that lend a core each, watches them idle, and then kills their browser.
func (s *session) membersInTabs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tabCrowdTime)
	defer cancel()
	return lab.With(ctx, s.binary, func(l *lab.Lab) error {
		began := time.Now()
		if err := openTabs(ctx, l, s.tabs); err != nil {
			return err
		}
		c := crowd{joining: time.Since(began).Seconds()}
		progress("%d tabs have joined", s.tabs)
		if err := rest(ctx, tabsSettle); err != nil {
			return err
		}
		if err := awaitTabs(ctx, l.Mesh, s.tabs); err != nil {
			return err
		}
		began = time.Now()
		if err := c.watchIdle(ctx, l.Mesh); err != nil {
			return err
		}
		for _, d := range l.Mesh.Daemons {
			deaths, err := deathsSeenBy(ctx, d, began)
			if c.falseDeaths += len(deaths); err != nil {
				return err
			}
		}
		began = time.Now()
		l.Browser.Kill()
		if err := awaitTabs(ctx, l.Mesh, 0); err != nil {
			return err
		}
		header("Idle tabs", fmt.Sprint(s.tabs))
		row("Seconds until all have joined", fixed(c.joining, 1))
		row("Kilobytes sent a second by the busier daemon", fixed(slices.Max(c.kilobytes), 1))
		row("Percent of a core that it takes", fixed(slices.Max(c.load), 1))
		row("Its proportional MB", fixed(slices.Max(c.proportional), 0))
		row("Seconds until both know that the browser was killed", fixed(time.Since(began).Seconds(), 1))
		s.wantAtMost(fmt.Sprintf("False deaths among %d idle tabs", s.tabs), float64(c.falseDeaths), 0, "")
		return nil
	})
}

func openTabs(ctx context.Context, l *lab.Lab, tabs int) error {
	link, err := l.Home.SecureLink(ctx)
	if err != nil {
		return err
	}
	opening, ctx := errgroup.WithContext(ctx)
	opening.SetLimit(openAtOnce)
	for range tabs {
		o := mesh.TabOptions{Name: l.Name("tab"), Cores: 1, Width: 360, Height: 240}
		opening.Go(func() error {
			if _, err := l.Browser.Open(ctx, link, o); err != nil {
				return err
			}
			return l.Home.AwaitLenders(ctx, o.Name)
		})
	}
	return opening.Wait()
}

// awaitTabs waits until each daemon sees just so many tabs alive.
func awaitTabs(ctx context.Context, m *mesh.Mesh, want int) error {
	return mesh.Await(ctx, func() error {
		for _, d := range m.Daemons {
			peers, err := d.Peers(ctx)
			if err != nil {
				return err
			}
			if alive := slices.DeleteFunc(peers, func(p api.Peer) bool { return !p.Alive || p.Kind != "browser" }); len(alive) != want {
				return fmt.Errorf("%s sees %d tabs alive, and not %d", d.Name, len(alive), want)
			}
		}
		return nil
	})
}
