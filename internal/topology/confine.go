package topology

import (
	"path/filepath"
	"slices"
	"strings"
)

// Confine is for a topology that reaches its deployer from another machine. It keeps each file within one of the
// deployer's shared folders, and takes a relative path from the first. A file that is used as in old, which is the
// deployer's previous version or nil, stays where it is. It returns the connectors that it has confined anew.
func (t *Topology) Confine(folders []string, old *Topology) (confined []*Connector, _ error) {
	r := &report{}
	for _, op := range t.Operators {
		c := op.file()
		if c == nil {
			continue
		}
		if was := old.usingFileAs(op); was != nil {
			c.Path, c.Within = was.Path, was.Within
			continue
		}
		written := filepath.FromSlash(c.Written)
		if filepath.IsAbs(written) { // which the other machine's system may not have taken it for
			c.Path = filepath.Clean(written)
		}
		holder := slices.IndexFunc(folders, func(folder string) bool { return Under(folder, c.Path) })
		switch c.Within = folders[max(holder, 0)]; {
		case holder >= 0:
		case filepath.IsLocal(written):
			c.Path = filepath.Join(c.Within, written)
		case len(op.Place.Allow)+len(op.Place.Each) == 0: // or else it may be meant for another daemon, which decides for itself
			r.at(op, "", "%s is outside the folders that a deploy from another machine may use (%s); write a path inside one, "+
				"start the daemon with --files and that folder, or deploy on the daemon's own machine", quote(c.Written), strings.Join(folders, ", "))
		}
		confined = append(confined, c)
	}
	if r.failed() {
		return nil, r.err()
	}
	return confined, t.checkFiles()
}

// Under reports whether a path lies in a folder, by their spelling.
func Under(folder, path string) bool {
	name, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(name)
}

// usingFileAs returns a connector of t, which may be nil, that uses a file as op does, if there is one.
func (t *Topology) usingFileAs(op *Operator) *Connector {
	if t == nil {
		return nil
	}
	if i := slices.IndexFunc(t.Operators, op.usesFileAs); i >= 0 {
		return t.Operators[i].file()
	}
	return nil
}
