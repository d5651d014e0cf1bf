package file

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file/archive"
	"github.com/wlsp2p/wlsp2p/connector/file/bucket"
	"github.com/wlsp2p/wlsp2p/connector/format"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// The options in which a sink's `roll:` and `keep:` are stored.
const (
	optionSize  = "roll.size"
	optionEvery = "roll.every"
	optionKeep  = "keep"
)

var (
	keyPath = connector.Key{
		Name: "path", Required: true, Field: func(c *connector.Settings) any { return &c.Written },
		Doc: "A file, which may be gzipped, a [pattern](files.md#patterns), or either in a [bucket](archives.md#s3)",
		Parse: func(v topology.Value, c *connector.Settings) {
			if c.Written = v.Text(); !bucket.Named(c.Written) && c.Written != "" {
				c.Path = v.Path()
			}
		},
	}
	keyFollow = connector.Key{
		Name: "follow", Type: connector.Boolean, Field: func(c *connector.Settings) any { return &c.Follow },
		Doc: "`true` [waits for more](files.md#following) at the end, through rotation",
	}
	keyStart = connector.Key{
		Name: "start", Implied: "`beginning`", Schema: `{"pattern": "^(beginning$|end$|[0-9]{4}[-/])"}`,
		Doc: "[Where to start](files.md#where-a-source-starts): `beginning`, `end`, or a time such as `2026-03-01 08:00`",
		Parse: func(v topology.Value, c *connector.Settings) {
			if c.Start = v.Text(); c.Start == startBeginning {
				c.Start = ""
			} else if _, err := startOf(c, time.UTC); err != nil {
				v.Mismatch("beginning, end, or a time such as 2026-03-01 08:00")
			}
		},
	}
	keyAppend = connector.Key{
		Name: "append", Type: connector.Boolean, Field: func(c *connector.Settings) any { return &c.Append },
		Doc: "`true` adds to the file, which is otherwise [replaced or renamed aside](files.md#a-sinks-file-that-is-already-there)",
	}
	keyRoll = connector.Key{
		Name: "roll", Type: topology.Custom, Implied: "Never for text on a disk; else `{size: 128MB, every: 10m}`",
		Doc: "`{size, every}`: [begins a new file](archives.md#rolling) at a size, or a time after its first record",
		Schema: `{"type": "object", "minProperties": 1, "additionalProperties": false, "properties": {
			"size": {"type": "string", "pattern": "^[0-9]+(\\.[0-9]+)? ?[kKMGT]i?B$"}, "every": {"$ref": "#/$defs/duration"}}}`,
		Parse: func(v topology.Value, c *connector.Settings) {
			v.Mapping(map[string]func(topology.Value){
				"size":  func(v topology.Value) { setOption(c, optionSize, strconv.FormatInt(v.Size(), 10)) },
				"every": func(v topology.Value) { setOption(c, optionEvery, v.Duration().String()) },
			})
			if v.IsMapping() && !statesRoll(c) {
				v.Mismatch("like {size: 100MB, every: 1h}")
			}
		},
	}
	keyKeep = connector.Key{
		Name: optionKeep, Type: connector.Duration, Implied: "For ever",
		Doc: "[Deletes](archives.md#expiry) each of the sink's own files this long after its last record, such as `30d`",
	}
)

func setOption(c *connector.Settings, name, text string) {
	if c.Options == nil {
		c.Options = map[string]string{}
	}
	c.Options[name] = text
}

func statesRoll(c *connector.Settings) bool { return c.Option(optionSize)+c.Option(optionEvery) != "" }

func sourceKeys() []connector.Key {
	return slices.Concat([]connector.Key{keyPath, keyFollow, keyStart}, format.WithParquet(format.SourceKeys()), bucket.Keys())
}

func sinkKeys() []connector.Key {
	path := keyPath.Templated().Described("The file, which may be gzipped, have [times and fields](archives.md#paths), or be in a [bucket](archives.md#s3). `/dev/null` discards the records")
	return slices.Concat([]connector.Key{path, keyAppend, keyRoll, keyKeep}, format.WithParquet(format.SinkKeys()), []connector.Key{format.KeyParquetTypes}, bucket.Keys())
}

func pathMatches(pattern string) format.Rule {
	return format.Rule{"properties": format.Rule{"path": format.Rule{"pattern": pattern}}}
}

func bucketRule() format.Rule {
	var names []string
	for _, k := range bucket.Keys() {
		names = append(names, k.Name)
	}
	return format.OnlyIf(names, pathMatches("^s3://"))
}

