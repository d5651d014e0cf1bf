package topology

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Checking what all network connectors have in common.

// MaxBatch is the most that Remote.Batch may be.
const MaxBatch = 1000

var headerSyntax = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// checkNetworked checks the network connector that has a role in op.
func (c *Connector) checkNetworked(r *report, op *Operator, role string) {
	c.Remote.check(r, op, role)
	if c.Rate < 0 {
		r.at(op, role, "its rate is out of range; deploy it again")
	}
}

// check checks the settings under path.
func (c *Remote) check(r *report, op *Operator, path string) {
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		if !headerSyntax.MatchString(name) || strings.ContainsAny(c.Headers[name], "\r\n\x00") {
			r.at(op, path+".headers."+name, "%s cannot be a header; its name must be one word, and its value one line", quote(name))
		}
	}
	if (c.TLS.Cert == "") != (c.TLS.Key == "") {
		r.at(op, path+".tls", "`cert:` and `key:` go together; add the other")
	}
	if c.Timeout < 0 || c.Every < 0 || c.Batch < 0 || c.Batch > MaxBatch || c.QoS < 0 || c.QoS > 1 {
		r.at(op, path, "a setting is out of range; deploy it again")
	}
	c.checkReferences(r, op, path)
}
