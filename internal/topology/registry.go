package topology

import (
	"cmp"
	"slices"
)

// A Registry lists the connectors that a topology file may name.
type Registry interface {
	Forms() []Form
}

// The roles of a connector, which are also its keys in an operator.
const (
	RoleSource = "source"
	RoleSink   = "sink"
)

// A Form is what a topology file may say of one type of connector in one role.
type Form struct {
	Type, Role string
	Title      string // what messages call it, if not "TYPE ROLE"
	When       string // the key that selects it, where a type has several forms in one role
	Doc        string
	Medium     Medium
	Keys       []Key
	Schema     string // JSON Schema for rules that span several keys
	WrongRole  string // advice for a file that uses the type in a role that it lacks

	// Any may be nil.
	Complete  func(*Connector)           // fills in what the keys that were given imply
	Abilities func(*Connector) Abilities // all but the medium
	Check     func(*Connector, Complain)

	// These serve the command line, which makes connectors of files and streams itself.
	Locate  func(c *Connector, file string) error // stores a path that is relative to the working folder
	Inherit func(c, old *Connector)               // takes over what suits it from a source that it replaces
}

// Complain reports a mistake in a key, or in the whole connector if key is empty.
type Complain func(key, format string, args ...any)

// Name returns what messages and the manual call f.
func (f *Form) Name() string { return cmp.Or(f.Title, f.Type+" "+f.Role) }

// FormOf returns the index in forms of the one that a parsed connector has, or -1.
func FormOf(forms []Form, c *Connector, role string) int {
	return findForm(forms, c.Type, role, func(k Key) bool { return k.isSet(c) })
}

// findForm prefers a form whose When is given to one that has no When.
func findForm(forms []Form, kind, role string, given func(Key) bool) int {
	found := -1
	for i, f := range forms {
		switch {
		case f.Type != kind || f.Role != role:
		case f.When == "":
			found = i
		case slices.ContainsFunc(f.Keys, func(k Key) bool { return k.Name == f.When && given(k) }):
			return i
		}
	}
	return found
}

// typesOf lists what `type:` may be in a role.
func typesOf(forms []Form, role string) (types []string) {
	for _, f := range forms {
		if f.Role == role && !slices.Contains(types, f.Type) {
			types = append(types, f.Type)
		}
	}
	if role == RoleSource {
		types = append(types, TypeSensor)
	}
	return types
}

// complete finishes a connector of this form, once its keys are stored.
func (f *Form) complete(c *Connector) {
	if f.Complete != nil {
		f.Complete(c)
	}
	if f.Abilities != nil {
		c.Abilities = f.Abilities(c)
	}
	c.Abilities.Medium = f.Medium
}

// Verify runs the checks of f on op's connector. Decode has no registry, so it leaves these
// to the daemon that runs the connector.
func (f *Form) Verify(op *Operator) error {
	r, c := &report{}, cmp.Or(op.Source, op.Sink)
	if c.Abilities.Medium != f.Medium {
		r.at(op, "", "it was deployed with another connector named %s than this daemon has; deploy it again", c.Type)
	}
	f.check(r, op, c)
	return r.err()
}

func (f *Form) check(r *report, op *Operator, c *Connector) {
	complain := func(key, format string, args ...any) {
		path := f.Role
		if key != "" {
			path += "." + key
		}
		r.at(op, path, format, args...)
	}
	for _, k := range f.Keys {
		if k.Required && !k.isSet(c) {
			complain("", "the %s has no `%s:`; add one", f.Name(), k.Name)
		}
		if k.Unused != nil && op.has(f.Role+"."+k.Name) && k.Unused(c) != "" {
			complain(k.Name, "`%s:` %s", k.Name, k.Unused(c))
		}
		if k.Schemes != nil {
			k.checkURL(c.URL, f.Name(), complain)
		}
	}
	if f.Check != nil {
		f.Check(c, complain)
	}
}
