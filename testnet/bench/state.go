package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	stateBudget = 512     // megabytes
	stateProbes = 200_000 // records for keys that have state already
)

// Each key keeps about 100 bytes, and the output says whether they were still there.
const largeState = `
operators:
  in: {source: {type: file, path: keys.jsonl, follow: true}}
  kept:
    from: in
    key: k
    code: |
      export default (r, ctx) => {
        if (r.v) ctx.state = r.v;
        else return { k: r.k, ok: ctx.state?.startsWith(r.k + ":") ?? false };
      }
  out: {from: kept, sink: {type: file, path: kept.jsonl}}
`

// stateMemory stores far more state than a daemon's budget, and uses it after a crash and a move.
func (s *session) stateMemory(ctx context.Context) error {
	keys, flags := 20*s.records, []string{"--memory", fmt.Sprint(stateBudget, "MB")}
	random := rand.New(rand.NewPCG(1, 1))
	appendLines := func(n int, line func(w *bufio.Writer, n int)) error {
		f, err := os.OpenFile(s.path("keys.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		w := bufio.NewWriter(f)
		for i := range n {
			line(w, i)
		}
		return errors.Join(w.Flush(), f.Close())
	}
	if err := appendLines(keys, func(w *bufio.Writer, n int) {
		k := n * 7919 % keys // a prime, so each comes once and out of order
		fmt.Fprintf(w, `{"k":%d,"v":"%[1]d:%032x%024x%024x"}`+"\n", k, n, random.Uint64(), random.Uint64())
	}); err != nil {
		return err
	}
	return s.onMeshWith(ctx, 1, flags, func(ctx context.Context, m *mesh.Mesh) error {
		home, sent, probed := m.Daemons[0], keys, 0
		header("With --memory 512MB", "Seconds", "Records a second", "Peak proportional MB", "MB written")
		phase := func(title string, d *mesh.Daemon, records int, begin func() error) error {
			p, began := proc(d.Pid()), time.Now()
			before := p.written()
			most, err := peakDuring(p, 200*time.Millisecond, func() error {
				if err := begin(); err != nil {
					return err
				}
				_, err := home.AwaitStatus(ctx, "state", func(status api.Status) error {
					if got := status.Operators["kept"].In; got != uint64(sent) || status.Operators["out"].In != uint64(probed) {
						return errors.Join(fmt.Errorf("it has %d of %d records", got, sent), rest(ctx, time.Second))
					}
					return nil
				})
				return err
			})
			rate := float64(records) / time.Since(began).Seconds()
			row(title, fixed(time.Since(began).Seconds(), 0), fixed(rate, 0), fixed(most.proportional, 0), fixed((p.written()-before)/1e6, 0))
			s.wantAtMost(title+": proportional memory", most.proportional, stateBudget, " MB")
			s.wantAtLeast(title+": records a second", rate, 5000, "")
			return err
		}
		probe := func() error {
			sent, probed = sent+stateProbes, probed+stateProbes
			return appendLines(stateProbes, func(w *bufio.Writer, _ int) { fmt.Fprintf(w, `{"k":%d}`+"\n", random.IntN(keys)) })
		}

		if err := errors.Join(
			phase(fmt.Sprint("Storing ", keys, " keys"), home, keys, func() error { return s.deploy(ctx, home, "state", largeState) }),
			phase("Reading them at random", home, stateProbes, probe),
		); err != nil {
			return err
		}
		home.Kill()
		if err := errors.Join(mesh.Restart(ctx, home), phase("The same, from a restart on", home, stateProbes, probe)); err != nil {
			return err
		}
		other, err := m.Add(ctx)
		if err != nil {
			return err
		}
		if err := phase("The same, from a move on", other, stateProbes, func() error {
			_, err := home.Run(ctx, "migrate", "state/kept", other.Name)
			return errors.Join(err, probe())
		}); err != nil {
			return err
		}
		return errors.Join(allKept(s.path("kept.jsonl"), probed), s.spaceComesBack(ctx, home))
	})
}

func allKept(path string, want int) error {
	text, err := os.ReadFile(path)
	if got := bytes.Count(text, []byte(`"ok":true`)); err == nil && (got != want || bytes.Count(text, []byte("\n")) != want) {
		err = fmt.Errorf("%d of %d records found their key's state", got, want)
	}
	return err
}

// spaceComesBack removes the topology, and looks at the daemon's folder for a minute.
func (s *session) spaceComesBack(ctx context.Context, d *mesh.Daemon) error {
	megabytes := func() (sum float64) {
		_ = filepath.WalkDir(d.Dir, func(_ string, e fs.DirEntry, _ error) error { // files come and go
			if info, err := e.Info(); err == nil {
				sum += float64(info.Size()) / 1e6
			}
			return nil
		})
		return sum
	}
	before := megabytes()
	if _, err := d.Run(ctx, "remove", "state"); err != nil {
		return err
	}
	err := rest(ctx, time.Minute)
	fmt.Printf("\nThe folder took %.0f MB, and %.0f MB a minute after `remove`.\n", before, megabytes())
	s.wantAtMost("The folder a minute after `remove`", megabytes(), 64, " MB")
	return err
}
