package topology

import "slices"

// The keys of files and standard streams. They are declared here, and not by their connectors,
// because the command line makes such connectors itself, as for `--from` and `--print`.

// LocalKeys returns the keys of a connector whose medium is Files or Stream.
func LocalKeys(m Medium, role string) []Key {
	keys := []Key{keyFormat, keyDelimiter, keyHeaderLine, keyColumns, keyDecimal, keyTypes, keyEncoding}
	file := []Key{keyPath, keyFollow}
	if role == RoleSink {
		delimiter, columns := keyDelimiter, keyColumns.Described("The fields to write as CSV")
		delimiter.Implied, columns.Implied = "`,`; tab for `.tsv`", "Those of the first record"
		keys = []Key{keyFormat, delimiter, keyHeader, columns, keyDecimal}
		file = []Key{keyPath, keyAppend}
	}
	if m == Files {
		return slices.Concat(file, keys)
	}
	return keys
}

// KeyRate is a key of every source.
var KeyRate = Key{
	Name: "rate", Type: Custom, Doc: "Records a second; unlimited by default", Schema: `{"type": "number", "exclusiveMinimum": 0}`,
	store: func(v value, c *Connector, _ string) {
		c.Rate = v.number("a number of records a second, above 0", func(n float64) bool { return n > 0 })
	},
}

var (
	keyPath = Key{
		Name: "path", Required: true, Field: func(c *Connector) any { return &c.Path },
		Doc:   "The file, which may be gzipped; for a source, also a pattern. A sink at `/dev/null` discards its records",
		store: func(v value, c *Connector, file string) { c.Path, c.Written = resolve(v, file), v.Value },
	}
	keyFollow = Key{
		Name: "follow", Type: Boolean, Field: func(c *Connector) any { return &c.Follow },
		Doc: "`true` [waits for more](files.md#following) at the end, through rotation",
	}
	keyAppend = Key{
		Name: "append", Type: Boolean, Field: func(c *Connector) any { return &c.Append },
		Doc: "`true` adds to the file, which is otherwise [replaced or renamed aside](files.md#a-sinks-file-that-is-already-there)",
	}
	keyFormat = Key{
		Name: "format", Schema: `{"enum": ["jsonl", "json", "csv", "lines"]}`, Field: func(c *Connector) any { return &c.Format },
		Doc: "`jsonl`, `json`, `csv` or `lines`. It follows the extension, in any case; streams default to `jsonl`",
	}
	keyEncoding = Key{
		Name: "encoding", Field: func(c *Connector) any { return &c.Encoding },
		Doc: "A WHATWG label, such as `windows-1252` or `shift_jis`",
	}
	keyDelimiter = Key{
		Name: "delimiter", Schema: `{"enum": [",", ";", "\t", "tab", "\\t", "|", ":", " ", "~", "^"]}`,
		Implied: "Whichever of `,` `;` tab `|` divides the header most; tab for `.tsv`",
		Doc:     "The character between CSV cells: `,` `;` `|` `:` `~` `^`, a space or a tab. Write a tab as `tab`",
		store: func(v value, c *Connector, _ string) {
			if c.Delimiter = v.text(); c.Delimiter == "tab" || c.Delimiter == `\t` {
				c.Delimiter = "\t"
			}
		},
	}
	keyHeader = Key{
		Name: "header", Type: Boolean, Implied: "`true`", Doc: "Whether to write a CSV header",
		store: func(v value, c *Connector, _ string) {
			if !v.boolean() {
				c.Header = NoHeader
			}
		},
	}
	keyHeaderLine = Key{
		Name: "header", Type: Custom, Schema: `{"type": ["integer", "boolean"], "minimum": 1, "maximum": 1000}`,
		Implied: "The first line that is not blank", Doc: "The CSV header's line number, or `false` if there is none",
		store: func(v value, c *Connector, file string) {
			if v.ShortTag() == tagBool {
				keyHeader.store(v, c, file)
			} else {
				c.Header = v.count(maxHeaderLine)
			}
		},
	}
	keyColumns = Key{
		Name: "columns", Type: Names, Implied: "From the header", Doc: "Names for all the CSV columns; required with `header: false`",
		store: func(v value, c *Connector, _ string) {
			if c.Columns = v.texts(); len(c.Columns) == 0 {
				v.mismatch("at least one name")
			}
		},
	}
	keyDecimal = Key{
		Name: "decimal", Schema: `{"enum": [".", ","]}`, Field: func(c *Connector) any { return &c.Decimal },
		Implied: "`\".\"`", Doc: "The decimal mark in CSV: `\".\"` or `\",\"`",
	}
	keyTypes = Key{
		Name: "types", Type: Custom, Schema: `{"type": "object", "additionalProperties": {"enum": ["string", "number", "boolean", "json"]}}`,
		Implied: "Inferred", Doc: "CSV columns and their types: `string`, `number`, `boolean` or `json`",
		store: func(v value, c *Connector, _ string) {
			c.Types = map[string]string{}
			for column, kind := range v.entries() {
				c.Types[column.Value] = kind.text()
			}
		},
	}
)
