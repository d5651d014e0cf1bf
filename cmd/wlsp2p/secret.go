package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/p2p"
)

func (o *options) secret() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Set, list and remove the mesh's secrets",
		Long: "Set, list and remove the mesh's secrets. In a connector or a lookup, ${NAME} stands for the\n" +
			"variable NAME of the daemon that runs it, or else for the secret of that name.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(o.setSecret(), o.listSecrets(), o.removeSecret())
	return cmd
}

func (o *options) setSecret() *cobra.Command {
	var allow []string
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a secret to what standard input holds",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") { // and do not repeat it
				return fmt.Errorf("the value is read from standard input, so that no shell's history has it; run `%s NAME`", cmd.CommandPath())
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			value, err := readSecret(ctx, args[0])
			if err != nil {
				return err
			}
			s, err := d.SetSecret(ctx, args[0], api.SecretValue{Value: value, Allow: allow})
			if err != nil {
				return err
			}
			return o.print(s, func() {
				note("%s is set for %s. A connector that is running takes it when its topology is next deployed.", s.Name, strings.Join(s.Peers, ", "))
			})
		}),
	}
	cmd.Flags().StringSliceVar(&allow, "allow", nil, "a `peer` that may hold it beside the admins: a name, an address, a range or a label (repeats; default: every daemon)")
	return cmd
}

// readSecret reads standard input, less the end of its last line. A terminal does not show what is typed.
func readSecret(ctx context.Context, name string) (string, error) {
	read := func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(os.Stdin, int64(p2p.MaxSecret+len("\r\n")+1)))
	}
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(os.Stderr, "The value of %s: ", printable(name))
		defer fmt.Fprintln(os.Stderr)
		defer term.Restore(fd, state) //nolint:errcheck // it matters only after an interrupt, when nothing more can be done
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("reading the value of %s: %w", name, err)
		}
	}
	value = bytes.TrimSuffix(bytes.TrimSuffix(value, []byte("\n")), []byte("\r"))
	if err := p2p.CheckSecret(name, value); err != nil {
		return "", invalid{err}
	}
	return string(value), nil
}

func (o *options) listSecrets() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the secrets, without their values",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, _ []string) error {
			secrets, err := d.Secrets(ctx)
			if err != nil {
				return err
			}
			return o.print(secrets, func() {
				if len(secrets) == 0 {
					note("The mesh has no secrets. Add one with `wlsp2p secret set NAME`.")
					return
				}
				rows := [][]string{{"NAME", "ALLOW", "SET", "BY"}}
				for _, s := range secrets {
					rows = append(rows, []string{s.Name, cmp.Or(strings.Join(s.Allow, ", "), "every daemon"), s.Time.Local().Format(time.DateTime), s.By})
				}
				table(rows)
			})
		}),
	}
}

func (o *options) removeSecret() *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME",
		Short: "Have every daemon drop a secret",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			if err := d.RemoveSecret(ctx, args[0]); err != nil {
				return err
			}
			return o.print(map[string]string{"removed": args[0]}, func() {
				note("%s is removed. A connector that is running goes on using it until it next starts.", args[0])
			})
		}),
	}
}
