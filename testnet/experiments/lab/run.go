package lab

// One deployment of the pipeline, from its start to its checked result.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// operator is the one that the controller places.
const operator = "encrypt"

// A Trial says what to run.
type Trial struct {
	Name       string `json:"name"`
	Controller string `json:"controller,omitempty"`
	Load       Load   `json:"load"`

	// WaitMs is added to each tweet's encryption, times the device's slowdown. It takes no CPU.
	WaitMs int `json:"wait_ms,omitempty"`

	// Daemons take the place of tabs. They only wait, and pass the tweets on, since triple
	// DES is too much for their interpreter.
	Daemons []string `json:"daemons,omitempty"`
}

// A Run is a trial under way.
type Run struct {
	lab      *Lab
	trial    Trial
	topology string
	output   string
	watch    *watch
	events   []moment[string]
}

// Start deploys a trial, which begins once it has a peer for its work. The run
// is watched until it or ctx ends.
func (l *Lab) Start(ctx context.Context, t Trial) (*Run, error) {
	r := &Run{lab: l, trial: t, topology: l.Name("trial")}
	r.output = filepath.Join(l.Mesh.Dir, r.topology+".jsonl")
	path := filepath.Join(l.Mesh.Dir, r.topology+".json")
	text, err := json.Marshal(r.describe())
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.WriteFile(path, text, 0o600), os.WriteFile(r.output, nil, 0o600)); err != nil {
		return nil, err
	}
	r.watch = startWatch(ctx, l.Home, r.topology, r.output)
	if _, err := l.Home.Run(ctx, "deploy", path); err != nil {
		return nil, errors.Join(err, r.watch.stop())
	}
	return r, nil
}

func (r *Run) describe() any {
	type object = map[string]any
	params := object{"key": key, "waitMs": r.trial.WaitMs, "slowdowns": r.lab.slowdowns}
	work := object{"from": "tweets", "params": params, "browser": "only"}
	switch {
	case r.trial.Daemons != nil:
		const pass = "export default (tweet, { params: { waitMs } }) => waitMs ? new Promise((done) => setTimeout(done, waitMs, tweet)) : tweet;"
		work = object{"from": "tweets", "code": pass, "params": params, "place": object{"allow": r.trial.Daemons}}
	case r.trial.WaitMs > 0:
		work["script"] = filepath.Join(r.lab.root, folder, "slow.js")
	default:
		work["script"] = filepath.Join(r.lab.root, "examples/triple-des/encrypt.js")
	}
	return object{
		"controller": cmp.Or(r.trial.Controller, "ranking"),
		"operators": object{
			"tweets": object{
				"script": filepath.Join(r.lab.root, folder, "source.js"),
				"params": object{"load": r.trial.Load},
				"place":  object{"allow": mesh.Names(r.lab.Mesh.Daemons[0])},
			},
			operator: work,
			"store":  object{"from": operator, "sink": object{"type": "file", "path": r.output}},
		},
	}
}

// Stored returns how many tweets the sink has.
func (r *Run) Stored() int { return r.watch.count() }

// AwaitStored waits until the sink has so many tweets.
func (r *Run) AwaitStored(ctx context.Context, tweets int) error {
	return mesh.Await(ctx, func() error {
		if stored := r.Stored(); stored < tweets {
			return fmt.Errorf("%d tweets are stored, and not %d", stored, tweets)
		}
		return nil
	})
}

// Hosts returns the instances that encrypt, the one with the most tweets first.
func (r *Run) Hosts() []api.Instance {
	return slices.SortedFunc(slices.Values(r.watch.hosts()), func(a, b api.Instance) int { return cmp.Compare(b.In, a.In) })
}

// AwaitHosts waits until Hosts has some, and they are as wanted.
func (r *Run) AwaitHosts(ctx context.Context, wanted func([]api.Instance) bool) (hosts []api.Instance, err error) {
	err = mesh.Await(ctx, func() error {
		if hosts = r.Hosts(); len(hosts) == 0 || !wanted(hosts) {
			return fmt.Errorf("%s has the instances %+v", operator, hosts)
		}
		return nil
	})
	return hosts, err
}

