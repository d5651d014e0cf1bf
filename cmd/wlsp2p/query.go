package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/bundle"
)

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
			deployment, err := bundle.Build(t)
			if err != nil {
				return invalid{q.place(err)}
			}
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
	cmd.Flags().StringVar(&q.zone, "tz", "", "the time `ZONE` of days, weeks, time functions and times that name none, such as Europe/Zurich (default UTC)")
	cmd.Flags().StringVar(&q.onError, "on-error", "fail", "what a bad line or record does: `fail` or skip")
	cmd.Flags().BoolVar(&q.explain, "explain", false, "print the steps that the query compiles to, and run nothing")
	return cmd
}

func (o *options) queryFiles(ctx context.Context, t *topology.Topology, deployment api.Deployment) error {
	err := o.runEmbedded(ctx, t, deployment, embedding{quiet: true, conclude: warnOfLate})
	if err != nil && sourceKey.MatchString(err.Error()) {
		err = fmt.Errorf("%w\nHere, write a source's keys as --source 'NAME={key: value}', and on_error as --on-error skip", err)
	}
	return err
}

// sourceKey matches the remedies that are worded for a topology file.
var sourceKey = regexp.MustCompile("`(on_error|header|columns|types|decimal|delimiter|encoding|format|follow)[:`]")

func (o *options) queryMesh(cmd *cobra.Command, t *topology.Topology, deployment api.Deployment) error {
	for _, op := range t.Operators {
		if op.Source.UsesStream() {
			return invalid{fmt.Errorf("a query of %s runs on the daemon, which cannot read this standard input; save %s to a file", firstChannel(t).Name, op.Name)}
		}
		if op.Source.UsesFiles() && op.Source.Local() && o.url != "" {
			return invalid{fmt.Errorf("a query of %s runs on the daemon, which with --url cannot read this machine's %s; run it on the daemon's machine", firstChannel(t).Name, op.Source.Written)}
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

// firstChannel returns the first operator that reads another topology's stream, or nil.
func firstChannel(t *topology.Topology) *topology.Operator {
	for _, op := range t.Operators {
		if op.Channel() != nil {
			return op
		}
	}
	return nil
}
