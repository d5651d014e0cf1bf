package node

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/rejects"
)

// A rejectsFile is where a run, whose ledger is thrown away, puts its rejects.
type rejectsFile struct {
	path  string
	saved uint64
}

// fill moves a topology's rejects into the file.
func (f *rejectsFile) fill(ctx context.Context, queue *rejects.Queue, s api.Status, notice func(string)) error {
	if s.Rejects == 0 {
		return nil
	}
	if f.saved == 0 {
		report(notice, "Records that are refused go to "+f.path+".")
	}
	taken, err := queue.MoveRejects(ctx, s.Name, "", f.append)
	if f.saved += taken.Taken; err != nil {
		return fmt.Errorf("cannot save the rejects in %s: %w", f.path, err)
	}
	return nil
}

func (f *rejectsFile) append(page []api.Reject) error {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, r := range page {
		err = errors.Join(err, encoder.Encode(r))
	}
	return errors.Join(err, w.Flush(), file.Sync(), file.Close())
}
