package topology

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Parsing and checking what all network connectors have in common.

// MaxBatch is the most that Remote.Batch may be.
const MaxBatch = 1000

// parseEnd parses the source or the sink of op, whose keys depend on its type.
func parseEnd(v value, op *Operator, role, file string) *Connector {
	c, forms := &Connector{}, v.report.forms
	c.Type, _ = v.member("type")
	i := findForm(forms, c.Type, role, func(k Key) bool {
		_, given := v.member(k.Name)
		return given
	})
	other := slices.IndexFunc(forms, func(f Form) bool { return f.Type == c.Type && f.Medium == Network })
	switch {
	case i >= 0 && forms[i].Medium == Network:
		c.parseNetworked(v, op, &forms[i], file)
	case i < 0 && other >= 0:
		advice := cmp.Or(forms[other].WrongRole, "use one of "+strings.Join(typesOf(forms, role), ", "))
		v.report.add(v.Line, "operator %s: %s is only a %s; %s", quote(op.Name), c.Type, forms[other].Role, advice)
	default:
		if i >= 0 {
			c.Abilities = forms[i].abilities(c)
		}
		c.parseLocal(v, op, role, file)
	}
	return c
}

// parseNetworked stores JSON as the format, unless the file or the form's `format` key implies another.
func (c *Connector) parseNetworked(v value, op *Operator, f *Form, file string) {
	if !slices.ContainsFunc(f.Keys, func(k Key) bool { return k.Name == KeyFormat.Name && k.Implied != "" }) {
		c.Format = FormatJSON
	}
	for _, k := range f.Keys {
		k.setDefault(v.report, c)
	}
	v.only(f.Name(), networkKeys(f, op, c, file))
	c.Abilities = f.abilities(c)
}

// networkKeys returns all that may stand inside `source:` or `sink:`.
func networkKeys(f *Form, op *Operator, c *Connector, file string) setters {
	keys := settersOf(f.Keys, c, file)
	keys["type"] = func(value) {}
	keys["retry"] = op.parseRetry
	if f.Role == RoleSink {
		keys["buffer"] = op.parseBuffer
	} else {
		maps.Copy(keys, streamKeys(op))
		maps.Copy(keys, settersOf([]Key{KeyRate}, c, file))
	}
	return keys
}

// EngineKeys lists the keys that a network connector has in a role without declaring them.
func EngineKeys(role string) []string {
	return slices.Sorted(maps.Keys(networkKeys(&Form{Role: role}, nil, nil, "")))
}

var headerSyntax = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// checkNetworked checks the connector that has a role in op. Its own checks run only if r has its form.
func (c *Connector) checkNetworked(r *report, op *Operator, role string) {
	if i := FormOf(r.forms, c, role); i >= 0 {
		r.forms[i].check(r, op, c)
	}
	c.Remote.check(r, op, role)
	if c.Rate < 0 || c.Format != "" && !slices.Contains(payloadFormats, c.Format) {
		r.at(op, role, "its rate or format is out of range; deploy it again")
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
