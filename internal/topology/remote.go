package topology

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// Remote is the settings of a connector that talks to a server, or is one.
type Remote struct {
	URL      string            `json:"url,omitempty"`
	Username string            `json:"username,omitempty"`
	Password string            `json:"password,omitempty"`
	Token    string            `json:"token,omitempty"`
	Headers  map[string]string `json:"headers,omitempty"`
	TLS      TLS               `json:"tls,omitzero"`
	Timeout  time.Duration     `json:"timeout,omitempty"` // of one request; 0 is the type's default

	Topics   []string `json:"topics,omitempty"` // of MQTT, or subjects of NATS; a sink has one
	QoS      int      `json:"qos,omitempty"`    // 1 unless the file says 0
	ClientID string   `json:"client_id,omitempty"`
	Retain   bool     `json:"retain,omitempty"`
	Stream   string   `json:"stream,omitempty"` // of JetStream

	Listen string        `json:"listen,omitempty"` // host:port of an HTTP source that is posted to
	Route  string        `json:"route,omitempty"`  // the URL path that it serves, written `path:`
	Every  time.Duration `json:"every,omitempty"`  // between the polls of one that has a URL
	Method string        `json:"method,omitempty"`
	Batch  int           `json:"batch,omitempty"`  // the most records in one request
	Accept []int         `json:"accept,omitempty"` // the statuses beside 2xx and 303 that confirm a webhook's request

	Body json.RawMessage `json:"body,omitempty"` // a template: a string, or a structure

	Table  string   `json:"table,omitempty"`
	Upsert []string `json:"upsert,omitempty"` // the columns that identify a row

	// The keys that have no field above, by name, as text.
	Options map[string]string `json:"options,omitempty"`
	Secrets map[string]string `json:"secrets,omitempty"`

	// Literals has, for each text that a variable has put a brace into, the template in which that opens no field.
	Literals map[string]string `json:"-"`
}

// Option returns the value of a key that has no field, or "".
func (c *Remote) Option(name string) string { return cmp.Or(c.Options[name], c.Secrets[name]) }

// Template parses one of the texts of c, whose references have been filled in.
func (c *Remote) Template(text string) template.Template {
	return template.Parse(cmp.Or(c.Literals[text], text))
}

// TLS holds PEM text. A file names the certificates by their paths, and they
// travel with the topology. The key is a secret, and never a path.
type TLS struct {
	CA   string `json:"ca,omitempty"`
	Cert string `json:"cert,omitempty"`
	Key  string `json:"key,omitempty"`
}

// Retry bounds how long a connector or a lookup goes on trying.
type Retry struct {
	For time.Duration `json:"for"`
}

// A Buffer keeps records on disk for a consumer that cannot take them.
type Buffer struct {
	Max        int64 `json:"max"` // bytes
	DropOldest bool  `json:"drop_oldest,omitempty"`
}

// A Lookup adds to each record the answer to an HTTP request.
type Lookup struct {
	Remote                    // whose URL has {field}s
	Into        string        `json:"into"`
	Cache       time.Duration `json:"cache,omitempty"`
	Concurrency int           `json:"concurrency"`
}
