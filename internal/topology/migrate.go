package topology

import (
	"slices"
	"strings"
)

// migrate brings a decoded description up to the newest format. Formats 1 to 5 stored no
// abilities, and had a fixed set of connectors.
func (t *Topology) migrate() {
	for _, op := range t.Operators {
		if c := op.Source; c != nil && c.Abilities == (Abilities{}) {
			c.Abilities = releasedSource(c)
		}
		if c := op.Sink; c != nil && c.Abilities == (Abilities{}) {
			c.Abilities = releasedSink(c)
		}
	}
}

// releasedSource returns what a source of format 5 could do. A test holds the registry to the
// same answers, since an unchanged topology must keep its positions when it is deployed again.
func releasedSource(c *Connector) Abilities {
	a := Abilities{Medium: Network}
	switch c.Type {
	case "file":
		a.Medium = Files
	case "stdin":
		a.Medium = Stream
	case "http":
		a.Pinned = c.Listen != ""
	case "nats":
		a.Session = c.Stream != ""
	case "mqtt":
		a.Session = true
		for _, topic := range slices.Backward(c.Topics) {
			if prefix, _, _ := strings.Cut(topic, "/"); slices.Contains([]string{"$share", "$queue", "$exclusive"}, prefix) {
				a.Competes = "it subscribes to " + topic + ", whose messages each go to only one reader"
			}
		}
	default:
		return Abilities{}
	}
	if a.Session && a.Competes == "" && c.ClientID != "" {
		a.Competes = "it states a `client_id`, and takes over from any other reader that has it"
	}
	return a
}

func releasedSink(c *Connector) Abilities {
	switch c.Type {
	case "file":
		return Abilities{Medium: Files, Refuses: c.Format == FormatCSV}
	case "stdout":
		return Abilities{Medium: Stream, Refuses: c.Format == FormatCSV}
	case "http":
		return Abilities{Medium: Network, SecretPath: true}
	case "mqtt", "nats", "sql":
		return Abilities{Medium: Network}
	}
	return Abilities{}
}
