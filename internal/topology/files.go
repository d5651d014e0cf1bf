package topology

import (
	"os"
	"path/filepath"
)

// checkFiles checks that scripts exist, and that no sink would overwrite a
// file that the topology needs. A source's file may be on another peer, so it
// need not exist.
func (t *Topology) checkFiles() error {
	r := &report{file: t.File}
	type use struct {
		identity
		by string
	}
	var uses []use
	var patterns []*Operator
	if t.File != "" {
		uses = append(uses, use{identify(t.File), "this topology's own file"})
	}
	for _, op := range t.Operators {
		switch {
		case op.Source.UsesFiles() && op.Source.Local():
			uses = append(uses, use{identify(op.Source.Path), "the file that " + quote(op.Name) + " reads"})
			if op.Source.HasWildcards() && uses[len(uses)-1].info == nil {
				patterns = append(patterns, op)
			}
		case op.Functions != "":
			checkScriptFile(r, op, "functions", op.Functions, "")
			uses = append(uses, use{identify(op.Functions), "the functions of " + quote(op.Name)})
		case op.Script != nil && op.Script.Path != "" && op.Script.Code == "":
			checkScriptFile(r, op, "script", op.Script.Path, ", and inline text goes in `code:`")
			uses = append(uses, use{identify(op.Script.Path), "the script of " + quote(op.Name)})
		}
	}
	for _, op := range t.Operators {
		if !op.Sink.UsesFiles() || !op.Sink.Local() || op.Sink.Discards() {
			continue
		}
		target := identify(op.Sink.Path)
		for _, u := range uses {
			if u.is(target) {
				r.at(op, "sink.path", "%s is %s, and the sink would overwrite it; write to another file", quote(op.Sink.Written), u.by)
				break
			}
		}
		for _, source := range patterns {
			if source.Source.matches(op.Sink.Path) {
				r.at(op, "sink.path", "%s matches %s, so %s would read what this sink writes; write to another folder, or narrow the pattern",
					quote(op.Sink.Written), quote(source.Source.Written), quote(source.Name))
			}
		}
		uses = append(uses, use{target, "the file that " + quote(op.Name) + " writes"})
	}
	return r.err()
}

// Names reports whether c's path leads to target, or is a source's pattern that matches it.
func (c *Connector) Names(target string) bool {
	return identify(c.Path).is(identify(target)) || c.HasWildcards() && c.matches(target)
}

func checkScriptFile(r *report, op *Operator, key, path, hint string) {
	switch info, err := os.Stat(path); {
	case err != nil:
		r.at(op, key, "cannot read the script %s: %v; paths are relative to this file%s", path, cause(err), hint)
	case !info.Mode().IsRegular():
		r.at(op, key, "the script %s is not a file; name a .js or .ts file", path)
	}
}

// An identity tells whether two paths lead to one file, now or once it is made.
type identity struct {
	path string      // with links followed
	info os.FileInfo // nil if there is no file yet
}

func identify(path string) identity {
	budget := 40
	info, _ := os.Stat(path)
	return identity{followLinks(path, &budget), info}
}

func (a identity) is(b identity) bool { return a.path == b.path || os.SameFile(a.info, b.info) }

// followLinks is filepath.EvalSymlinks for a path whose end may not exist. It
// follows no more dangling links than *budget, since they may form a loop.
func followLinks(path string, budget *int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = followLinks(parent, budget)
	target, err := os.Readlink(path)
	if err != nil || *budget == 0 {
		return filepath.Join(parent, filepath.Base(path))
	}
	*budget--
	if !filepath.IsAbs(target) {
		target = filepath.Join(parent, target)
	}
	return followLinks(target, budget)
}
