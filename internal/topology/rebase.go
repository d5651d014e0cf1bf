package topology

import (
	"path/filepath"
	"reflect"
	"slices"
)

// file returns the connector by which op reads or writes a file, or nil.
func (op *Operator) file() *Connector {
	for _, c := range []*Connector{op.Source, op.Sink} {
		if c != nil && (c.UsesFiles() && !c.Abilities.Hosted || c.Path != "") && !c.Discards() {
			return c
		}
	}
	return nil
}

// HasFiles reports whether any connector of t names a file.
func (t *Topology) HasFiles() bool {
	return slices.ContainsFunc(t.Operators, func(op *Operator) bool { return op.file() != nil })
}

// Rebase is for a topology that was loaded from a copy: it makes its connectors'
// paths relative to folder instead. One that is written as in old, which may be
// nil, stays exactly as it is there, since old's machine may spell paths otherwise.
func (t *Topology) Rebase(folder string, old *Topology) error {
	known := map[string]*Connector{}
	if old != nil {
		for _, op := range old.Operators {
			if c := op.file(); c != nil {
				known[c.Written] = c
			}
		}
	}
	for _, op := range t.Operators {
		switch c := op.file(); {
		case c == nil:
		case known[c.Written] != nil:
			c.Path, c.Within = known[c.Written].Path, known[c.Written].Within
		case !filepath.IsAbs(c.Written):
			c.Path = filepath.Join(folder, c.Written)
		}
	}
	return t.checkFiles()
}

// SpareFiles keeps the file sinks that old, which may be nil, does not have from replacing
// a file. Whoever writes one in the console, or on another machine, cannot see what is there.
// If old is still running, a sink that it has stays as it is, or the same description would make another version.
func (t *Topology) SpareFiles(old *Topology, running bool) {
	for _, op := range t.Operators {
		c := op.Sink
		if !c.UsesFiles() {
			continue
		}
		c.SetAside = old == nil || !slices.ContainsFunc(old.Operators, func(was *Operator) bool {
			return was.Sink != nil && was.Sink.Path == c.Path && (!was.Sink.SetAside || was.Name == op.Name && !running)
		})
	}
}

// Overreach returns an operator of t that would use a file otherwise than old
// does, or nil: another file, table or query, another way of writing it, the other
// direction, or other peers.
func (t *Topology) Overreach(old *Topology) *Operator {
	for _, op := range t.Operators {
		c := op.file()
		same := func(was *Operator) bool {
			return op.usesFileAs(was) && was.file().Path == c.Path && was.file().Within == c.Within
		}
		if c != nil && !slices.ContainsFunc(old.Operators, same) {
			return op
		}
	}
	return nil
}

// usesFileAs reports whether op, which has a file, names and uses that as another does.
func (op *Operator) usesFileAs(was *Operator) bool {
	c, w := op.file(), was.file()
	return w != nil && w.Type == c.Type && w.Written == c.Written && w.Append == c.Append &&
		w.Table == c.Table && w.Option("query") == c.Option("query") && slices.Equal(w.Upsert, c.Upsert) &&
		(was.Sink == nil) == (op.Sink == nil) && reflect.DeepEqual(was.Place, op.Place)
}
