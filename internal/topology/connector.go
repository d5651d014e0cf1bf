package topology

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
)

const (
	maxHeaderLine = 1000
	delimiters    = ",;\t|: ~^"
)

var (
	formats     = []string{FormatJSONL, FormatJSON, FormatCSV, FormatLines}
	columnTypes = []string{ColumnString, ColumnNumber, ColumnBoolean, ColumnJSON}

	formatOfExtension = map[string]string{
		".jsonl": FormatJSONL, ".ndjson": FormatJSONL,
		".json": FormatJSON,
		".csv":  FormatCSV, ".tsv": FormatCSV,
		".txt": FormatLines, ".log": FormatLines,
	}
)

// The connectors that the command line makes without a registry.
const (
	typeFile   = "file"
	typeStdin  = "stdin"
	typeStdout = "stdout"
)

// File returns a source or sink of JSON lines at an absolute path, which the user spelt as written.
func File(path, written string) *Connector {
	return &Connector{Type: typeFile, Path: path, Written: written, Format: FormatJSONL, Abilities: Abilities{Medium: Files}}
}

// Stdout returns a sink that prints JSON lines.
func Stdout() *Connector {
	return &Connector{Type: typeStdout, Format: FormatJSONL, Abilities: Abilities{Medium: Stream}}
}

// parseLocal parses a file, a standard stream or a sensor.
func (c *Connector) parseLocal(v value, op *Operator, role, file string) {
	if v.isText() {
		v.mismatch("a mapping, such as {type: file, path: data.csv}")
		return
	}
	v.mapping(localKeys(role, op, c, file))
	c.Format = cmp.Or(c.Format, c.impliedFormat())
	c.implyDelimiter()
}

func (c *Connector) implyDelimiter() {
	if c.Format == FormatCSV && c.extension() == ".tsv" {
		c.Delimiter = cmp.Or(c.Delimiter, "\t")
	}
}

func (c *Connector) impliedFormat() string {
	if !c.UsesFiles() || c.Discards() {
		return FormatJSONL
	}
	return formatOfExtension[c.extension()]
}

// Discards reports whether c names the null device, of Unix or of this system.
func (c *Connector) Discards() bool { return c.Written == "/dev/null" || c.Written == os.DevNull }

// mayRefuse reports whether a sink can refuse a record: a server can, and so can the columns of CSV.
func (c *Connector) mayRefuse() bool { return c.Networked() || c.Format == FormatCSV }

// localKeys takes the keys of a file for every local type, so that check can explain one that does not apply.
func localKeys(role string, op *Operator, c *Connector, file string) setters {
	keys := settersOf(LocalKeys(Files, role), c, file)
	keys["type"] = func(v value) { c.Type = v.oneOf(typesOf(v.report.forms, role)...) }
	if role == RoleSink {
		keys["buffer"] = op.parseBuffer
		return keys
	}
	keys["kind"] = func(v value) { c.Kind = v.oneOf(sensorKinds...) }
	maps.Copy(keys, streamKeys(op))
	maps.Copy(keys, settersOf([]Key{KeyRate}, c, file))
	return keys
}

// check checks the connector that is the role, "source" or "sink", of op.
func (c *Connector) check(r *report, op *Operator, role, stream string) {
	switch {
	case c.Networked():
		c.checkNetworked(r, op, role)
		return
	case !c.UsesFiles() && !c.UsesStream():
		r.at(op, role, "the %s has no known `type:`; write `type: file` or `type: %s`", role, stream)
		return
	case c.UsesFiles() && c.Path == "":
		r.at(op, role, "the file %s has no `path:`; add one", role)
		return
	case c.UsesStream():
		for _, key := range []string{"path", "append", "follow"} {
			if op.has(role + "." + key) {
				r.at(op, role+"."+key, "`%s:` means nothing to %s; remove it, or write `type: file`", key, stream)
			}
		}
	}

	if c.Kind != "" {
		r.at(op, role+".kind", "`kind:` is for a sensor; remove it, or write `type: sensor`")
	}

	switch {
	case c.Format == "":
		r.at(op, role+".path", "the name %s does not show a format; add `format:` with one of %s", quote(c.Written), strings.Join(formats, ", "))
	case !slices.Contains(formats, c.Format):
		r.at(op, role+".format", "unknown format %s; %s", quote(c.Format), suggest.Remedy(c.Format, formats))
	case c.Format == FormatCSV:
		c.checkCSV(r, op, role)
	default:
		for _, key := range []string{"types", "delimiter", "decimal", "header", "columns"} {
			if op.has(role + "." + key) {
				r.at(op, role+"."+key, "`%s:` is for CSV, and the format is %s; remove it, or add `format: csv`", key, c.Format)
			}
		}
	}

	if _, err := htmlindex.Get(c.Encoding); c.Encoding != "" && err != nil {
		r.at(op, role+".encoding", "unknown encoding %s; use a name such as windows-1252, iso-8859-2, shift_jis or utf-16le", quote(c.Encoding))
	}
	if c.Rate < 0 {
		r.at(op, role+".rate", "the rate is negative; give records a second")
	}
}

func (c *Connector) checkCSV(r *report, op *Operator, role string) {
	if len(c.Delimiter) > 1 || !strings.Contains(delimiters, c.Delimiter) {
		r.at(op, role+".delimiter", "%s cannot be a delimiter; use tab, a space, or one of , ; | : ~ ^ in quotes", quote(c.Delimiter))
	}
	if c.Decimal != "" && c.Decimal != "." && c.Decimal != "," {
		r.at(op, role+".decimal", `%s is not a decimal mark; write "." or ","`, quote(c.Decimal))
	}
	if c.Header == NoHeader && c.Columns == nil && op.Source != nil {
		r.at(op, role+".header", "without a header the columns have no names; list them in `columns:`")
	}
	seen := map[string]bool{}
	for _, column := range c.Columns {
		if seen[column] {
			r.at(op, role+".columns", "the column %s is listed twice; rename one", quote(column))
		}
		seen[column] = true
	}
	for _, column := range slices.Sorted(maps.Keys(c.Types)) {
		if kind := c.Types[column]; !slices.Contains(columnTypes, kind) {
			r.at(op, role+".types."+column, "unknown type %s; %s", quote(kind), suggest.Remedy(kind, columnTypes))
		}
	}
}
