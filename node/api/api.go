// Package api is a daemon's HTTP API under /api/v1, and its client.
//
// Both are shaped by one interface, Daemon: the server exposes one, and the
// client is one. The JSON of the types here is what the command line prints,
// and programs depend on it: fields are added, and never changed.
package api

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// A Daemon is all that a command can ask of a daemon.
type Daemon interface {
	Console
	Doctor
	Vault
	History
	Store
	Tester

	About(ctx context.Context) (About, error)
	Peers(ctx context.Context) ([]Peer, error)
	Invite(ctx context.Context, r InviteRequest) (string, error)
	Revoke(ctx context.Context, peer string) error
	// Leave hands the daemon's work over and ends its membership.
	Leave(ctx context.Context, force bool) error

	// Deploy returns once the topology runs, or cannot.
	Deploy(ctx context.Context, d Deployment) (Status, error)
	Topologies(ctx context.Context) ([]Status, error)
	Status(ctx context.Context, name string) (Status, error)
	Explain(ctx context.Context, name string) (Explanation, error)
	// Stop and Remove return once the records under way are delivered, or have ceased to move.
	Stop(ctx context.Context, name string, now bool) (Status, error)
	Remove(ctx context.Context, name string, how Removal) (Status, error)
	// Start returns as Deploy does.
	Start(ctx context.Context, name string) (Status, error)
	Recover(ctx context.Context, name string) (Status, error)
	// Place returns once the operator is where it was asked to be.
	Place(ctx context.Context, name, operator string, p Placement) (Status, error)

	// These are about the rejects of one operator, or of all if that is empty.
	Rejects(ctx context.Context, name, operator string, late bool, emit func(Reject) error) error
	RetryRejects(ctx context.Context, name, operator string) (Taken, error)
	DropRejects(ctx context.Context, name, operator string) (Taken, error)

	// These call emit until it fails, ctx ends, or there is no more to follow.
	Tail(ctx context.Context, name, output string, emit func(Sample) error) error
	Logs(ctx context.Context, name string, follow bool, emit func(LogLine) error) error
	Events(ctx context.Context, follow bool, emit func(Event) error) error
	// Query runs a topology that writes JSON lines to stdout, under a name of the
	// daemon's choice, until it finishes or the caller goes. A slow emit holds it back.
	Query(ctx context.Context, d Deployment, emit func(Results) error) error
}

// A Peer is a member of the mesh.
type Peer struct {
	Name    string   `json:"name"`
	ID      string   `json:"id"`
	Kind    string   `json:"kind"` // daemon or browser
	Alive   bool     `json:"alive"`
	Version string   `json:"version"`
	Cores   int      `json:"cores"`
	Battery *float64 `json:"battery"` // percent
	Rank    float64  `json:"rank"`
	Cluster string   `json:"cluster"`

	Role        string  `json:"role"`
	Self        bool    `json:"self"`
	Speed       float64 `json:"speed"`
	CPU         float64 `json:"cpu"`  // share in use, 0 to 1
	Load        float64 `json:"load"` // share that other programs use
	MemoryTotal uint64  `json:"memory_total"`
	MemoryFree  uint64  `json:"memory_free"`

	// Of a daemon.
	MemoryBudget uint64 `json:"memory_budget"`
	Flash        bool   `json:"flash"`     // its syncs are spaced out
	DiskFull     bool   `json:"disk_full"` // it stores no more records

	// Of the link between this peer and the daemon that answers, which gets the bytes in.
	Linked    bool   `json:"linked"`    // there is one now
	Transport string `json:"transport"` // empty without one
	BytesIn   uint64 `json:"bytes_in"`
	BytesOut  uint64 `json:"bytes_out"`

	Paused bool   `json:"paused"`
	View   string `json:"view"` // NAME/OP or NAME, for a tab that only watches

	Labels       map[string]string `json:"labels,omitempty"`
	Capabilities []string          `json:"capabilities,omitempty"`

	Chain        []string      `json:"chain,omitempty"` // its coordinators, from Cluster to the root
	DelayMs      *float64      `json:"delay_ms"`        // one way, from the daemon that answers
	Bandwidth    uint64        `json:"bandwidth"`       // bytes a second, likewise; 0 if unknown
	Reservations []Reservation `json:"reservations,omitempty"`
	Priority     float64       `json:"priority,omitempty"`   // from its invite
	ClockSkew    float64       `json:"clock_skew,omitempty"` // seconds that its clock is ahead of the mesh's, if that is over 30 either way
}

// A Reservation is what a topology uses of a peer.
type Reservation struct {
	Topology  string  `json:"topology"`
	Priority  float64 `json:"priority"`
	Cores     float64 `json:"cores"`
	Bandwidth uint64  `json:"bandwidth"` // bytes a second, to all other peers
}

// An InviteRequest describes an invite.
type InviteRequest struct {
	Role   string            `json:"role"`
	TTL    float64           `json:"ttl_s"`
	Labels map[string]string `json:"labels,omitempty"`

	// URL asks for a guest's invite in the form of a browser link. So does View,
	// whose link only watches that NAME/OP, or all the views of NAME.
	URL  bool   `json:"url,omitempty"`
	View string `json:"view,omitempty"`

	// Priority is the least that a topology has while one of its bearers watches it.
	Priority float64 `json:"priority,omitempty"`
}

