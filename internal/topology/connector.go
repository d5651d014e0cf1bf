package topology

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
)

// Parsing and checking a source or a sink by its form in the registry.

// KeyRate is a key of every source.
var KeyRate = Key{
	Name: "rate", Type: Custom, Doc: "Records a second; unlimited by default", Schema: `{"type": "number", "exclusiveMinimum": 0}`,
	Parse: func(v Value, c *Connector) {
		c.Rate = v.Number("a number of records a second, above 0", func(n float64) bool { return n > 0 })
	},
}

// Discards reports whether c names the null device, of Unix or of this system.
func (c *Connector) Discards() bool { return c.Written == "/dev/null" || c.Written == os.DevNull }

// parseEnd parses the source or the sink of op, whose keys depend on its type.
func parseEnd(v value, op *Operator, role, file string) *Connector {
	c, forms := &Connector{}, v.report.forms
	c.Type, _ = v.member("type")
	i := findForm(forms, c.Type, role, func(k Key) bool {
		_, given := v.member(k.Name)
		return given
	})
	other := slices.IndexFunc(forms, func(f Form) bool { return f.Type == c.Type })
	switch {
	case i >= 0:
		c.parse(v, op, &forms[i], file)
	case c.Type == TypeSensor && role == RoleSource:
		c.Format = FormatJSONL
		v.only("sensor", sensorKeys(op, c))
	case other >= 0:
		advice := cmp.Or(forms[other].WrongRole, "use one of "+strings.Join(typesOf(forms, role), ", "))
		v.report.add(v.Line, "operator %s: %s is only a %s; %s", quote(op.Name), c.Type, forms[other].Role, advice)
	case v.isText():
		v.mismatch("a mapping, with `type:` and that connector's keys")
	default:
		for key, child := range v.entries() {
			if key.Value == "type" {
				child.oneOf(typesOf(forms, role)...)
			}
		}
	}
	return c
}

// parse stores JSON as the format, unless the file or the form's `format` key implies another.
func (c *Connector) parse(v value, op *Operator, f *Form, file string) {
	if !slices.ContainsFunc(f.Keys, func(k Key) bool { return k.Name == KeyFormat.Name && k.Implied != "" }) {
		c.Format = FormatJSON
	}
	for _, k := range f.Keys {
		k.setDefault(v.report, c)
	}
	v.only(f.Name(), connectorKeys(f, op, c, file))
	f.complete(c)
}

// connectorKeys returns all that may stand inside `source:` or `sink:`.
func connectorKeys(f *Form, op *Operator, c *Connector, file string) setters {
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

// EngineKeys lists the keys that a connector has in a role without declaring them.
func EngineKeys(role string) []string {
	return slices.Sorted(maps.Keys(connectorKeys(&Form{Role: role}, nil, nil, "")))
}

// check checks the connector that has a role in op. Its own checks run only if r has its form.
func (c *Connector) check(r *report, op *Operator, role string) {
	if i := FormOf(r.forms, c, role); i >= 0 {
		r.forms[i].check(r, op, c)
	}
	switch {
	case c.isRemote():
		c.checkNetworked(r, op, role)
	case !c.UsesFiles() && !c.UsesStream():
		r.at(op, role, "the %s has no known `type:`; write one of %s", role, strings.Join(typesOf(r.forms, role), ", "))
	case op.Remote() == nil && c.Variables() != nil:
		r.at(op, role, "the %s cannot take ${%s} from the environment or from a secret; write its value", role, c.Variables()[0])
	case c.Rate < 0:
		r.at(op, role+".rate", "the rate is negative; give records a second")
	}
}
