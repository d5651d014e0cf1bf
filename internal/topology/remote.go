package topology

import (
	"slices"
	"strings"
	"time"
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

	Table  string   `json:"table,omitempty"`
	Upsert []string `json:"upsert,omitempty"` // the columns that identify a row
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

// Networked reports whether c, which may be nil, is of a type that has Remote settings.
func (c *Connector) Networked() bool {
	return c != nil && (c.Type == TypeMQTT || c.Type == TypeNATS || c.Type == TypeHTTP || c.Type == TypeSQL)
}

// HasSession reports whether the server of c, a source or nil, keeps something for it
// while it is away: an MQTT session, or a consumer of a NATS stream.
func (c *Connector) HasSession() bool {
	return c != nil && (c.Type == TypeMQTT || c.Type == TypeNATS && c.Stream != "")
}

// Competes returns why c, a source or nil, could take messages from another reader as far
// as its settings show, or "" if it could not.
func (c *Connector) Competes() string {
	if !c.HasSession() {
		return ""
	}
	for _, topic := range c.Topics {
		if prefix, _, _ := strings.Cut(topic, "/"); c.Type == TypeMQTT && slices.Contains(sharingPrefixes, prefix) {
			return "it subscribes to " + topic + ", whose messages each go to only one reader"
		}
	}
	if c.ClientID != "" {
		return "it states a `client_id`, and takes over from any other reader that has it"
	}
	return ""
}

// sharingPrefixes are MQTT's, and EMQX's own.
var sharingPrefixes = []string{"$share", "$queue", "$exclusive"}

// Local reports whether c, which may be nil, uses a file or a stream of its daemon.
func (c *Connector) Local() bool { return c != nil && (!c.Networked() || c.Path != "") }
