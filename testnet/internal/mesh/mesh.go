// Package mesh runs a mesh of real daemons and browsers on this machine, and
// does to it what the world does to machines: kills, freezes, partitions and slow links.
//
// Its daemons listen on loopback, or in network namespaces that have no way
// out. It signals only processes that it started. Close leaves nothing behind,
// and on Linux its processes and namespaces end with this process even if it is
// killed.
package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// MaxDaemons is how many daemons a mesh can have: they share a /24.
const MaxDaemons = 250

// Config describes a mesh.
type Config struct {
	Binary string   // the wlsp2p executable
	Flags  []string // for every `wlsp2p join`
	HTTPS  bool     // whether the daemons serve their page over HTTPS too

	// Isolated gives each daemon a network namespace, which Partition needs.
	// CanIsolate says whether that is possible here.
	Isolated bool
	// Internet makes it Isolated with addresses that count as public, and room for homes behind
	// NAT. Its daemons listen on whatever addresses they have.
	Internet bool
	// Crowded tells each Isolated daemon where all others are on their LAN. The kernel has one table
	// for that, of 1,024 entries for all namespaces, and some 40 daemons would fill it.
	Crowded bool
	// Paths makes it Isolated on a network that Shape can change. Every packet then
	// passes through this process, which costs more.
	Paths Paths
	// Links gives some daemons of a mesh with Paths, by name, a link that all their paths share: so many bytes a
	// second each way. It is there from their first packet, since TCP is slow to unlearn a faster one.
	Links map[string]int
}

// A Mesh is some daemons and some browsers. Add, AddCrowd, AddBrowser
// and Close must not be called while another method runs.
type Mesh struct {
	Dir      string    // holds the daemons' folders and logs; removed by Close
	Daemons  []*Daemon // named d1, d2 and so on
	Browsers []*Browser
	Env      []string // NAME=value, for the daemons that are added from now on
	Role     string   // of those; empty for admin
	Home     *Home    // of those; nil for a public address

	config   Config
	network  network // nil on loopback
	homes    []*Home
	headless *headless
}

// Start returns a mesh whose daemons all see each other. The first founds it.
func Start(ctx context.Context, c Config, daemons int) (_ *Mesh, err error) {
	m := &Mesh{config: c}
	if m.Dir, err = os.MkdirTemp("", "wlsp2p-testnet-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, m.Close())
		}
	}()
	// The daemons share one CPU, and would each take the others for outside load.
	idle := filepath.Join(m.Dir, "load")
	m.config.Flags = append([]string{"--load-file", idle}, c.Flags...)
	if err := os.WriteFile(idle, []byte("0\n"), 0o600); err != nil {
		return nil, err
	}
	if err := m.SetHosts(""); err != nil {
		return nil, err
	}
	if c.Paths != nil {
		m.network = newShaper(c)
	} else if c.Isolated || c.Internet {
		b, err := newBridge()
		if err != nil {
			return nil, err
		}
		m.network, b.crowded = b, c.Crowded
	}
	for range daemons {
		if _, err := m.Add(ctx); err != nil {
			return nil, err
		}
	}
	return m, m.AwaitLinks(ctx)
}

// Add starts one more daemon, on an invite from one that runs. Its flags come
// after those of the mesh.
func (m *Mesh) Add(ctx context.Context, flags ...string) (*Daemon, error) {
	invite, err := m.invite(ctx)
	if err != nil {
		return nil, err
	}
	d, err := m.addMachine(flags)
	if err != nil {
		return nil, err
	}
	return d, d.start(ctx, invite...)
}

