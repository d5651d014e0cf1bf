package file

import (
	"path/filepath"
	"slices"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

var (
	keyPath = connector.Key{
		Name: "path", Required: true, Field: func(c *connector.Settings) any { return &c.Path },
		Doc:   "The file, which may be gzipped; for a source, also a pattern. A sink at `/dev/null` discards its records",
		Parse: func(v topology.Value, c *connector.Settings) { c.Path, c.Written = v.Path(), v.Text() },
	}
	keyFollow = connector.Key{
		Name: "follow", Type: connector.Boolean, Field: func(c *connector.Settings) any { return &c.Follow },
		Doc: "`true` [waits for more](files.md#following) at the end, through rotation",
	}
	keyAppend = connector.Key{
		Name: "append", Type: connector.Boolean, Field: func(c *connector.Settings) any { return &c.Append },
		Doc: "`true` adds to the file, which is otherwise [replaced or renamed aside](files.md#a-sinks-file-that-is-already-there)",
	}
)

func sourceKeys() []connector.Key {
	return slices.Concat([]connector.Key{keyPath, keyFollow}, format.SourceKeys())
}

func sinkKeys() []connector.Key {
	return slices.Concat([]connector.Key{keyPath, keyAppend}, format.SinkKeys())
}

// setPath takes a path from the command line.
func setPath(c *connector.Settings, written string) (err error) {
	c.Written = written
	c.Path, err = filepath.Abs(written)
	return err
}

func checkSink(c *connector.Settings, complain connector.Complain) {
	format.CheckSink(c, complain)
	if c.Append && format.Gzipped(c) {
		complain("append", "a sink cannot append to a gzip file; remove `append:`, or the .gz")
	}
}
