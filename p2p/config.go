package p2p

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"strings"

	"github.com/wlsp2p/wlsp2p/p2p/internal/roster"
)

// Config describes a daemon. Only Dir is required.
type Config struct {
	// Dir holds the daemon's identity and what it knows of its mesh. The caller
	// keeps other daemons out of it, and may keep its own files there.
	Dir string

	// Invite is the invite to join by. Without one, a used Dir rejoins its mesh and
	// an unused one founds a new mesh, unless NoFound is set. With a used Dir, an
	// invite to the same mesh only supplies addresses, and may have expired.
	Invite  string
	NoFound bool

	// Visitor says that the program takes no operators and keeps no ledgers, as one
	// that only deploys. The mesh sees it as leaving, from the start.
	Visitor bool

	// Name defaults to the name of the last run, or else to the host name, with a
	// suffix if that is taken. Joining fails if a live member has the name given.
	Name string

	// Listen is an IP address; empty means all. A daemon that listens on loopback
	// also dials only loopback.
	Listen string

	// Port is a TCP port; 0 means that of the last run, or else any free one. Tabs
	// use the UDP port of the same number, or another if that is taken.
	Port int

	// Announce lists more addresses at which others can dial the daemon, such as a forwarded port. Each
	// is HOST:PORT, or a HOST at Port. A name is looked up at each dial.
	Announce []string

	// HTTP is the address of a plain-http server that has WebSocketHandler at /p2p, and PublicURL
	// that of one as browsers reach it. Tabs are told both. Either may be zero.
	HTTP      netip.AddrPort
	PublicURL string

	// ICEServers help tabs on different networks to reach each other. Each is
	// stun:HOST[:PORT] or turn:USER:PASSWORD@HOST[:PORT][?transport=tcp], or the
	// same with stuns or turns. Only this daemon's tabs are told them.
	ICEServers []string

	// What the daemon tells the mesh about itself. The invite's labels win over Labels.
	Version      string
	Cores        int
	Speed        float64
	Memory       uint64 // its budget, in bytes
	Flash        bool   // its store is on a card
	Labels       map[string]string
	Capabilities []string
	Files        []string

	// BatteryFile and LoadFile name files with a percentage, which are read every
	// second in place of the system's battery and outside CPU load.
	BatteryFile, LoadFile string

	smallMesh int // for tests, in place of liveness.SmallMesh
}

// check returns the address to listen on, which is zero for all, or the first
// mistake in the configuration.
func (c Config) check() (ip netip.Addr, err error) {
	if c.Listen != "" {
		if ip, err = netip.ParseAddr(c.Listen); err != nil {
			return ip, fmt.Errorf("cannot listen on %q; give an IP address, such as 127.0.0.1", c.Listen)
		}
	}
	switch {
	case c.Dir == "":
		err = errors.New("a daemon needs a folder for its identity; set --dir")
	case c.Port < 0 || c.Port > math.MaxUint16:
		err = fmt.Errorf("there is no port %d; give one up to 65535, or 0 for any", c.Port)
	case c.Cores < 0:
		err = fmt.Errorf("a daemon cannot have %d cores; give a positive number", c.Cores)
	case c.Name != "":
		err = roster.CheckName(c.Name)
	}
	return ip.Unmap(), cmp.Or(err, CheckAnnounce(c.Announce), c.checkForTabs())
}

func hostName() string {
	name, _ := os.Hostname()
	if name, _, _ = strings.Cut(name, "."); roster.CheckName(name) != nil {
		return "peer"
	}
	return name
}
