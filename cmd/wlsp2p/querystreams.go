package main

// The flags of query that describe its files. Each is a key of a topology's
// `source:`, and is read by the same code.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A streamSetting is a flag whose values are NAME=VALUE.
type streamSetting struct {
	flag, usage string
	key         string // of `source:`; time.x is inside `time:`
	values      []string
}

const followUsage = "go on reading the files of --from as they grow, appear and are rotated"

type streamFlags struct {
	follow              bool
	from, table, source []string
	settings            []*streamSetting
}

func (s *streamFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&s.from, "from", nil, "read a stream from a file or a pattern, as `NAME=FILE`; - is standard input (repeats, as do all that take a NAME)")
	flags.StringArrayVar(&s.table, "table", nil, "read a table, which joins load whole before they start, as `NAME=FILE`")
	flags.BoolVar(&s.follow, "follow", false, followUsage)
	s.settings = []*streamSetting{
		{flag: "format", key: "format", usage: "a file's format if its name does not show it, as `NAME=FORMAT`: jsonl, json, csv, lines or parquet"},
		{flag: "time", key: "time.field", usage: "take event time from a field, as `NAME=FIELD` (default: when a record is read)"},
		{flag: "time-format", key: "time.format", usage: "how that field is written, as `NAME=FORMAT`"},
		{flag: "lateness", key: "time.lateness", usage: "how far out of order records may be, as `NAME=10m`"},
		{flag: "idle", key: "time.idle", usage: "the silence after which windows stop waiting for a stream, as `NAME=30s`"},
		{flag: "primary-key", key: "primary_key", usage: "have joins keep the latest row for each key, as `NAME=FIELD,FIELD`"},
		{flag: "ttl", key: "ttl", usage: "how long joins keep a row, and other queries an idle key, as `NAME=1h`"},
	}
	for _, setting := range s.settings {
		flags.StringArrayVar(&setting.values, setting.flag, nil, setting.usage)
	}
	flags.StringArrayVar(&s.source, "source", nil, "any other keys of a topology's source, as `NAME=YAML`, such as 'f={header: 3, encoding: latin1}'")
}

// sources returns an operator for each file.
func (s *streamFlags) sources(connectors topology.Registry) ([]*topology.Operator, error) {
	files := map[string]string{}
	streams, errStreams := addFiles(files, "from", s.from)
	tables, errTables := addFiles(files, "table", s.table)
	settings, err := s.settingsByName(files)
	if err := cmp.Or(errStreams, errTables, err); err != nil {
		return nil, err
	}
	var sources []*topology.Operator
	for _, name := range slices.Concat(streams, tables) {
		op, errSource := topology.NewSource(connectors, name, files[name], settings[name]...)
		if errSource != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, errSource))
			continue
		}
		op.Table = op.Table || slices.Contains(tables, name)
		if s.follow {
			op.Follow()
		}
		sources = append(sources, op)
	}
	return sources, err
}

func addFiles(files map[string]string, flag string, values []string) (names []string, err error) {
	for _, value := range values {
		name, file, _ := strings.Cut(value, "=")
		switch {
		case name == "" || file == "":
			return nil, fmt.Errorf("--%s %s: expected a name for the query to use, = and a file, such as flights=flights.csv", flag, value)
		case strings.Contains(name, "."):
			return nil, fmt.Errorf("--%s %s: a name with a dot is a live stream; give the file a name without one", flag, value)
		case files[name] != "":
			return nil, fmt.Errorf("--%s %s: %s already names %s; give each file a name of its own", flag, value, name, files[name])
		}
		files[name], names = file, append(names, name)
	}
	return names, nil
}

// settingsByName returns the mappings that topology.NewSource takes.
func (s *streamFlags) settingsByName(files map[string]string) (map[string][]string, error) {
	keys := map[string]map[string]any{}
	times := map[string]map[string]string{}
	for name := range files {
		keys[name], times[name] = map[string]any{}, map[string]string{}
	}
	for _, setting := range s.settings {
		values, err := namedValues(files, setting.flag, setting.values)
		if err != nil {
			return nil, err
		}
		for name, value := range values {
			switch key, ofTime := strings.CutPrefix(setting.key, "time."); {
			case ofTime && key != "field" && times[name]["field"] == "":
				return nil, fmt.Errorf("--%s is about event time, and %s has none; add --time %[2]s=FIELD", setting.flag, name)
			case ofTime:
				times[name][key], keys[name]["time"] = value, times[name]
			case key == "primary_key":
				keys[name][key] = strings.Split(value, ",")
			default:
				keys[name][key] = value
			}
		}
	}
	others, err := namedValues(files, "source", s.source)
	settings := map[string][]string{}
	for name := range files {
		if others[name] != "" {
			settings[name] = []string{others[name]}
		}
		mapping, _ := json.Marshal(keys[name]) // of strings, which cannot fail
		settings[name] = append(settings[name], string(mapping))
	}
	return settings, err
}

// namedValues reads the NAME=VALUE values of a flag. With one file, its name may
// be left out.
func namedValues(files map[string]string, flag string, values []string) (map[string]string, error) {
	names, named := slices.Sorted(maps.Keys(files)), map[string]string{}
	for _, value := range values {
		name, text, ok := strings.Cut(value, "=")
		if !ok && len(names) == 1 {
			name, text = names[0], value
		}
		switch {
		case text == "":
			return nil, fmt.Errorf("--%s %s: expected the name of a stream, = and a value", flag, value)
		case files[name] == "":
			return nil, fmt.Errorf("--%s %s: no --from or --table is called %q", flag, value, name)
		case named[name] != "":
			return nil, fmt.Errorf("--%s is given twice for %s; keep one", flag, name)
		}
		named[name] = text
	}
	return named, nil
}
