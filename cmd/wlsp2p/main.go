// Command wlsp2p runs stream processing topologies on a mesh of the devices
// that you already have.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

const (
	exitFailed  = 1
	exitInvalid = 2 // wrong usage, or an invalid description
)

var interrupts = []os.Signal{os.Interrupt, syscall.SIGTERM}

// invalid marks an error as the user's to mend before trying again.
type invalid struct{ error }

func (i invalid) Unwrap() error { return i.error }

// options are the flags of every command.
type options struct {
	dir  string
	json bool

	url       string // of the daemon; empty for the one in dir
	plainHTTP bool
}

func main() {
	unmapProgram()
	node.ServeWorker()
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop) // a second signal kills, unless the command listens for it

	root, started := newRoot(), false
	choose := root.PersistentPreRunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		err := choose(cmd, args)
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started { // the flags or arguments did not parse
		err = invalid{fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())}
	}
	if err != nil {
		exit(err)
	}
}

// exit reports an error, and ends the process with the status that suits it.
func exit(err error) {
	fmt.Fprintln(os.Stderr, "wlsp2p:", printable(err.Error()))
	_, bad := errors.AsType[invalid](err)
	if refusal, ok := errors.AsType[*api.Error](err); bad || ok && refusal.Status == http.StatusBadRequest {
		os.Exit(exitInvalid)
	}
	os.Exit(exitFailed)
}

func newRoot() *cobra.Command {
	o := &options{}
	root := &cobra.Command{
		Use:           "wlsp2p",
		Short:         "Stream processing on the devices you already have, with no central server",
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,

		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return o.chooseDaemon(cmd) },
	}
	root.PersistentFlags().StringVar(&o.dir, "dir", defaultDir(), "the daemon's `folder`, for its identity and data (or set WLSP2P_DIR)")
	root.PersistentFlags().BoolVar(&o.json, "json", false, "print JSON")
	o.remoteFlags(root)

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Try a topology:", o.init(), o.run(), o.test(), o.query(), o.check(), o.testnet(), o.sim())
	group("Make a mesh:", o.join(), o.invite(), o.token(), o.peers(), o.doctor(), o.secret(), o.revoke(), o.leave())
	group("Run topologies on it:", o.deploy(), o.console(), o.status(), o.explain(), o.tail(), o.logs(), o.rejects(), o.events(),
		o.migrate(), o.scale(), o.stop(), o.start(), o.remove(), o.recover())
	group("Look after their versions and state:", o.history(), o.rollback(), o.state(), o.backup(), o.restore())
	root.AddCommand(o.version())
	o.addCompletion(root)
	return root
}

func defaultDir() string {
	if dir := os.Getenv("WLSP2P_DIR"); dir != "" {
		return dir
	}
	config, _ := os.UserConfigDir() // without a home, it is the working folder
	return filepath.Join(config, "wlsp2p")
}

// withDaemon makes a command that talks to a daemon.
func (o *options) withDaemon(run func(ctx context.Context, d api.Daemon, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := o.client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), client, args)
	}
}

// following is withDaemon for a command whose usual end is an interrupt.
func (o *options) following(run func(ctx context.Context, d api.Daemon, args []string) error) func(*cobra.Command, []string) error {
	return o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
		if err := run(ctx, d, args); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// takes checks that a command has the arguments that its usage line names. Those
// in brackets are optional, and NAME/OP must have both its parts.
func takes(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("%q is one argument too many for `wlsp2p %s`", args[len(names)], cmd.Use)
	}
	for i, name := range names {
		if i >= len(args) && !strings.HasPrefix(name, "[") {
			return fmt.Errorf("%s is missing from `wlsp2p %s`", name, cmd.Use)
		}
		if name == "NAME/OP" {
			if topology, op := splitOperator(args[i]); topology == "" || op == "" {
				return fmt.Errorf("%q is not a topology and an operator, such as late-flights/late", args[i])
			}
		}
	}
	return nil
}

func splitOperator(arg string) (topology, operator string) {
	topology, operator, _ = strings.Cut(arg, "/")
	return topology, operator
}

// pairs reads the K=V values of a flag.
func pairs(flag string, values []string) (map[string]string, error) {
	m := map[string]string{}
	for _, value := range values {
		k, v, ok := strings.Cut(value, "=")
		if !ok || k == "" {
			return nil, invalid{fmt.Errorf("--%s %s: expected a name, = and a value", flag, value)}
		}
		m[k] = v
	}
	return m, nil
}
