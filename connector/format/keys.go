package format

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/wlsp2p/wlsp2p/internal/query/suggest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// The keys that say how records are written as text, which files and standard streams share.

const (
	maxHeaderLine = 1000
	delimiters    = ",;\t|: ~^"
)

var (
	formats     = []string{topology.FormatJSONL, topology.FormatJSON, topology.FormatCSV, topology.FormatLines}
	columnTypes = []string{topology.ColumnString, topology.ColumnNumber, topology.ColumnBoolean, topology.ColumnJSON}
)

// SourceKeys returns the keys of a source that reads text.
func SourceKeys() []topology.Key {
	return []topology.Key{keyFormat, keyDelimiter, keyHeaderLine, keyColumns, keyDecimal, keyTypes, keyEncoding}
}

// SinkKeys returns the keys of a sink that writes text.
func SinkKeys() []topology.Key {
	delimiter, columns := keyDelimiter, keyColumns.Described("The fields to write as CSV")
	delimiter.Implied, columns.Implied = "`,`; tab for `.tsv`", "Those of the first record"
	return []topology.Key{keyFormat, delimiter, keyHeader, columns, keyDecimal}
}

// WithParquet returns keys in which `format` may also be parquet, which takes a file.
func WithParquet(keys []topology.Key) []topology.Key {
	format := &keys[slices.IndexFunc(keys, func(k topology.Key) bool { return k.Name == keyFormat.Name })]
	format.Choices = append(slices.Clone(formats), topology.FormatParquet)
	format.Implied, format.Doc = "By the extension, in any case", "`jsonl`, `json`, `csv`, `lines` or `parquet`"
	return keys
}

// KeyParquetTypes is a key of a sink that may write Parquet.
var KeyParquetTypes = topology.Key{
	Name: "types", Type: topology.Custom, Implied: "From each file's records",
	Schema: `{"type": "object", "additionalProperties": {"enum": ["string", "number", "integer", "boolean", "timestamp", "json"]}}`,
	Doc:    "Fields and the [types of their Parquet columns](archives.md#parquet): `string`, `number`, `integer`, `boolean`, `timestamp` or `json`",
	Parse: func(v topology.Value, c *topology.Connector) {
		c.Types = map[string]string{}
		for field, kind := range v.Entries() {
			c.Types[field] = kind.OneOf("string", "number", "integer", "boolean", "timestamp", "json")
		}
	},
	Unused: func(c *topology.Connector) string {
		if c.Format == topology.FormatParquet || c.Format == "" {
			return ""
		}
		return fmt.Sprintf("is for Parquet, and the format is %s; remove it", c.Format)
	},
}

