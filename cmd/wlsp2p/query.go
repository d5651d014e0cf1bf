package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wlsp2p/wlsp2p/internal/api"
	"github.com/wlsp2p/wlsp2p/internal/node"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

const maxQueryFile = 1 << 20 // well over the compiler's limit, which names itself

type queryFlags struct {
	streams         streamFlags
	file, functions string
	onError         string
	explain         bool
}

func (o *options) query() *cobra.Command {
	var q queryFlags
	cmd := &cobra.Command{
		Use:   "query [TEXT]",
		Short: "Run a query over files or live streams, and print JSON lines",
		Long: "Run a query, and print its results as JSON lines. Files need no daemon. A stream called\n" +
			"topology.operator is read live from the mesh, until its topology ends or you interrupt.",
		Example: `  wlsp2p query "STREAM origin, delay FROM f WHEN delay > 300" --from f=flights.csv
  wlsp2p query "STREAM origin, COUNT(*) AS n FROM f GROUP BY origin WINDOW TUMBLING 1d" --from f=flights.csv --time f=date
  wlsp2p query "STREAM f.delay, a.city FROM f JOIN a ON f.origin = a.iata" --from f=flights.csv --table a=airports.csv
  wlsp2p query "STREAM * FROM late-flights.late WHEN origin = 'DFW'"`,
		Args: takes,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := q.topology(args)
			if err != nil {
				return invalid{err}
			}
			deployment, err := node.Bundle(t)
			if err != nil {
				return invalid{q.place(err)}
			}
			warnOfArrivalTime(t)
			if q.explain {
				return o.printParts(t)
			}
			if firstChannel(t) != nil {
				return o.queryMesh(cmd, t, deployment)
			}
			return o.queryFiles(cmd.Context(), t, deployment)
		},
	}
	cmd.Flags().SortFlags = false
	q.streams.register(cmd)
	cmd.Flags().StringVarP(&q.file, "file", "f", "", "read the query from a `FILE`; - is standard input")
	cmd.Flags().StringVar(&q.functions, "functions", "", "a JavaScript or TypeScript `FILE` whose exports the query may call")
	cmd.Flags().StringVar(&q.onError, "on-error", "fail", "what a bad line or record does: `fail` or skip")
	cmd.Flags().BoolVar(&q.explain, "explain", false, "print the steps that the query compiles to, and run nothing")
	return cmd
}

func (o *options) queryFiles(ctx context.Context, t *topology.Topology, deployment api.Deployment) error {
	err := o.runEmbedded(ctx, t, deployment, embedding{quiet: true, conclude: func(s api.Status) { warnOfLate(t, s) }})
	if err != nil && sourceKey.MatchString(err.Error()) {
		err = fmt.Errorf("%w\nHere, write a source's keys as --source 'NAME={key: value}', and on_error as --on-error skip", err)
	}
	return err
}

// sourceKey matches the remedies that are worded for a topology file.
var sourceKey = regexp.MustCompile("`(on_error|header|columns|types|decimal|delimiter|encoding|format|follow)[:`]")

func (o *options) queryMesh(cmd *cobra.Command, t *topology.Topology, deployment api.Deployment) error {
	for _, op := range t.Operators {
		if op.Source != nil && op.Source.Type == topology.TypeStdin {
			return invalid{fmt.Errorf("a query of %s runs on the daemon, which cannot read this standard input; save %s to a file", firstChannel(t).Name, op.Name)}
		}
	}
	return o.following(func(ctx context.Context, d api.Daemon, _ []string) error {
		signal.Ignore(syscall.SIGPIPE)
		err := d.Query(ctx, deployment, func(r api.Results) error {
			if r.Warning != "" {
				note("%s", r.Warning)
			}
			var lines []byte
			for _, record := range r.Records {
				lines = append(append(lines, record...), '\n')
			}
			_, err := os.Stdout.Write(lines)
			return err
		})
		if errors.Is(err, syscall.EPIPE) {
			return nil
		}
		return err
	})(cmd, nil)
}

