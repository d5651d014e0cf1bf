package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	openTarget  = 2.0  // seconds
	cloneTarget = 1.0  // seconds
	paceTarget  = 0.85 // of the bare loop's rate

	tabTrials = 3
	cloneRate = 200
	labTime   = 5 * time.Minute // for all of one benchmark
)

// oneCore is a tab that is not slowed down.
var oneCore = lab.Device{Kind: "tab", Cores: 1, Slowdown: 1}

// tabs measures how soon a tab works, what its loss costs, and how fast it is.
func tabs(ctx context.Context, binary, _ string) error {
	ctx, cancel := context.WithTimeout(ctx, labTime)
	defer cancel()
	return lab.With(ctx, binary, func(l *lab.Lab) error {
		return score(ctx, l, []measure{
			{"open to first record, HTTP", seconds, atMost(openTarget), repeat(tabTrials, opening(l.Home.Link))},
			{"open to first record, HTTPS", seconds, atMost(openTarget), repeat(tabTrials, opening(l.Home.SecureLink))},
			{"pause, a clone closed", seconds, atMost(cloneTarget), repeat(tabTrials, losing((*mesh.Tab).Close, 1))},
			// Its peers give it up after 2.5 s, which could be a second pause.
			{"pause, a clone frozen", seconds, atMost(cloneTarget), repeat(tabTrials, losing((*mesh.Tab).Freeze, 3.5))},
			{"triple DES, of the bare loop", percent, medianAtLeast(paceTarget), pacing},
		})
	})
}

// opening opens a link as a visitor does, on a topology that is waiting for a tab.
func opening(link func(context.Context, ...string) (string, error)) trial {
	return func(ctx context.Context, l *lab.Lab) (float64, error) {
		url, err := link(ctx)
		if err != nil {
			return 0, err
		}
		run, err := l.Start(ctx, lab.Trial{Load: lab.Load{{Tweets: 10, Rate: 100}}})
		if err != nil {
			return 0, err
		}
		tab, err := l.Browser.Open(ctx, url, mesh.TabOptions{Name: l.Name("visitor")})
		if err != nil {
			return 0, err
		}
		result, err := run.Finish(ctx)
		if err != nil {
			return 0, err
		}
		var openedMs float64 // when the browser began to fetch the page
		if err := tab.Evaluate(ctx, "performance.timeOrigin", &openedMs); err != nil {
			return 0, err
		}
		return result.Began.Sub(time.UnixMilli(int64(openedMs))).Seconds() + result.Stored(0), l.CloseTabs(ctx)
	}
}

// losing strikes the busier of two clones, and watches the sink for so many seconds.
func losing(strike func(*mesh.Tab, context.Context) error, watched float64) trial {
	return func(ctx context.Context, l *lab.Lab) (float64, error) {
		if _, err := l.Lend(ctx, oneCore, oneCore); err != nil {
			return 0, err
		}
		run, err := l.Start(ctx, lab.Trial{Load: lab.Load{endless(cloneRate)}})
		if err != nil {
			return 0, err
		}
		if err := run.Scale(ctx, 2); err != nil {
			return 0, err
		}
		clones, err := run.AwaitHosts(ctx, func(hosts []api.Instance) bool {
			return len(hosts) == 2 && hosts[1].In > 0 && hosts[0].In > cloneRate/2
		})
		if err != nil {
			return 0, err
		}
		if err := strike(l.Tab(clones[0].Peer), ctx); err != nil {
			return 0, err
		}
		run.Mark(clones[0].Peer)
		if err := run.AwaitStored(ctx, run.Stored()+int(watched*cloneRate)); err != nil {
			return 0, err
		}
		result, err := run.Stop(ctx)
		if err != nil {
			return 0, err
		}
		// The strike may take effect a little before it returns.
		return result.LongestPause(result.Events[0].At-0.5, result.End()), l.CloseTabs(ctx)
	}
}

// pacing runs the bare loop and a tab in turns, so that both meet the same noise.
func pacing(ctx context.Context, l *lab.Lab) (shares []float64, err error) {
	if _, err := l.Lend(ctx, oneCore); err != nil {
		return nil, err
	}
	var loops, ours []float64
	for range tabTrials {
		loop, err := l.LoopInChromium(ctx)
		if err != nil {
			return nil, err
		}
		rate, err := flatOut(ctx, l, int(4*loop))
		if err != nil {
			return nil, err
		}
		loops, ours, shares = append(loops, loop), append(ours, rate), append(shares, rate/loop)
	}
	node, err := l.LoopInNode(ctx)
	if err != nil {
		return nil, err
	}
	fmt.Printf("  (tweets a second on one core: %.0f in a tab, %.0f in Chromium's loop, %.0f in Node's)\n",
		lab.Quantile(ours, 0.5), lab.Quantile(loops, 0.5), node)
	return shares, l.CloseTabs(ctx)
}

// flatOut returns the rate at which tweets are stored when all are due at once.
// As in the loop, the first third is for the compiler to warm up.
func flatOut(ctx context.Context, l *lab.Lab, tweets int) (float64, error) {
	run, err := l.Start(ctx, lab.Trial{Load: lab.Load{{Tweets: tweets}}})
	if err != nil {
		return 0, err
	}
	result, err := run.Finish(ctx)
	if err != nil {
		return 0, err
	}
	// Tweets are stored in batches, so count from the end of one.
	from := result.Stored(tweets / 3)
	later := slices.IndexFunc(result.LatencyMs, func(ms int) bool { return ms > result.LatencyMs[tweets/3] })
	if later < 0 {
		return 0, errors.New("the tweets were stored all at once, which gives no rate")
	}
	return float64(tweets-later) / (result.End() - from), nil
}
