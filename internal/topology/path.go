package topology

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const wildcards = "*?[{"

// HasWildcards reports whether a source's path is a pattern, unless a file has
// that very name. The folder of the topology file is never part of one.
func (c *Connector) HasWildcards() bool { return strings.ContainsAny(c.Written, wildcards) }

// PatternDepth counts the names in c's path from the first that has a wildcard
// on. It is 1 if none has.
func (c *Connector) PatternDepth() int {
	names := strings.Split(path.Clean(filepath.ToSlash(c.Written)), "/")
	if first := slices.IndexFunc(names, func(name string) bool { return strings.ContainsAny(name, wildcards) }); first >= 0 {
		return len(names) - first
	}
	return 1
}

// matches reports whether c's pattern would find a file at target.
func (c *Connector) matches(target string) bool {
	folder := c.Path
	for range c.PatternDepth() {
		folder = filepath.Dir(folder)
	}
	pattern, _ := filepath.Rel(folder, c.Path) // the one is in the other
	name, err := filepath.Rel(identify(folder).path, identify(target).path)
	matched, _ := doublestar.PathMatch(pattern, name) // a bad pattern is a plain name
	return err == nil && filepath.IsLocal(name) && matched
}
