// Package lab runs the pipeline of Web Liquid Streams, for the experiments and
// the benchmarks: one daemon makes tweets, tabs encrypt them with triple DES, and
// another daemon stores them. It notes when each tweet is stored and who is at
// work, and gives a Result only if the output is exact.
//
// It is a tool of this repository, and may change.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	folder = "testnet/experiments/lab"
	key    = "0123456789abcdef23456789abcdef01456789abcdef0123"
)

// A Lab is two daemons and a browser, each in a network namespace.
type Lab struct {
	Mesh    *mesh.Mesh
	Home    *mesh.Daemon // deploys and stores
	Browser *mesh.Browser

	root      string // of the checkout
	link      string
	slowdowns map[string]int // by kind of device
	names     map[string]int
}

// Ready says what this machine lacks for a lab, or returns nil.
func Ready(ctx context.Context) error {
	root, err := checkout(ctx)
	if err != nil {
		return err
	}
	var lacks []error
	if _, err := exec.LookPath("node"); err != nil {
		lacks = append(lacks, errors.New("node is not on PATH: install Node.js"))
	}
	if _, err := exec.LookPath(browserProgram()); err != nil {
		lacks = append(lacks, fmt.Errorf("there is no %s: install Chromium, or set CHROMIUM to its path", browserProgram()))
	}
	for _, name := range []string{"crypto-js", "playwright-core"} {
		if _, err := os.Stat(filepath.Join(root, "node_modules", name)); err != nil {
			lacks = append(lacks, fmt.Errorf("%s is not installed: run `npm ci` in %s", name, root))
		}
	}
	if err := mesh.CanIsolate(); err != nil {
		lacks = append(lacks, fmt.Errorf("the peers run in network namespaces, so run this as root on Linux: %w", err))
	}
	return errors.Join(lacks...)
}

func browserProgram() string {
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	return "chromium"
}

func checkout(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/wlsp2p/wlsp2p").Output()
	if err != nil {
		return "", fmt.Errorf("run this inside a checkout of wlsp2p: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// With calls f with a new lab that has no tabs, and then removes it.
func With(ctx context.Context, binary string, f func(*Lab) error) (err error) {
	if err := Ready(ctx); err != nil {
		return err
	}
	l := &Lab{names: map[string]int{}, slowdowns: map[string]int{}}
	if l.root, err = checkout(ctx); err != nil {
		return err
	}
	if l.Mesh, err = mesh.Start(ctx, mesh.Config{Binary: binary, Isolated: true, HTTPS: true}, 2); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Mesh.Crashes(), l.Mesh.Close()) }()
	l.Home = l.Mesh.Daemons[1]
	if l.Browser, err = l.Mesh.AddBrowser(ctx); err != nil {
		return err
	}
	if l.link, err = l.Home.SecureLink(ctx); err != nil {
		return err
	}
	return f(l)
}

// Name returns KIND-1, then KIND-2, and so on.
func (l *Lab) Name(kind string) string {
	l.names[kind]++
	return fmt.Sprint(kind, "-", l.names[kind])
}

// A Device is what a tab stands in for.
type Device struct {
	Kind     string // a word, which names its tabs
	Cores    int
	Slowdown int // how many times as long it takes for a tweet, and for its speed test
}

// Lend opens a tab for each device, and waits until it lends its cores. They
// take turns, so that none disturbs another's speed test.
func (l *Lab) Lend(ctx context.Context, devices ...Device) (tabs []*mesh.Tab, err error) {
	for _, d := range devices {
		// Playwright copies every WebSocket frame, which would be measured too.
		o := mesh.TabOptions{Name: l.Name(d.Kind), Cores: d.Cores, Slowdown: float64(d.Slowdown), Transport: "webtransport"}
		l.slowdowns[d.Kind] = d.Slowdown
		tab, err := l.Browser.Open(ctx, l.link, o)
		if err != nil {
			return nil, err
		}
		for _, daemon := range l.Mesh.Running() {
			if err := daemon.AwaitLenders(ctx, tab.Name); err != nil {
				return nil, err
			}
		}
		tabs = append(tabs, tab)
	}
	return tabs, nil
}

// Tab returns the open tab of that name, or nil.
func (l *Lab) Tab(name string) *mesh.Tab {
	for _, tab := range l.Browser.Tabs() {
		if tab.Name == name {
			return tab
		}
	}
	return nil
}

// CloseTabs ends every tab, frozen or not, and waits until the mesh has noticed.
func (l *Lab) CloseTabs(ctx context.Context) error {
	for _, tab := range l.Browser.Tabs() {
		if err := errors.Join(tab.Thaw(ctx), tab.Close(ctx)); err != nil {
			return err
		}
	}
	return mesh.Await(ctx, func() error {
		peers, err := l.Home.Peers(ctx)
		if i := slices.IndexFunc(peers, func(p api.Peer) bool { return p.Alive && p.Kind == "browser" }); i >= 0 {
			return fmt.Errorf("%s is still in the mesh", peers[i].Name)
		}
		return err
	})
}
