package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// A rejectsFile is where a run, whose ledger is thrown away, puts its rejects.
type rejectsFile struct {
	path  string
	saved uint64
}

// fill moves a topology's rejects into the file.
func (f *rejectsFile) fill(ctx context.Context, n *node.Node, s api.Status, meter *meter) error {
	if s.Rejects == 0 {
		return nil
	}
	if f.saved == 0 {
		meter.interject("Records that are refused go to " + f.path + ".")
	}
	taken, err := n.MoveRejects(ctx, s.Name, "", f.append)
	if f.saved += taken.Taken; err != nil {
		return fmt.Errorf("cannot save the rejects in %s: %w", f.path, err)
	}
	return nil
}

func (f *rejectsFile) append(rejects []api.Reject) error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, r := range rejects {
		err = errors.Join(err, writeReject(w, r))
	}
	return errors.Join(err, w.Flush(), file.Sync(), file.Close())
}
