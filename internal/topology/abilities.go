package topology

// Abilities is what the engine may assume of a connector. Parsing takes them from the registry and
// the description stores them, so keepers and the scheduler decide alike without knowing the connector.
type Abilities struct {
	Medium Medium `json:"medium"`

	// Pinned says that it uses an address or a device of its machine, so it does not move by itself.
	Pinned bool `json:"pinned,omitempty"`
	// Session says that the server keeps something for the source while it is away.
	Session bool `json:"session,omitempty"`
	// Competes says why the source could take messages from another reader, if it could.
	Competes string `json:"competes,omitempty"`
	// Divisible says that the source can read one Share of what its server has.
	Divisible bool `json:"divisible,omitempty"`
	// Table says that the source takes `table: true`, and then gives what changes in its rows.
	Table bool `json:"table,omitempty"`
	// Refuses says that a sink which is not on a network can refuse a record too, as the columns of CSV do.
	Refuses bool `json:"refuses,omitempty"`
	// AwaitsReply says that the source holds each request open, for a sink on its daemon that Replies.
	AwaitsReply bool `json:"awaits_reply,omitempty"`
	Replies     bool `json:"replies,omitempty"`
	// Hosted says that its files are on a server, so it has Remote settings and no Path, and may run anywhere.
	Hosted bool `json:"hosted,omitempty"`
	// Rolls says that a sink of files keeps state in the ledger, and publishes what it has written once that is committed.
	Rolls bool `json:"rolls,omitempty"`
	// SecretPath says that the path of its URL is a secret, as a webhook's is.
	SecretPath bool `json:"secret_path,omitempty"`
}

// A Medium is where a connector's records are.
type Medium string

// The media. Sensors and channels are part of the engine, and have none.
const (
	Files   Medium = "files"   // at Path; they can be read again, and end unless they are followed
	Stream  Medium = "stream"  // a standard stream of `wlsp2p run`
	Network Medium = "network" // a server or a device, which gives each message once and never ends
)

func (c *Connector) in(m Medium) bool { return c != nil && c.Abilities.Medium == m }

// UsesFiles reports whether c, which may be nil, reads or writes records in files.
func (c *Connector) UsesFiles() bool { return c.in(Files) }

// UsesStream reports whether c, which may be nil, reads standard input or writes standard output.
func (c *Connector) UsesStream() bool { return c.in(Stream) }

// Networked reports whether c, which may be nil, exchanges messages with a server or a device.
func (c *Connector) Networked() bool { return c.in(Network) }

// isRemote reports whether c, which may be nil, has Remote settings.
func (c *Connector) isRemote() bool { return c.Networked() || c != nil && c.Abilities.Hosted }

// Finite reports whether c, which may be nil, has an end and can be read again.
func (c *Connector) Finite() bool { return c.UsesFiles() && !c.Follow }

// Local reports whether c, which may be nil, uses a file or a stream of its daemon.
func (c *Connector) Local() bool { return c != nil && (!c.isRemote() || c.Path != "") }

// Tied reports whether c, which may be nil, has a file or an address on its daemon. Unless its
// operator says where to run, it runs on its deployer, and no host needs its secrets.
func (c *Connector) Tied() bool { return c.Local() || c != nil && c.Abilities.Pinned }

// mayRefuse reports whether a sink can refuse a record.
func (c *Connector) mayRefuse() bool { return c.Networked() || c.Abilities.Refuses }

// HasSession reports whether the server of c, a source or nil, keeps something for it
// while it is away, such as an MQTT session.
func (c *Connector) HasSession() bool { return c != nil && c.Abilities.Session }

// Competes returns why c, a source or nil, could take messages from another reader as far
// as its settings show, or "" if it could not.
func (c *Connector) Competes() string {
	if c == nil {
		return ""
	}
	return c.Abilities.Competes
}