// Scale keeps the encryption on so many peers.
func (r *Run) Scale(ctx context.Context, peers int) error {
	_, err := r.lab.Home.Run(ctx, "scale", r.topology+"/"+operator, strconv.Itoa(peers))
	return err
}

// Mark notes that something has just happened to a peer.
func (r *Run) Mark(peer string) { r.events = append(r.events, moment[string]{time.Now(), peer}) }

// Finish waits for the last tweet.
func (r *Run) Finish(ctx context.Context) (*Result, error) {
	tweets := r.trial.Load.Tweets()
	err := r.AwaitStored(ctx, tweets)
	if err == nil {
		err = r.lab.Home.AwaitFinish(ctx, r.topology)
	}
	if err := errors.Join(err, r.watch.stop()); err != nil {
		return nil, err
	}
	return r.result(ctx, tweets)
}

// Stop ends the run early. What has been stored must still be exact.
func (r *Run) Stop(ctx context.Context) (*Result, error) {
	_, err := r.lab.Home.Run(ctx, "remove", "--now", "--force", r.topology)
	if err := errors.Join(err, r.watch.stop()); err != nil {
		return nil, err
	}
	return r.result(ctx, r.Stored())
}

// Explain returns what `wlsp2p explain` says, even once ctx has ended.
func (r *Run) Explain(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	text, err := r.lab.Home.Run(ctx, "explain", r.topology)
	if err != nil {
		return err.Error()
	}
	return text
}

func (r *Run) result(ctx context.Context, tweets int) (*Result, error) {
	secret := key
	if r.trial.Daemons != nil {
		secret = ""
	}
	began, err := check(ctx, filepath.Join(r.lab.root, folder), r.output, tweets, secret)
	if err != nil {
		return nil, err
	}
	text, err := r.lab.Home.Run(ctx, "explain", "--json", r.topology)
	if err != nil {
		return nil, err
	}
	var explanation api.Explanation
	if err := json.Unmarshal([]byte(text), &explanation); err != nil {
		return nil, err
	}

	since := func(t time.Time) float64 { return float64(t.Sub(began).Milliseconds()) / 1000 }
	result := &Result{Trial: r.trial, Began: began}
	for i, stored := range r.watch.stored {
		result.LatencyMs = append(result.LatencyMs, int(stored.Sub(began).Seconds()*1000-r.trial.Load.Due(i)*1000+0.5))
	}
	for _, m := range r.watch.instances {
		workers := map[string]int{}
		for _, in := range m.what {
			workers[in.Peer] += in.Workers
		}
		result.use(since(m.at), workers)
	}
	for _, m := range r.events {
		result.Events = append(result.Events, Note{since(m.at), m.what})
	}
	for _, d := range explanation.Decisions {
		if d.Operator == operator {
			result.Decisions = append(result.Decisions, Note{since(d.Time), d.Action + ": " + d.Cause})
		}
	}
	return result, nil
}

// check runs check.mjs on a sink's file, and returns when its first tweet was due.
func check(ctx context.Context, scripts, output string, tweets int, key string) (time.Time, error) {
	cmd := exec.CommandContext(ctx, "node", filepath.Join(scripts, "check.mjs"), output, strconv.Itoa(tweets), key)
	if out, err := cmd.CombinedOutput(); err != nil {
		return time.Time{}, fmt.Errorf("the output is not exact: %w\n%s", err, out)
	}
	f, err := os.Open(output)
	if err != nil {
		return time.Time{}, err
	}
	defer f.Close()
	var first struct{ Began int64 }
	if err := json.NewDecoder(f).Decode(&first); err != nil {
		return time.Time{}, fmt.Errorf("no tweet was stored: %w", err)
	}
	return time.UnixMilli(first.Began), nil
}
