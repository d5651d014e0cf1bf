package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/backup"
)

func (o *options) restore() *cobra.Command {
	var with string
	var load node.LoadOptions
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Start a topology from a backup, in this mesh or another",
		Long:  "Start the topology in a backup from where that was made. BACKUP is a file, or - for standard input.",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			var deployment *api.Deployment
			if with != "" {
				loaded, err := node.Load(with, load)
				if err != nil {
					return invalid{err}
				}
				deployment = &loaded
			}
			file, err := openBackup(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			status, err := d.Restore(ctx, file, deployment)
			if err != nil {
				return err
			}
			return errors.Join(o.printStatus(status), failure(status))
		}),
	}
	cmd.Flags().StringVar(&with, "with", "", "take the name, paths, addresses and secrets from this topology `FILE`, which has the same graph")
	setFlag(cmd, &load.Set)
	return cmd
}

// openBackup checks all of a file before the mesh hears of it. A pipe is checked by the daemon, as it comes.
func openBackup(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, invalid{err}
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return file, nil //nolint:nilerr // it is a pipe
	}
	if err := backup.Check(file); err != nil {
		return nil, errors.Join(invalid{fmt.Errorf("%s %w", path, err)}, file.Close())
	}
	_, err = file.Seek(0, io.SeekStart)
	return file, err
}
