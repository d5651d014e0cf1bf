package main

// How the arguments of query become a topology.

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node"
)

const maxQueryFile = 1 << 20 // well over the compiler's limit, which names itself

type queryFlags struct {
	streams         streamFlags
	file, functions string
	onError, zone   string
	explain         bool
}

// topology returns the query between its files and standard output.
func (q *queryFlags) topology(args []string) (*topology.Topology, error) {
	if q.onError != "fail" && q.onError != "skip" {
		return nil, fmt.Errorf("--on-error %s: expected fail or skip", q.onError)
	}
	if _, err := timestamp.Zone(q.zone); err != nil {
		return nil, fmt.Errorf("--tz: %w", err)
	}
	text, err := q.text(args)
	if err != nil {
		return nil, err
	}
	connectors := node.Connectors()
	sources, err := q.streams.sources(connectors)
	if err != nil {
		return nil, err
	}
	if sources, err = thoseRead(sources, text); err != nil {
		return nil, err
	}
	for _, op := range sources {
		if err := q.checkFile(op); err != nil {
			return nil, err
		}
	}

	// Its own names must not hide a topology that the query reads.
	streams, _ := query.Streams(text)
	unusedName := func(name string) string {
		for slices.ContainsFunc(streams, func(s string) bool { return strings.HasPrefix(s+".", name+".") }) ||
			slices.ContainsFunc(sources, func(op *topology.Operator) bool { return op.Name == name }) {
			name += "_"
		}
		return name
	}
	t := topology.New(unusedName("query"), sources...)
	t.TZ, t.Connectors = q.zone, connectors
	// One partition gives the output one order.
	op := &topology.Operator{Name: unusedName("result"), Browser: topology.BrowserNever}
	op.Query, op.Partitions = text, 1
	if q.functions != "" {
		if op.Functions, err = filepath.Abs(q.functions); err != nil {
			return nil, err
		}
	}
	t.Operators = append(t.Operators, op)
	for _, op := range t.Operators {
		op.OnError = topology.OnError(q.onError)
	}
	stdout, err := topology.NewSink(connectors, "-")
	t.Operators = append(t.Operators, &topology.Operator{
		Name: unusedName("output"), From: []topology.Input{{Operator: op.Name}}, Browser: topology.BrowserNever,
		Sink: stdout,
	})
	return t, err
}

// checkFile says in the words of the command line what a run would say in those
// of a topology file.
func (q *queryFlags) checkFile(op *topology.Operator) error {
	if op.Source.UsesStream() {
		if q.file == "-" {
			return errors.New("standard input cannot hold both the query and records; give the query as an argument")
		}
		return nil
	}
	given := map[bool]string{false: "--from ", true: "--table "}[op.Table] + op.Name + "=" + op.Source.Written
	switch info, err := os.Stat(op.Source.Path); {
	case err != nil && op.Source.Local() && !op.Source.Follow && !op.Source.HasWildcards():
		return fmt.Errorf("%s: %w", given, errors.Unwrap(err))
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s: this is not a plain file; name one, or pipe the records in and write %s=-", given, op.Name)
	case op.Source.Format == "":
		return fmt.Errorf("%s: the name does not show a format; add --format %s=FORMAT, with jsonl, json, csv, lines or parquet", given, op.Name)
	}
	return nil
}

// text returns the query, from the argument or from a file.
func (q *queryFlags) text(args []string) (text string, err error) {
	switch {
	case len(args) == 0 && q.file == "":
		return "", errors.New("there is no query; give it as an argument, in quotes, or name its file with --file")
	case len(args) > 0 && q.file != "":
		return "", errors.New("there is a query both as an argument and in --file; keep one")
	case len(args) > 0 && args[0] != "-":
		text = args[0]
		if isFile(text) {
			return "", fmt.Errorf("%s is a file, not a query; write --file %[1]s", text)
		}
	case len(args) > 0 || q.file == "-":
		q.file = "-"
		text, err = readQuery(os.Stdin)
	default:
		var f *os.File
		if f, err = os.Open(q.file); err == nil {
			defer f.Close()
			text, err = readQuery(f)
		}
	}
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("the query is empty; write one like STREAM * FROM flights WHEN delay > 60")
	}
	return text, err
}

func readQuery(r io.Reader) (string, error) {
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxQueryFile), unicode.BOMOverride(transform.Nop)))
	return string(data), err
}

// thoseRead leaves out the files that a query does not name. If it has a
// mistake they all stay, for the compiler to suggest.
func thoseRead(sources []*topology.Operator, text string) ([]*topology.Operator, error) {
	names, _ := query.Streams(text)
	var read []*topology.Operator
	for _, name := range names {
		base, _, dotted := strings.Cut(name, ".")
		switch i := slices.IndexFunc(sources, func(op *topology.Operator) bool { return op.Name == base }); {
		case i >= 0 && !slices.Contains(read, sources[i]):
			read = append(read, sources[i])
		case i >= 0:
		case len(sources) == 0 && (!dotted || isFile(name)):
			return nil, fmt.Errorf("nothing says what %q is; name a file with --from NAME=FILE and write FROM NAME, or read a live stream as topology.operator", name)
		case !dotted:
			return sources, nil
		}
	}
	if len(names) == 0 {
		return sources, nil
	}
	return read, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// place names the query's file in a mistake that has a line and column.
func (q *queryFlags) place(err error) error {
	if mistake, ok := errors.AsType[*topology.Error](err); ok && mistake.Column > 0 && q.file != "-" {
		mistake.File = q.file
	}
	return err
}