// A Deployment is a topology that has been checked and bundled.
type Deployment struct {
	Description json.RawMessage   `json:"description"`
	Bundles     map[string][]byte `json:"bundles"` // by hash
	Fresh       bool              `json:"fresh"`
	Force       bool              `json:"force,omitempty"` // Fresh may discard records
	Reset       []string          `json:"reset,omitempty"` // operators whose state to discard

	// For the history.
	By         string `json:"by,omitempty"`          // by default, the name of the daemon that is asked
	RollbackOf uint64 `json:"rollback_of,omitempty"` // the version that it brings back
}

// A Placement is a user's choice for an operator. The zero one is `auto`.
type Placement struct {
	Peer  string `json:"peer,omitempty"`  // name or id
	Peers int    `json:"peers,omitempty"` // how many
}

// The states of a topology.
const (
	Pending  = "pending"
	Running  = "running"
	Finished = "finished"
	Failed   = "failed"
	Stopped  = "stopped"
	Removed  = "removed" // only in the answer to Remove
)

// Status describes a topology. Peers appear by name.
type Status struct {
	Name       string              `json:"name"`
	State      string              `json:"state"`
	Reason     string              `json:"reason"`
	Supervisor string              `json:"supervisor"`
	Keepers    []string            `json:"keepers"`
	Utility    *float64            `json:"utility"`
	Progress   Progress            `json:"progress"`
	Operators  map[string]Operator `json:"operators"`

	Order    []string `json:"order"`  // of the operators, upstream first
	Voters   []string `json:"voters"` // among the keepers
	Warnings []string `json:"warnings"`

	Bottleneck string `json:"bottleneck"` // the operator that holds the sources back, when nothing can help it

	UtilityDetail *UtilityDetail `json:"utility_detail,omitempty"` // while it runs
	Latency       *Latency       `json:"latency,omitempty"`        // of the last minute, if any record was timed
	Failure       *Failure       `json:"failure,omitempty"`        // if an operator has failed
	Deploy        string         `json:"deploy,omitempty"`         // an id, which changes with each deploy

	Rejects   uint64     `json:"rejects"`
	Owed      uint64     `json:"owed"`                // records that wait for a sink; counted only while its sources are stopped
	Draining  bool       `json:"draining,omitempty"`  // its sources are stopped, and it will be too
	Discarded *Discarded `json:"discarded,omitempty"` // in the answer to Remove, or to a Deploy that starts over or resets
}

// Failure says where a topology has failed. The status's reason says why.
type Failure struct {
	Operator string `json:"operator"`
	Record   string `json:"record,omitempty"` // that it failed on, as JSON text, cut at 64 KB
}

// Discarded is what a topology held when it was removed.
type Discarded struct {
	Keys    uint64 `json:"keys"`
	Windows uint64 `json:"windows"` // those of the keys that had a window open
	Records uint64 `json:"records"` // that were owed to a sink
	Rejects uint64 `json:"rejects"`
}

// Ended reports whether the topology has stopped running, for whatever reason.
func (s Status) Ended() bool { return s.State != Pending && s.State != Running }

// Progress is in bytes of the sources' input whose records are committed.
type Progress struct {
	Done  int64    `json:"done"`
	Total int64    `json:"total"` // 0 when unknown
	ETA   *float64 `json:"eta_s"`
}

// Operator is an operator in a Status.
type Operator struct {
	In        uint64     `json:"in"`
	Out       uint64     `json:"out"`
	Errors    uint64     `json:"errors"`
	Instances []Instance `json:"instances"`
	Late      uint64     `json:"late"`
	Rejects   uint64     `json:"rejects"`      // that are kept now
	Of        string     `json:"of,omitempty"` // the query that it is a part of
	Manual    *Placement `json:"manual,omitempty"`

	Channels     []Channel     `json:"channels,omitempty"`     // by which other topologies read it
	Subscription *Subscription `json:"subscription,omitempty"` // if it is another topology's stream

	Health         // of a connector or a lookup: that of the instance which is worst off
	Buffer *Buffer `json:"buffer,omitempty"`

	Kind      string   `json:"kind,omitempty"`      // source, script, keyed, query, lookup or sink
	From      []string `json:"from,omitempty"`      // as OPERATOR or OPERATOR.PORT
	Queued    uint64   `json:"queued,omitempty"`    // records that it keeps until its consumers have acknowledged them
	Throttled bool     `json:"throttled,omitempty"` // they are so many that it has stopped
	Latency   *Latency `json:"latency,omitempty"`   // from the sources to here, if it is an end of the graph
}

// Instance is an instance in a Status.
type Instance struct {
	ID      uint64 `json:"id"` // another start of the operator has another
	Peer    string `json:"peer"`
	Workers int    `json:"workers"`
	In      uint64 `json:"in"`
	Health
}

// A Sample is some of an operator's output. The first one of a tail is empty,
// and says that the tap is in place.
type Sample struct {
	Records []json.RawMessage `json:"records,omitempty"`
	Skipped uint64            `json:"skipped,omitempty"`
}

// A LogLine is a line that a script printed, or a warning about an operator.
type LogLine struct {
	Time     time.Time `json:"time"`
	Operator string    `json:"operator,omitempty"`
	Peer     string    `json:"peer,omitempty"`
	Level    string    `json:"level"`
	Text     string    `json:"text"`
}

// An Event is a change in the mesh.
type Event struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Topology string    `json:"topology,omitempty"`
	Peer     string    `json:"peer,omitempty"`
	Text     string    `json:"text"`
}

// An Error is a failure with its HTTP status.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}