// topology returns the query between its files and standard output.
func (q *queryFlags) topology(args []string) (*topology.Topology, error) {
	if q.onError != "fail" && q.onError != "skip" {
		return nil, fmt.Errorf("--on-error %s: expected fail or skip", q.onError)
	}
	text, err := q.text(args)
	if err != nil {
		return nil, err
	}
	sources, err := q.streams.sources()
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
	// One partition gives the output one order.
	op := &topology.Operator{Name: unusedName("result"), Query: text, Partitions: 1, Browser: topology.BrowserNever}
	if q.functions != "" {
		if op.Functions, err = filepath.Abs(q.functions); err != nil {
			return nil, err
		}
	}
	t.Operators = append(t.Operators, op)
	for _, op := range t.Operators {
		op.SkipErrors = q.onError == "skip"
	}
	t.Operators = append(t.Operators, &topology.Operator{
		Name: unusedName("output"), From: []topology.Input{{Operator: op.Name}}, Browser: topology.BrowserNever,
		Sink: &topology.Connector{Type: topology.TypeStdout, Format: topology.FormatJSONL},
	})
	return t, nil
}

// checkFile says in the words of the command line what a run would say in those
// of a topology file.
func (q *queryFlags) checkFile(op *topology.Operator) error {
	if op.Source.Type == topology.TypeStdin {
		if q.file == "-" {
			return errors.New("standard input cannot hold both the query and records; give the query as an argument")
		}
		return nil
	}
	given := map[bool]string{false: "--from ", true: "--table "}[op.Table] + op.Name + "=" + op.Source.Written
	switch info, err := os.Stat(op.Source.Path); {
	case err != nil && !op.Source.Follow && !op.Source.HasWildcards():
		return fmt.Errorf("%s: %w", given, errors.Unwrap(err))
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s: this is not a plain file; name one, or pipe the records in and write %s=-", given, op.Name)
	case op.Source.Format == "":
		return fmt.Errorf("%s: the name does not show a format; add --format %s=FORMAT, with jsonl, json, csv or lines", given, op.Name)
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

// warnOfArrivalTime tells of each file whose records reach a window with no time
// of their own. All of them would fall in the few seconds of the run.
func warnOfArrivalTime(t *topology.Topology) {
	timed := map[string]bool{}
	for _, op := range slices.Backward(t.Operators) {
		for _, in := range op.From {
			if op.Step == nil || !slices.Contains(op.Step.Tables(), in.Operator) {
				timed[in.Operator] = timed[in.Operator] || timed[op.Name] || op.Step != nil && op.Step.Timed()
			}
		}
		if timed[op.Name] && op.Source != nil && op.Source.Type == topology.TypeFile && op.Time == nil && !op.Table {
			note("warning: the time of a record of %s is when it is read; to take it from a field, add --time %[1]s=FIELD", op.Name)
		}
	}
}

// warnOfLate tells of the records that a window or a join left out.
func warnOfLate(t *topology.Topology, s api.Status) {
	var late uint64
	for _, op := range t.Operators {
		if op.Step != nil {
			late += s.Operators[op.Name].Late
		}
	}
	if late > 0 {
		note("warning: %s came too late to count; sort the input by time, or allow for its disorder with --lateness NAME=1h", records(late))
	}
}

// A part is an operator of a compiled query, as --explain shows it.
type part struct {
	Name string   `json:"name"`
	From []string `json:"from"`
	Does string   `json:"does"`
}

func (o *options) printParts(t *topology.Topology) error {
	var parts []part
	rows := [][]string{{"OPERATOR", "FROM", "DOES"}}
	for _, op := range t.Operators {
		if op.Sink != nil {
			continue
		}
		p := part{Name: op.Name, From: []string{}, Does: purpose(op)}
		for _, in := range op.From {
			p.From = append(p.From, in.String())
		}
		parts, rows = append(parts, p), append(rows, []string{p.Name, strings.Join(p.From, ", "), p.Does})
	}
	return o.print(parts, func() { table(rows) })
}

func purpose(op *topology.Operator) string {
	switch {
	case op.Step != nil:
		return op.Step.String()
	case op.Script != nil:
		return "calls user-defined functions"
	case op.Channel() != nil:
		return "subscribes to " + op.Channel().Need.String()
	case op.Source.Type == topology.TypeStdin:
		return "reads standard input"
	}
	return "reads " + op.Source.Written
}