var (
	keyFormat = topology.Key{
		Name: "format", Choices: formats, Field: func(c *topology.Connector) any { return &c.Format },
		Implied: "`jsonl`", Doc: "`jsonl`, `json`, `csv` or `lines`",
	}
	keyEncoding = topology.Key{
		Name: "encoding", Field: func(c *topology.Connector) any { return &c.Encoding },
		Doc: "A WHATWG label, such as `windows-1252` or `shift_jis`",
	}
	keyDelimiter = topology.Key{
		Name: "delimiter", Schema: `{"enum": [",", ";", "\t", "tab", "\\t", "|", ":", " ", "~", "^"]}`, Unused: unlessCSV,
		Implied: "Whichever of `,` `;` tab `|` divides the header most; tab for `.tsv`",
		Doc:     "The character between CSV cells: `,` `;` `|` `:` `~` `^`, a space or a tab. Write a tab as `tab`",
		Parse: func(v topology.Value, c *topology.Connector) {
			if c.Delimiter = v.Text(); c.Delimiter == "tab" || c.Delimiter == `\t` {
				c.Delimiter = "\t"
			}
		},
	}
	keyHeader = topology.Key{
		Name: "header", Type: topology.Boolean, Unused: unlessCSV, Implied: "`true`", Doc: "Whether to write a CSV header",
		Parse: func(v topology.Value, c *topology.Connector) {
			if !v.Boolean() {
				c.Header = topology.NoHeader
			}
		},
	}
	keyHeaderLine = topology.Key{
		Name: "header", Type: topology.Custom, Schema: `{"type": ["integer", "boolean"], "minimum": 1, "maximum": 1000}`, Unused: unlessCSV,
		Implied: "The first line that is not blank", Doc: "The CSV header's line number, or `false` if there is none",
		Parse: func(v topology.Value, c *topology.Connector) {
			if v.IsBoolean() {
				keyHeader.Parse(v, c)
			} else {
				c.Header = v.Count(maxHeaderLine)
			}
		},
	}
	keyColumns = topology.Key{
		Name: "columns", Type: topology.Names, Unused: unlessCSV,
		Implied: "From the header", Doc: "Names for all the CSV columns; required with `header: false`",
		Parse: func(v topology.Value, c *topology.Connector) {
			if c.Columns = v.Texts(); len(c.Columns) == 0 {
				v.Mismatch("at least one name")
			}
		},
	}
	keyDecimal = topology.Key{
		Name: "decimal", Schema: `{"enum": [".", ","]}`, Field: func(c *topology.Connector) any { return &c.Decimal }, Unused: unlessCSV,
		Implied: "`\".\"`", Doc: "The decimal mark in CSV: `\".\"` or `\",\"`",
	}
	keyTypes = topology.Key{
		Name: "types", Type: topology.Custom, Unused: unlessCSV,
		Schema:  `{"type": "object", "additionalProperties": {"enum": ["string", "number", "boolean", "json"]}}`,
		Implied: "Inferred", Doc: "CSV columns and their types: `string`, `number`, `boolean` or `json`",
		Parse: func(v topology.Value, c *topology.Connector) {
			c.Types = map[string]string{}
			for column, kind := range v.Entries() {
				c.Types[column] = kind.Text()
			}
		},
	}
)

func unlessCSV(c *topology.Connector) string {
	if c.Format == topology.FormatCSV || c.Format == "" {
		return ""
	}
	return fmt.Sprintf("is for CSV, and the format is %s; remove it, or add `format: csv`", c.Format)
}

// CheckSource finds the mistakes in SourceKeys.
func CheckSource(c *topology.Connector, complain topology.Complain) {
	CheckSink(c, complain)
	if c.Format == topology.FormatCSV && c.Header == topology.NoHeader && c.Columns == nil {
		complain("header", "without a header the columns have no names; list them in `columns:`")
	}
	for _, column := range slices.Sorted(maps.Keys(c.Types)) {
		if kind := c.Types[column]; !slices.Contains(columnTypes, kind) {
			complain("types."+column, "unknown type %q; %s", kind, suggest.Remedy(kind, columnTypes))
		}
	}
	if c.Format == topology.FormatParquet && c.Encoding != "" {
		complain("encoding", "Parquet's text is always UTF-8; remove `encoding:`")
	}
	if _, err := htmlindex.Get(c.Encoding); c.Encoding != "" && err != nil {
		complain("encoding", "unknown encoding %q; use a name such as windows-1252, iso-8859-2, shift_jis or utf-16le", c.Encoding)
	}
}

// CheckSink finds the mistakes in SinkKeys.
func CheckSink(c *topology.Connector, complain topology.Complain) {
	if c.Format == "" && c.Written != "" {
		complain("path", "the name %q does not show a format; add `format:` with one of %s, parquet", c.Written, strings.Join(formats, ", "))
	}
	if len(c.Delimiter) > 1 || !strings.Contains(delimiters, c.Delimiter) {
		complain("delimiter", "%q cannot be a delimiter; use tab, a space, or one of , ; | : ~ ^ in quotes", c.Delimiter)
	}
	if c.Decimal != "" && c.Decimal != "." && c.Decimal != "," {
		complain("decimal", `%q is not a decimal mark; write "." or ","`, c.Decimal)
	}
	for i, column := range c.Columns {
		if slices.Index(c.Columns, column) < i {
			complain("columns", "the column %q is listed twice; rename one", column)
		}
	}
}

// SinkAbilities returns those of a sink that has SinkKeys.
func SinkAbilities(c *topology.Connector) topology.Abilities {
	return topology.Abilities{Refuses: c.Format == topology.FormatCSV}
}
