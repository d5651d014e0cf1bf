package node

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/netip"
	"path/filepath"
	"runtime"

	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/jsruntime"
	"github.com/wlsp2p/wlsp2p/node/internal/daemon"
	"github.com/wlsp2p/wlsp2p/node/internal/web"
	"github.com/wlsp2p/wlsp2p/p2p"
)

// Config describes a daemon. Only Dir is required. Most fields are flags of `wlsp2p join`.
type Config struct {
	// Dir holds the daemon's identity and data. Only one daemon may use it at a time.
	Dir string

	// Invite is the invite to join by. Without one, a used Dir rejoins its mesh, and an
	// unused one founds a new mesh unless NoFound is set.
	Invite  string
	NoFound bool

	Name   string // default: that of the last run, or else the host name
	Listen string // the IP address for other peers; default: all
	Port   int    // the TCP port for other peers; default: that of the last run, or else any

	// Announce lists more addresses for other peers to dial, as HOST:PORT, such as a forwarded port.
	Announce []string

	Cores        int               // how many to offer; default: all
	Labels       map[string]string // for place.allow and place.deny
	Capabilities []string          // for place.requires
	Files        []string          // folders that topologies from other machines may read and write
	ClusterSize  int               // the most members of a cluster that it coordinates; 0 for the default
	Version      string            // of the program, as other peers see it

	// Memory is the bytes that the daemon and its workers keep to; default: nine tenths of what its
	// cgroup allows, or half the machine's. A program that does nothing else should also give
	// [Config.HeapLimit] to debug.SetMemoryLimit.
	Memory int64
	// Disk is "flash" to space out syncs that would wear a card, or "ssd"; default: by where Dir is.
	Disk string

	// BatteryFile and LoadFile name files with a percentage, which are read in place of the
	// system's battery and of the CPU load of other programs.
	BatteryFile, LoadFile string

	// HTTP and HTTPS are where the page, the console and the HTTP API are served, as HOST:PORT.
	// Port 0 is that of the last run, or else any. Without HTTP nothing is served.
	HTTP, HTTPS string
	Certificate *tls.Certificate // for HTTPS; default: a self-signed one
	PublicURL   string           // what browser links begin with; default: this machine's address
	ICEServers  []string         // STUN or TURN servers, for links between tabs

	// Engine runs the scripts. The default is goja in copies of this program: see [ServeWorker].
	Engine jsruntime.Engine

	// Fatal is called when the daemon cannot go on safely, as when its disk fails. It must end
	// the process. The default panics.
	Fatal func(error)

	// Connectors are the sources and sinks that the daemon can run; nil for the built-in ones.
	Connectors *connector.Registry
}

// HeapLimit returns the part of c.Memory that is for the daemon's own process.
func (c Config) HeapLimit() int64 { return c.budget().Heap() }

func (c Config) budget() daemon.Budget {
	if c.Memory == 0 {
		return daemon.DefaultBudget()
	}
	return daemon.Budget(c.Memory)
}

// Check finds the mistakes in Memory and Disk.
func (c Config) Check() error {
	switch {
	case c.Memory != 0 && c.Memory < daemon.MinBudget:
		return fmt.Errorf("a daemon needs at least %d MB of memory, and was given %d bytes", daemon.MinBudget/1_000_000, c.Memory)
	case c.Disk != "" && c.Disk != "ssd" && c.Disk != "flash":
		return fmt.Errorf("the kind of disk is %q; expected ssd or flash", c.Disk)
	}
	return nil
}

// resolve fills in the defaults, and divides c among the parts of a daemon.
func (c Config) resolve() (d daemon.Config, err error) {
	if err := c.Check(); err != nil {
		return d, err
	}
	own, err := ownEngine()
	if c.Engine == nil && err != nil {
		return d, err
	}
	var workers, testWorkers *jsruntime.Pool
	if err == nil {
		testWorkers = jsruntime.NewPool(own, c.budget().Workers())
	}
	if c.Engine == nil {
		c.Engine, workers = own, testWorkers
	} else {
		workers = jsruntime.NewPool(c.Engine, c.budget().Workers())
	}
	if c.Fatal == nil {
		c.Fatal = func(err error) { panic(err) }
	}
	speed := 1.0
	if ip, _ := netip.ParseAddr(c.Listen); c.HTTP != "" || !ip.IsLoopback() { // so other peers may be compared with it
		if speed, err = c.Engine.Speed(); err != nil {
			return d, err
		}
	}
	var files []string
	for _, folder := range c.Files {
		if folder, err = filepath.Abs(folder); err != nil {
			return d, err
		}
		files = append(files, folder)
	}
	return daemon.Config{
		Mesh: p2p.Config{
			Dir: c.Dir, Invite: c.Invite, NoFound: c.NoFound, Name: c.Name, Listen: c.Listen, Port: c.Port, Announce: c.Announce,
			PublicURL: c.PublicURL, ICEServers: c.ICEServers, Version: c.Version,
			Cores: cmp.Or(c.Cores, runtime.GOMAXPROCS(0)), Speed: speed, Labels: c.Labels, Capabilities: c.Capabilities, Files: files,
			BatteryFile: c.BatteryFile, LoadFile: c.LoadFile,
		},
		Web:         web.Config{Dir: c.Dir, HTTP: c.HTTP, HTTPS: c.HTTPS, Certificate: c.Certificate, PublicURL: c.PublicURL, Version: c.Version},
		Runners:     runner.Config{Workers: workers, Connectors: cmp.Or(c.Connectors, Connectors())},
		TestWorkers: testWorkers,
		ClusterSize: c.ClusterSize,
		Budget:      c.budget(),
		Disk:        c.Disk,
		Fatal:       c.Fatal,
	}, nil
}
