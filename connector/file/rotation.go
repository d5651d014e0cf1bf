package file

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// rotationSuffix matches what rotation adds to a name: .1, -20261225 or .2026-12-25_13.
var rotationSuffix = regexp.MustCompile(`(\.\d{1,3}|[._-]\d{4}-?\d\d-?\d\d[\dT:._-]*)$`)

// origin returns the name that a file had before it was rotated or compressed.
func origin(name string) string {
	name = strings.TrimSuffix(name, ".gz")
	if strings.TrimRight(name, "0123456789") == name { // most names, and sorting asks often
		return name
	}
	return rotationSuffix.ReplaceAllString(name, "")
}

// akin reports whether rotation, by any convention, could have given name to
// what was called old: app.log may become app.log.bak or app-2026-12-25.log.gz.
func akin(old, name string) bool {
	old = origin(old)
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(old, path.Ext(old)))
	return ok && (rest == "" || strings.ContainsAny(rest[:1], "._-")) && !strings.Contains(rest, "/")
}

// byName is the order of names' bytes, but for a log and those rotated from it,
// which go from old to new: a.log.10.gz, a.log.2, a.log.
func byName(a, b string) int { return strings.Compare(sortKey(a), sortKey(b)) }

func sortKey(name string) string {
	log := origin(name)
	suffix := name[len(log):]
	n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(suffix, "."), ".gz"))
	switch {
	case path.Ext(log) != ".log": // data.csv.1 and data.csv.2 may be parts, which count up
		return name
	case suffix == "":
		return log + "\x01"
	case err == nil && 0 <= n && n <= 999:
		return fmt.Sprintf("%s\x00%03d%s", log, 999-n, suffix)
	}
	return log + "\x00" + suffix
}

// byAge orders files by the name that they were written under. Of those with one,
// the oldest comes first, and the one that still has the name last.
func byAge(a, b entry) int {
	from, to := origin(a.name), origin(b.name)
	if from != to {
		return strings.Compare(from, to)
	}
	return cmp.Or(falseFirst(a.name == from, b.name == to), cmp.Compare(a.modified, b.modified), byName(a.name, b.name))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
