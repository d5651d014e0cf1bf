// Package airports is the case study of the paper on utility-driven stream management:
// a feed for an overhead display, on 13 real daemons at four airports.
//
//	flights → select ──┬→ display
//	weather ┬→ combine ┘
//	news ───┘
//
// Times are in seconds, and a trial counts only if its output is exact.
package airports

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const daemons = 13

var (
	within  = mesh.Path{Delay: 2 * time.Millisecond, Rate: 100e6 / 8}
	between = mesh.Path{Delay: 10 * time.Millisecond, Rate: 10e6 / 8}

	// The three oldest keep the ledger. The youngest deploys, and so has the display's file.
	sites = [][]string{{"d1", "d4", "d5", "d6"}, {"d2", "d7", "d8"}, {"d3", "d9", "d10"}, {"d11", "d12", "d13"}}
	feeds = []feed{{"flights", "d4", 40}, {"weather", "d7", 8}, {"news", "d9", 8}}
	// These have no other duty, so the operators can get away from a load on them.
	workers = []string{"d5", "d6", "d8", "d10", "d11", "d12"}
)

// A feed is a source, and its daemon.
type feed struct {
	name, daemon string
	rate         int // records a second
}

// The display is for flights to one airport of the four.
const (
	destinations = 4
	selectCode   = `export default (r) => (r.to === "ATL" ? r : null);`
	combineCode  = `export default function (r, ctx) {
  (ctx.state ??= {})[r.feed] = r.text;
  return r.to === "ATL" ? { feed: r.feed, n: r.n, due: r.due, ...ctx.state } : null;
}`
)

//go:embed feed.js
var feedCode string

// Data is all that the study measures.
type Data struct {
	Trials  []Trial   `json:"trials"`   // Figure 9
	Deploys []float64 `json:"deploys"`  // of the display's graph
	Timings []Timing  `json:"by_nodes"` // Figure 10
}

// A study is the mesh, while it runs.
type study struct {
	mesh  *mesh.Mesh
	home  *mesh.Daemon
	scale float64
}

// Run starts the daemons of a wlsp2p executable, and measures. scale multiplies the length of a trial.
func Run(ctx context.Context, binary string, scale float64) (d Data, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute+time.Duration(2*scale*length)*time.Second)
	defer cancel()
	s := &study{scale: scale}
	if s.mesh, err = mesh.Start(ctx, mesh.Config{Binary: binary, Paths: mesh.Sites(within, between, sites...)}, 0); err != nil {
		return d, err
	}
	defer func() { err = errors.Join(err, s.mesh.Crashes(), s.mesh.Close()) }()
	if err := s.start(ctx); err != nil {
		return d, err
	}
	for _, controller := range []string{"ranking", "manual"} {
		t, err := s.try(ctx, controller)
		if err != nil {
			return d, fmt.Errorf("under the %s controller: %w", controller, err)
		}
		d.Trials = append(d.Trials, t)
	}
	if d.Deploys, err = s.timeDeploys(ctx); err == nil {
		d.Timings, err = s.timeChains(ctx)
	}
	return d, err
}

func (s *study) start(ctx context.Context) (err error) {
	fmt.Fprintf(os.Stderr, "Starting %d daemons.\n", daemons)
	for n := 1; n <= daemons; n++ {
		name := fmt.Sprint("d", n)
		if err := s.setLoad(name, 0); err != nil {
			return err
		}
		if s.home, err = s.mesh.Add(ctx, "--cores", "1", "--load-file", s.loadFile(name)); err != nil {
			return err
		}
	}
	if err := s.mesh.AwaitLinks(ctx); err != nil {
		return err
	}
	_, err = s.mesh.AwaitClusters(ctx)
	return err
}

func (s *study) loadFile(daemon string) string { return filepath.Join(s.mesh.Dir, daemon+".load") }

func (s *study) setLoad(daemon string, percent int) error {
	return os.WriteFile(s.loadFile(daemon), fmt.Appendln(nil, percent), 0o600)
}

func sameSite(a, b string) bool {
	return slices.ContainsFunc(sites, func(site []string) bool { return slices.Contains(site, a) && slices.Contains(site, b) })
}

type object = map[string]any

func on(daemons ...string) object { return object{"allow": daemons} }

func (f feed) records(seconds float64) int { return int(seconds * float64(f.rate)) }

func (f feed) source(seconds float64) object {
	return object{"code": feedCode, "place": on(f.daemon), "params": object{"feed": f.name, "rate": f.rate, "records": f.records(seconds)}}
}

// display returns the operators of the display's graph, with feeds that last so long.
func (s *study) display(name string, seconds float64) object {
	operators := object{
		"select":  object{"from": "flights", "code": selectCode, "place": on(workers...)},
		"combine": object{"from": []string{"weather", "news"}, "key": "to", "code": combineCode, "place": on(workers...)},
		"display": s.sink(name, "select", "combine"),
	}
	for _, f := range feeds {
		operators[f.name] = f.source(seconds)
	}
	return operators
}

func (s *study) output(name string) string { return filepath.Join(s.mesh.Dir, name+".jsonl") }

func (s *study) sink(name string, from ...string) object {
	return object{"from": from, "sink": object{"type": "file", "path": s.output(name)}}
}

// deploy returns how long `wlsp2p deploy` took.
func (s *study) deploy(ctx context.Context, name, controller string, operators object) (float64, error) {
	path := filepath.Join(s.mesh.Dir, name+".json")
	text, err := json.Marshal(object{"name": name, "controller": controller, "operators": operators})
	if err := errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		return 0, err
	}
	return s.time(ctx, "deploy", path)
}

// time returns how long a command takes at home.
func (s *study) time(ctx context.Context, args ...string) (float64, error) {
	began := time.Now()
	_, err := s.home.Run(ctx, args...)
	return time.Since(began).Seconds(), err
}
