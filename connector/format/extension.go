package format

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// What a file's name says of its format.

var formatOfExtension = map[string]string{
	".jsonl": topology.FormatJSONL, ".ndjson": topology.FormatJSONL,
	".json": topology.FormatJSON,
	".csv":  topology.FormatCSV, ".tsv": topology.FormatCSV,
	".txt": topology.FormatLines, ".log": topology.FormatLines,
	".parquet": topology.FormatParquet,
}

// afterExtension matches what compression and rotation add to a name, and a
// wildcard that stands for either.
var afterExtension = regexp.MustCompile(`(\.gz|[.-][0-9]+|[.-]?\*)+$`)

func extension(c *topology.Connector) string {
	return filepath.Ext(afterExtension.ReplaceAllString(strings.ToLower(cmp.Or(c.Path, c.Written)), ""))
}

// Gzipped reports whether c's name is that of a gzip file.
func Gzipped(c *topology.Connector) bool {
	return strings.EqualFold(filepath.Ext(cmp.Or(c.Path, c.Written)), ".gz")
}

// Complete fills in the format and the delimiter that c's name implies. What has no name holds JSON lines.
func Complete(c *topology.Connector) {
	c.Format = cmp.Or(c.Format, formatOfExtension[extension(c)])
	if c.Format == "" && (c.Written == "" || c.Discards()) {
		c.Format = topology.FormatJSONL
	}
	if c.Format == topology.FormatCSV && extension(c) == ".tsv" {
		c.Delimiter = cmp.Or(c.Delimiter, "\t")
	}
}

// Inherit gives c the rate of old, the source that it replaces, and old's way of reading too,
// unless c's name shows another format.
func Inherit(c, old *topology.Connector) {
	c.Rate = old.Rate
	shown := formatOfExtension[extension(c)]
	if shown != "" && shown != old.Format || shown == "" && old.Format == topology.FormatParquet {
		return
	}
	c.Format, c.Encoding, c.Multiline = old.Format, old.Encoding, old.Multiline
	c.Header, c.Columns, c.Decimal, c.Types = old.Header, old.Columns, old.Decimal, old.Types
	if shown == "" || extension(c) == extension(old) { // and not a .csv for a .tsv
		c.Delimiter = old.Delimiter
	}
}