func sinkSchema() string {
	parquet := format.Is(topology.FormatParquet)
	return format.SinkSchema(bucketRule(), format.OnlyIf([]string{"types"}, parquet),
		format.OnlyIf([]string{keyKeep.Name}, parquet, pathMatches("^s3://|%"), format.Rule{"required": []string{keyRoll.Name}}))
}

// setPath takes a path from the command line.
func setPath(c *connector.Settings, written string) (err error) {
	if c.Written = written; !bucket.Named(written) {
		c.Path, err = filepath.Abs(written)
	}
	return err
}

// inheritSource lets a trial read another object of the same server.
func inheritSource(c, old *connector.Settings) {
	if format.Inherit(c, old); bucket.Named(c.Written) {
		c.Remote = old.Remote
	}
}

func sourceAbilities(c *connector.Settings) connector.Abilities {
	return connector.Abilities{Hosted: bucket.Named(c.Written)}
}

func sinkAbilities(c *connector.Settings) connector.Abilities {
	a := format.SinkAbilities(c)
	a.Hosted = bucket.Named(c.Written)
	a.Rolls = !c.Discards() && (a.Hosted || c.Format == topology.FormatParquet || archive.Varies(c.Written) || statesRoll(c))
	a.Refuses = a.Refuses || a.Rolls
	return a
}

func checkPath(c *connector.Settings, complain connector.Complain) {
	if scheme, _, found := strings.Cut(c.Written, "://"); bucket.Named(c.Written) {
		bucket.Check(c, complain)
	} else if found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\.`) {
		complain("path", "a path cannot start with %s://; name a file, or write s3://bucket/key and the server's `endpoint:`", scheme)
	}
	if c.Format == topology.FormatParquet && format.Gzipped(c) {
		complain("path", "Parquet is compressed inside, and cannot be gzipped; remove the .gz")
	}
}

func checkSource(c *connector.Settings, complain connector.Complain) {
	format.CheckSource(c, complain)
	checkPath(c, complain)
	switch {
	case c.Follow && (bucket.Named(c.Written) || c.Format == topology.FormatParquet):
		complain("follow", "only text on a disk can be followed; remove `follow:`")
	case c.Start == startEnd && !c.Follow:
		complain("start", "from the end there is nothing to read unless more is waited for; add `follow: true`")
	case c.Start != "" && c.Follow && c.Format == topology.FormatJSON:
		complain("start", "a JSON array cannot be followed from its middle; remove `start:`, or write JSON lines")
	}
}

func checkSink(c *connector.Settings, complain connector.Complain) {
	format.CheckSink(c, complain)
	checkPath(c, complain)
	written := filepath.ToSlash(c.Written)
	if err := archive.CheckPath(written); err != nil && c.Abilities.Rolls && archive.Varies(written) {
		complain("path", "`path:` %v", err)
	}
	switch {
	case c.Append && format.Gzipped(c) && !c.Abilities.Rolls:
		complain("append", "a sink cannot append to a gzip file; remove `append:`, or the .gz")
	case c.Option(optionKeep) != "" && growsInPlace(c) && !statesRoll(c) && !archive.Dated(written):
		complain("keep", "`keep:` deletes whole files, and this sink never begins another; add `roll:`, or put a time such as %%Y-%%m-%%d in `path:`")
	}
}

func growsInPlace(c *connector.Settings) bool {
	return !bucket.Named(c.Written) && c.Format != topology.FormatParquet
}

// The bounds of a file that nobody can read until it is closed.
const (
	defaultSize  = 128e6
	defaultEvery = 10 * time.Minute
)

// policyOf returns how a sink rolls. Its path is the part below the folder.
func policyOf(env connector.Env, path string) archive.Policy {
	c := env.Spec
	p := archive.Policy{Path: path, Stamped: statesRoll(c), InPlace: growsInPlace(c)}
	p.Size, _ = strconv.ParseInt(c.Option(optionSize), 10, 64) // each is 0 if it is not given
	p.Every, _ = time.ParseDuration(c.Option(optionEvery))
	p.Keep, _ = time.ParseDuration(c.Option(optionKeep))
	p.Single = !p.InPlace && !p.Stamped && p.Keep == 0 && !archive.Varies(path) && !env.Host.Live && !c.SetAside && !c.Append
	if !p.InPlace && !p.Single {
		if p.Size = cmp.Or(p.Size, defaultSize); env.Host.Live {
			p.Every = cmp.Or(p.Every, defaultEvery)
		}
	}
	return p
}
