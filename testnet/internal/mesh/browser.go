package mesh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// maxBrowsers is how many addresses a network has for them.
const maxBrowsers = 250

// A Browser is a machine with one address, on which Chromium runs under the
// control of playwright-core. Its tabs share nothing else.
type Browser struct {
	Name string // b1, b2 and so on

	ip     string
	thread *thread
	driver *driver

	mu   sync.Mutex
	tabs []*Tab
}

// AddBrowser starts a browser with no tabs. It needs an Isolated mesh, Node,
// Chromium, and a checkout in which `npm ci` has been run.
func (m *Mesh) AddBrowser(ctx context.Context) (*Browser, error) {
	b, err := m.addBrowser("driver.mjs")
	if err != nil {
		return nil, err
	}
	return b, b.driver.ask(ctx, nil, b.Name, "version")
}

// AddOtherBrowser starts "firefox" or "webkit" with a link open. Nothing drives that page, so
// the Browser can only be killed.
func (m *Mesh) AddOtherBrowser(kind, link string, o TabOptions) (*Browser, error) {
	link, err := o.addTo(link)
	if err != nil {
		return nil, err
	}
	return m.addBrowser("other.mjs", kind, link)
}

func (m *Mesh) addBrowser(script string, args ...string) (*Browser, error) {
	if m.network == nil {
		return nil, errors.New("a browser needs an isolated mesh, so that its WebRTC reaches no real network")
	}
	if len(m.Browsers) == maxBrowsers {
		return nil, fmt.Errorf("a local mesh has %d browsers at most", maxBrowsers)
	}
	number := len(m.Browsers) + 1
	b := &Browser{Name: fmt.Sprint("b", number), ip: fmt.Sprint("10.77.1.", number), thread: newThread()}
	dir := filepath.Join(m.Dir, b.Name)
	if err := b.start(m.network, dir, script, args); err != nil {
		b.thread.close()
		return nil, err
	}
	m.Browsers = append(m.Browsers, b)
	return b, nil
}

func (b *Browser) start(hub network, dir, script string, args []string) (err error) {
	if err := hub.plug(b.thread, b.Name, b.ip); err != nil {
		return err
	}
	// Without a default route, ICE finds no candidates. Nothing is at the far end.
	if err := b.thread.script("route add default via 10.77.255.254", "ip", "-batch", "-"); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	b.driver, err = startDriver(b.thread, dir, script, args...)
	return err
}

// Start starts a command on the browser's machine, whose loopback it then shares.
func (b *Browser) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = dependent()
	return b.thread.do(cmd.Start)
}

// Block silently drops all packets from some browsers, so that no direct link
// forms with their tabs. It replaces any earlier call.
func (b *Browser) Block(others ...*Browser) error {
	var ips []string
	for _, other := range others {
		ips = append(ips, other.ip)
	}
	return dropFrom(b.thread, "partition", ips)
}

// Kill ends the browser and its tabs with no warning, and waits until they are gone.
func (b *Browser) Kill() {
	b.driver.kill()
	for _, t := range b.Tabs() {
		t.gone.Store(true)
	}
}

// Tabs lists the tabs that have not been closed or killed.
func (b *Browser) Tabs() []*Tab {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.tabs), func(t *Tab) bool { return t.gone.Load() })
}

// uncaught returns the errors that its pages have thrown and not caught.
func (b *Browser) uncaught() error {
	b.driver.mu.Lock()
	defer b.driver.mu.Unlock()
	return errors.Join(b.driver.uncaught...)
}
