package actors

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/wlsp2p/wlsp2p/actors/keeper/disk"
	"github.com/wlsp2p/wlsp2p/actors/operator/runner"
	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p"
)

const (
	records = 600
	keys    = 7
	job     = `
name: t
operators:
  in: {source: {type: file, path: in.jsonl, rate: 600}}
  totals: {query: "STREAM k, COUNT(*) AS n, SUM(v) AS sum FROM in GROUP BY k EMIT FINAL"}
  out: {from: totals, sink: {type: file, path: totals.jsonl}}
  copy: {from: in, sink: {type: file, path: copy.jsonl}}
`
)

// A bench is one daemon, whose actors panic when its fault says so.
type bench struct {
	*testing.T
	dir string

	mu      sync.Mutex
	fault   func(name string, msg any) bool
	batches int // that instances have been sent
	starts  map[string]int
	listing *wire.Listing
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inject panics after the actor has taken the message, so that its state is half way through something.
func (b *bench) inject(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		next(ctx, envelope)
		b.mu.Lock()
		defer b.mu.Unlock()
		switch envelope.Message.(type) {
		case *actor.Started:
			kind, _, _ := strings.Cut(ctx.Self().Id, "/")
			b.starts[kind]++
			return
		case actor.SystemMessage, actor.AutoReceiveMessage:
			return
		case lane.Batch:
			b.batches++
		}
		if b.fault(ctx.Self().Id, envelope.Message) {
			panic("a test's fault")
		}
	}
}

// run deploys the job, and returns its listing once it has ended and done, which it calls meanwhile, agrees.
func (b *bench) run(done func(*System) bool) *wire.Listing {
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	b.dir, b.starts = b.TempDir(), map[string]int{}
	must(b.T, os.WriteFile(filepath.Join(b.dir, "in.jsonl"), []byte(input()), 0o600))
	must(b.T, os.WriteFile(filepath.Join(b.dir, "t.yaml"), []byte(job), 0o600))
	connectors := &connector.Registry{}
	if err := connectors.Register(file.Definitions()...); err != nil {
		b.Fatal(err)
	}
	t, err := topology.Load(filepath.Join(b.dir, "t.yaml"), connectors)
	must(b.T, err)
	must(b.T, t.Expand(nil))
	description, err := t.Encode()
	must(b.T, err)

	mesh, err := p2p.Open(ctx, p2p.Config{Dir: b.TempDir(), Name: "a", Listen: "127.0.0.1", Cores: 1, Speed: 1})
	must(b.T, err)
	defer mesh.Close()
	fatal := func(err error) { b.Error(err) }
	store, err := disk.Open(b.TempDir(), disk.Config{Fatal: fatal})
	must(b.T, err)
	defer func() { must(b.T, store.Close()) }()
	s, err := Start(Config{
		Runners: runner.Config{Connectors: connectors},
		Mesh:    mesh, Disk: store, Middleware: []actor.ReceiverMiddleware{b.inject}, OnFatal: fatal, OnEvent: func(*wire.Event) {},
		OnListed: func(l ledger.Listed) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.listing = l.New
		},
	})
	must(b.T, err)
	defer s.Close()

	defer s.NewClient(wire.DeployActor("d"), func(wire.Address, any) any { return &wire.Code{Deploy: "d"} }).Close()
	self := mesh.Self().Id
	deploy := mesh.Sign(wire.Encode(&wire.Deploy{Id: "d", Name: "t", Incarnation: "x", Life: 1, Description: description, Deployer: self, Founder: self}))
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		b.mu.Lock()
		listing := b.listing
		b.mu.Unlock()
		if listing == nil {
			must(b.T, mesh.Publish(ctx, deploy))
		} else if done(s) && listing.State != wire.State_STATE_RUNNING {
			return listing
		}
	}
	b.Fatalf("it is listed as %v, after these starts: %v", b.listing, b.starts)
	return nil
}

func input() string {
	var text strings.Builder
	for v := range records {
		fmt.Fprintf(&text, "{\"k\":%d,\"v\":%d}\n", v%keys, v)
	}
	return text.String()
}

func (b *bench) wantExactOutput() {
	copied, err := os.ReadFile(filepath.Join(b.dir, "copy.jsonl"))
	if must(b.T, err); string(copied) != input() {
		b.Errorf("the copy differs from the input:\n%s", copied)
	}
	var want []string
	for k := range keys {
		n, sum := 0, 0
		for v := k; v < records; v += keys {
			n, sum = n+1, sum+v
		}
		want = append(want, fmt.Sprintf("{\"k\":%d,\"n\":%d,\"sum\":%d}\n", k, n, sum))
	}
	totals, err := os.ReadFile(filepath.Join(b.dir, "totals.jsonl"))
	must(b.T, err)
	if got := slices.Sorted(strings.Lines(string(totals))); !slices.Equal(got, want) {
		b.Errorf("the totals are %q, want %q", got, want)
	}
}

func TestAPanicInAnyActorChangesNoOutput(t *testing.T) {
	for kind, normal := range map[string]int{"peer": 1, "keeper": 1, "raft": 1, "coordinator": 1, "supervisor": 1, "instance": 5} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			b, struck := &bench{T: t}, false
			b.fault = func(name string, _ any) bool {
				strikes := !struck && b.batches > 3 && strings.HasPrefix(name, kind)
				struck = struck || strikes
				return strikes
			}
			listing := b.run(func(s *System) bool {
				s.shell.Tell(wire.PeerActor, wire.Tick{}) // these two have little else to hear
				s.shell.Tell(wire.CoordinatorActor, wire.Tick{})
				b.mu.Lock()
				defer b.mu.Unlock()
				return b.starts[kind] > normal
			})
			if listing.State != wire.State_STATE_FINISHED {
				t.Fatalf("it has failed: %s", listing.Reason)
			}
			b.wantExactOutput()
			b.mu.Lock()
			defer b.mu.Unlock()
			if kind == "instance" && (b.starts[kind] != normal+1 || b.starts["supervisor"] != 1) {
				t.Errorf("it has cost more than one instance: %v", b.starts)
			}
		})
	}
}

func TestAnOperatorThatAlwaysPanicsFailsOnlyItsTopology(t *testing.T) {
	t.Parallel()
	b := &bench{T: t, fault: func(_ string, msg any) bool {
		_, isBatch := msg.(lane.Batch)
		return isBatch
	}}
	if listing := b.run(func(*System) bool { return true }); !strings.Contains(listing.Reason, "which has crashed 5 times; the log of a has") {
		t.Errorf("it is listed as %v", listing)
	}
}
