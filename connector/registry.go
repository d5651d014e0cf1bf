package connector

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

type (
	// A Key is one setting of a connector: its Name, Type, Doc, and either a Default or Required.
	Key = topology.Key
	// Settings is what a topology says of a connector. Its Option method returns the text of a key.
	Settings = topology.Connector
	// Abilities is what the engine may assume of a connector, such as that it is Pinned to its machine.
	Abilities = topology.Abilities
	// Complain reports a mistake in a key, or in the whole connector if the key is empty.
	Complain = topology.Complain
)

// The types of a Key. Text and Secret may refer to a variable as ${NAME}.
const (
	Text     = topology.Text
	Secret   = topology.Secret // sealed when it is deployed, and taken out of errors and logs
	Boolean  = topology.Boolean
	Integer  = topology.Integer
	Duration = topology.Duration
)

// A Definition describes one type of source or sink.
type Definition struct {
	Type string // what a topology writes after `type:`
	Doc  string // one sentence
	Keys []Key

	// Check finds mistakes in the settings, whose ${NAME}s are not yet filled in. It may be nil.
	Check func(*Settings, Complain)
	// Abilities says what a connector with these settings can do. It may be nil.
	Abilities func(*Settings) Abilities

	// The constructor. Exactly one is set, which makes it a source or a sink.
	NewReceiver func(Env) (Receiver, error)
	NewSender   func(Env) (Sender, error)
	NewSource   func(Env) (Source, error) // of files or standard input
	NewSink     func(context.Context, Env) (Sink, error)

	// The rest is for the built-in connectors, and is described by topology.Form.
	Medium                         topology.Medium // with NewSource or NewSink
	Title, When, Schema, WrongRole string
	Complete                       func(*Settings)
	Locate                         func(c *Settings, file string) error
	Inherit                        func(c, old *Settings)

	// Ticks yields, for a test, the records of a source that goes by the clock alone and starts at some time. It may be nil.
	Ticks func(c *Settings, zone *time.Location, start time.Time) (iter.Seq[record.Record], error)

	Metrics prometheus.Collector // which a daemon adds to its /metrics; it may be nil
}

func (d *Definition) form() topology.Form {
	f := topology.Form{
		Type: d.Type, Role: topology.RoleSink, Medium: d.Medium, Doc: d.Doc, Keys: d.Keys, Check: d.Check, Abilities: d.Abilities,
		Title: d.Title, When: d.When, Schema: d.Schema, WrongRole: d.WrongRole, Complete: d.Complete, Locate: d.Locate, Inherit: d.Inherit,
	}
	if d.NewReceiver != nil || d.NewSource != nil {
		f.Role, f.Keys = topology.RoleSource, withMultiline(f.Keys)
	}
	if d.NewReceiver != nil || d.NewSender != nil {
		f.Medium = topology.Network
	}
	return f
}

// A Registry is the connectors that a program has. The zero value is empty. It must not be
// added to once a daemon uses it.
type Registry struct {
	definitions []Definition
	forms       []topology.Form // of each definition
}

// Register adds connectors. It stops at the first that is incomplete, or whose type is taken.
func (r *Registry) Register(definitions ...Definition) error {
	for _, d := range definitions {
		f := d.form()
		if err := r.admit(&d, &f); err != nil {
			return fmt.Errorf("cannot register the connector %q: %w", d.Type, err)
		}
		r.definitions, r.forms = append(r.definitions, d), append(r.forms, f)
	}
	return nil
}

func (r *Registry) admit(d *Definition, f *topology.Form) error {
	constructors := slices.DeleteFunc([]bool{d.NewReceiver != nil, d.NewSender != nil, d.NewSource != nil, d.NewSink != nil}, func(set bool) bool { return !set })
	switch {
	case d.Type == "" || d.Type == topology.TypeSensor || d.Type == topology.TypeChannel:
		return errors.New("its Type is empty or reserved")
	case len(constructors) != 1 || f.Medium == "":
		return errors.New("set exactly one of NewReceiver and NewSender")
	case slices.ContainsFunc(r.forms, func(old topology.Form) bool { return old.Type == f.Type && old.Role == f.Role && old.When == f.When }):
		return fmt.Errorf("there is a %s of that type already", f.Role)
	}
	taken := topology.EngineKeys(f.Role)
	for _, k := range d.Keys {
		if k.Name == "" || slices.Contains(taken, k.Name) {
			return fmt.Errorf("the key name %q is empty, repeated or reserved", k.Name)
		}
		if err := k.Validate(); err != nil {
			return err
		}
		taken = append(taken, k.Name)
	}
	return nil
}

// Forms returns what a topology file may say of each connector. r may be nil.
func (r *Registry) Forms() []topology.Form {
	if r == nil {
		return nil
	}
	return r.forms
}

// Collectors returns the Metrics of the connectors that have any. r may be nil.
func (r *Registry) Collectors() (collectors []prometheus.Collector) {
	for i := range r.Forms() {
		if c := r.definitions[i].Metrics; c != nil {
			collectors = append(collectors, c)
		}
	}
	return collectors
}

// For returns the definition of an operator's source or sink, once its settings have passed that
// definition's checks.
func (r *Registry) For(op *topology.Operator) (*Definition, error) {
	c, role := op.Source, topology.RoleSource
	if c == nil {
		c, role = op.Sink, topology.RoleSink
	}
	i := topology.FormOf(r.Forms(), c, role)
	if i < 0 {
		return nil, fmt.Errorf("this daemon has no %s of type %q; use `place.allow` to name a daemon whose program registers it", role, c.Type)
	}
	return &r.definitions[i], r.forms[i].Verify(op)
}
