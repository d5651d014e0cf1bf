package connector

import (
	"context"
	"io"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// An Env is what a connector is made from.
type Env struct {
	Spec *Settings // with its secrets filled in

	Topology    string
	Incarnation string // differs after --fresh, remove and restore
	Operator    string
	Instance    uint64 // its id, which is higher for each in an incarnation
	Peer        string // this daemon's id under `place.each`, and else empty
	SkipErrors  bool
	Retry       *topology.Retry // nil is for ever
	Health      *Health
	Zone        *time.Location // the topology's; nil is UTC
	EventTime   bool           // its records have a time that `time:` has read, and not that of their arrival

	Scratch bool // the daemon keeps nothing, as under `wlsp2p run`
	Consume bool // even so, a source may take messages that another reader would have got

	Host Host
}

// Option returns the value of a key as text, with each ${NAME} filled in, or "" if it has none.
// A Boolean, an Integer or a Duration is as package strconv or time.ParseDuration reads it.
func (e Env) Option(key string) string { return e.Spec.Option(key) }

// Host is what connectors of files and standard streams need to know of their daemon and topology.
type Host struct {
	Deployer bool     // the topology was deployed from this daemon, so it may use any file
	Folders  []string // where other topologies may use files

	Stdin  io.Reader // nil if the topology has none
	Stdout io.Writer // likewise

	Journal Journal // the events that the daemon has heard; it may be nil

	Restored bool               // the version in force comes from a backup
	Live     bool               // some source of the topology may never end
	Others   []*Settings        // the topology's other connectors
	Time     *eventtime.Setting // what `time:` says of a source, or nil

	Context context.Context     // ends when the connector is to close
	Waiting func(reason string) // tells the user why a constructor has not returned
}

// TemporaryFor is how long a server keeps what a Temporary source has left behind.
const TemporaryFor = time.Minute

// Temporary reports whether the connector has a name on its server that no later one
// will have, so that nothing should be kept under it.
func (e Env) Temporary() bool { return e.Scratch && e.Spec.ClientID == "" }
