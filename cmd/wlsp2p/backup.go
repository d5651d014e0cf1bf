package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func (o *options) backup() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup NAME [BACKUP]",
		Short: "Write a topology with its state to a file, while it runs",
		Long:  "Write a topology's code, state, positions and rejects, as of one moment, to a file or to standard output.",
		Args:  takes,
		RunE: o.withDaemon(func(ctx context.Context, d api.Daemon, args []string) error {
			write := func(w io.Writer) error { return d.Backup(ctx, args[0], w) }
			if len(args) == 1 || args[1] == "-" {
				if term.IsTerminal(int(os.Stdout.Fd())) {
					return invalid{fmt.Errorf("a backup is not text; name a file, as in `wlsp2p backup %s %[1]s.backup`", args[0])}
				}
				return write(os.Stdout)
			}
			if info, err := os.Stat(args[1]); err == nil && !info.Mode().IsRegular() {
				return invalid{fmt.Errorf("%s is not a file; name one, or none for standard output", args[1])}
			} else if err == nil && !force {
				return fmt.Errorf("%s exists; name another file, or replace it with --force", args[1])
			}
			size, err := writeWhole(args[1], write)
			if err != nil {
				return err
			}
			return o.print(map[string]any{"name": args[0], "file": args[1], "bytes": size}, func() {
				fmt.Println(printable(fmt.Sprintf("Backed %s up to %s (%s).", args[0], args[1], humanize.IBytes(uint64(size)))))
			})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

// writeWhole makes a file that only its owner can read, and that has its name only once it is whole and synced.
func writeWhole(path string, write func(io.Writer) error) (size int64, err error) {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return 0, fmt.Errorf("cannot write %s: %w", path, failure.Err)
	}
	defer os.Remove(f.Name())
	if err = write(f); err == nil {
		size, _ = f.Seek(0, io.SeekCurrent)
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(f.Name(), path)
}