// AddCrowd starts more daemons, some time apart, however long each takes to join. One must be running.
func (m *Mesh) AddCrowd(ctx context.Context, daemons int, apart time.Duration) error {
	invite, err := m.invite(ctx)
	if err != nil {
		return err
	}
	first := len(m.Daemons)
	for range daemons {
		if _, err := m.addMachine(nil); err != nil {
			return err
		}
	}
	var group errgroup.Group
	for i, d := range m.Daemons[first:] {
		group.Go(func() error {
			select {
			case <-time.After(time.Duration(i+1) * apart):
				return d.start(ctx, invite...)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
	}
	return group.Wait()
}

// invite returns the arguments with which to join, which are none for the founder.
func (m *Mesh) invite(ctx context.Context) ([]string, error) {
	running := m.Running()
	if len(running) == 0 {
		return nil, nil
	}
	out, err := running[0].Run(ctx, "invite", "--role", cmp.Or(m.Role, "admin"))
	return []string{strings.TrimSpace(out)}, err
}

// addMachine adds a daemon that is yet to be started.
func (m *Mesh) addMachine(flags []string) (_ *Daemon, err error) {
	if len(m.Daemons) == MaxDaemons {
		return nil, fmt.Errorf("a local mesh has %d daemons at most", MaxDaemons)
	}
	number := len(m.Daemons) + 1
	name := fmt.Sprint("d", number)
	d := &Daemon{Name: name, Dir: filepath.Join(m.Dir, name), Home: m.Home, config: m.config, env: m.Env, ip: "127.0.0.1", thread: newThread()}
	m.Daemons = append(m.Daemons, d)
	if m.config.Internet {
		err = m.plugIn(d, number)
	} else if m.network != nil {
		d.ip = fmt.Sprint("10.77.0.", number)
		err = m.network.plug(d.thread, name, d.ip)
	}
	if err != nil {
		return nil, err
	}
	if !m.config.Internet {
		d.listen = d.ip
	}
	if m.config.HTTPS {
		flags = append([]string{"--https", d.ip + ":0"}, flags...)
	}
	d.config.Flags = slices.Concat(m.config.Flags, flags)
	return d, nil
}

// Daemon returns the daemon of that name, or nil.
func (m *Mesh) Daemon(name string) *Daemon {
	if i := slices.IndexFunc(m.Daemons, func(d *Daemon) bool { return d.Name == name }); i >= 0 {
		return m.Daemons[i]
	}
	return nil
}

// Running lists the daemons that have a process.
func (m *Mesh) Running() []*Daemon {
	return slices.DeleteFunc(slices.Clone(m.Daemons), func(d *Daemon) bool { return !d.process.Load().running() })
}

// AwaitLinks waits until the running daemons see each other alive, and no others.
func (m *Mesh) AwaitLinks(ctx context.Context) error { return AwaitGroup(ctx, m.Running()...) }

// AwaitGroup waits until some daemons see each other alive, and no other daemons.
func AwaitGroup(ctx context.Context, group ...*Daemon) error {
	want := Names(group...)
	return Await(ctx, func() error {
		for _, d := range group {
			peers, err := d.Peers(ctx)
			if err != nil {
				return err
			}
			var alive []string
			for _, p := range peers {
				if p.Alive && p.Kind == "daemon" {
					alive = append(alive, p.Name)
				}
			}
			if slices.Sort(alive); !slices.Equal(alive, want) {
				return fmt.Errorf("%s sees %v alive, and not %v", d.Name, alive, want)
			}
		}
		return nil
	})
}

// Names returns the names of some daemons, sorted.
func Names(daemons ...*Daemon) (names []string) {
	for _, d := range daemons {
		names = append(names, d.Name)
	}
	slices.Sort(names)
	return names
}

// Restart starts some daemons again, all at once.
func Restart(ctx context.Context, daemons ...*Daemon) error {
	var group errgroup.Group
	for _, d := range daemons {
		group.Go(func() error { return d.start(ctx, "--no-found") })
	}
	return group.Wait()
}

// Partition silently drops all packets between some daemons and the rest. It
// replaces any earlier partition, and holds for the addresses that they have now.
func (m *Mesh) Partition(side ...*Daemon) error {
	return m.cut("partition", func(a, b *Daemon) bool { return slices.Contains(side, a) != slices.Contains(side, b) })
}

// Sever is Partition for two daemons, which each still reach all the rest. Heal does not undo it.
func (m *Mesh) Sever(one, other *Daemon) error {
	return m.cut("severed", func(a, b *Daemon) bool { return a == one && b == other || a == other && b == one })
}

// cut replaces the cut of that name.
func (m *Mesh) cut(name string, between func(a, b *Daemon) bool) error {
	if m.network == nil {
		return errors.New("a mesh on loopback cannot be partitioned")
	}
	var errs []error
	for _, d := range m.Daemons {
		var beyond []string
		for _, other := range m.Daemons {
			if between(d, other) {
				beyond = append(beyond, other.seenBy(d))
			}
		}
		errs = append(errs, dropFrom(d.thread, name, beyond))
	}
	return errors.Join(errs...)
}

// Heal ends a partition.
func (m *Mesh) Heal() error { return m.Partition() }

// Crashes returns an error if a daemon has ended unasked, panicked or raced, or
// if a page has thrown an error that it did not catch.
func (m *Mesh) Crashes() (err error) {
	for _, d := range m.Daemons {
		err = errors.Join(err, d.crash())
	}
	for _, b := range m.Browsers {
		err = errors.Join(err, b.uncaught())
	}
	return err
}

// Close kills the daemons and browsers, and removes their namespaces and folders.
func (m *Mesh) Close() error {
	if m.headless != nil {
		m.headless.close()
	}
	for _, b := range m.Browsers {
		b.Kill()
		b.thread.close()
	}
	for _, d := range m.Daemons {
		d.Kill()
		d.thread.close()
	}
	for _, h := range m.homes {
		h.close()
	}
	if m.network != nil {
		m.network.close()
	}
	return os.RemoveAll(m.Dir)
}
