package archive

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

// In bytes. They leave room for a stamp within the 255 of a file's name and the 1,024 of an object's.
const (
	maxName = 220
	maxPath = 800
)

// directive matches the parts of a time that a path may have, and %%. Any other % is itself.
var directive = regexp.MustCompile(`%[YymdHMSjFGVb%]`)

// Varies reports whether a path, or a name in it, has a time or a field.
func Varies(path string) bool {
	return Dated(path) || strings.Contains(path, "%%") || template.Parse(path).With("") != path
}

// Dated reports whether a path has a time.
func Dated(path string) bool { return directive.MatchString(strings.ReplaceAll(path, "%%", "")) }

// Depth counts the names of a path from the first that varies on. It is 1 if none does.
func Depth(written string) int {
	names := strings.Split(written, "/")
	if first := slices.IndexFunc(names, Varies); first >= 0 {
		return len(names) - first
	}
	return 1
}

// A layout finds the path of each record.
type layout struct {
	template template.Template
	dated    bool
	zone     *time.Location

	// Records in a row are mostly of one second, and have few values among them.
	second int64
	texts  []string          // of the template, at that second
	paths  map[string]string // by the values of the fields
	values []byte
}

const maxRemembered = 4096

func newLayout(written string, zone *time.Location) *layout {
	return &layout{template: template.Parse(written), dated: Dated(written), zone: zone, paths: map[string]string{}}
}

func (l *layout) pathOf(r record.Record) (string, error) {
	if second := timestamp.Floor(r.Time, 1000); l.texts == nil || l.dated && second != l.second {
		l.setTime(second)
	}
	l.values = l.values[:0]
	for _, field := range l.template.Fields {
		value, _ := field.Value(r) // Fill says that it is missing
		l.values = append(append(l.values, value...), '\n')
	}
	if known, ok := l.paths[string(l.values)]; ok {
		return known, nil
	}
	filled, err := template.Template{Texts: l.texts, Fields: l.template.Fields}.Fill(r, template.Path)
	if err != nil {
		return "", err
	}
	if len(filled) > maxPath || slices.ContainsFunc(strings.Split(filled, "/"), func(name string) bool { return len(name) > maxName }) {
		return "", fmt.Errorf("it would be beyond the limit of %d bytes in a name, or %d in all", maxName, maxPath)
	}
	if len(l.paths) >= maxRemembered {
		clear(l.paths)
	}
	l.paths[string(l.values)] = filled
	return filled, nil
}

func (l *layout) setTime(second int64) {
	at, texts := time.UnixMilli(second).In(l.zone), make([]string, len(l.template.Texts))
	for i, text := range l.template.Texts {
		texts[i] = directive.ReplaceAllStringFunc(text, func(d string) string { return timestamp.Format(at, d) })
	}
	if l.second = second; !slices.Equal(texts, l.texts) {
		l.texts = texts
		clear(l.paths)
	}
}

var unknownDirective = regexp.MustCompile(`%[-_]?[A-Za-z]`)

// CheckPath returns the first mistake in a path that varies.
func CheckPath(written string) error {
	names := strings.Split(written, "/")
	if slices.ContainsFunc(names[len(names)-Depth(written):], func(name string) bool { return name == ".." || name == "." || name == "" }) {
		return errors.New("has an empty name, . or .. after a time or a field; remove it")
	}
	if unknown := unknownDirective.FindString(directive.ReplaceAllString(written, "")); unknown != "" {
		return fmt.Errorf("has %s, which is no part of a time; use %%Y %%m %%d %%H %%M %%S %%F %%y %%b %%j %%G or %%V, or %%%% for the sign", unknown)
	}
	return nil
}

// stamped returns a path with a file's id and the sink's before its extension. Such names
// sort in the order in which they were begun, and after the plain one.
func stamped(plain string, id int64, sink string) string {
	stem := plain
	if strings.EqualFold(path.Ext(stem), ".gz") {
		stem = stem[:len(stem)-len(".gz")]
	}
	stem = strings.TrimSuffix(stem, path.Ext(stem))
	stamp := strings.Replace(time.UnixMilli(id).UTC().Format("20060102T150405.000"), ".", "", 1)
	return fmt.Sprintf("%s_%s_%s%s", stem, stamp, sink[:4], plain[len(stem):])
}
