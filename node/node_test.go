package node_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/api"
)

func TestMain(m *testing.M) {
	node.ServeWorker()
	m.Run()
}

// load writes a topology and its input to a new working folder, and loads it.
func load(t *testing.T, purpose node.Purpose, text string) api.Deployment {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("t.yaml", []byte(text), 0o600), os.WriteFile("in.jsonl", []byte(`{"n":1}`+"\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	d, err := node.Load("t.yaml", node.LoadOptions{For: purpose})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAProgramDeploysOnItsOwnDaemon(t *testing.T) {
	d := load(t, node.ForDeploy, `operators:
  in: {source: {type: file, path: in.jsonl}}
  twice: {from: in, code: "export default (r) => ({n: 2 * r.n})"}
  out: {from: twice, sink: {type: file, path: out.jsonl}}
`)
	n, err := node.Start(t.Context(), node.Config{Dir: t.TempDir(), Listen: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	status, err := n.Deploy(t.Context(), d)
	for err == nil && !status.Ended() {
		time.Sleep(10 * time.Millisecond)
		status, err = n.Status(t.Context(), status.Name)
	}
	if out, _ := os.ReadFile("out.jsonl"); err != nil || status.State != api.Finished || string(out) != `{"n":2}`+"\n" {
		t.Errorf("it is %s (%v), and wrote %q", status.State, err, out)
	}
}

func TestARunThatFailsIsAnError(t *testing.T) {
	d := load(t, node.ForRun, `operators:
  in: {source: {type: file, path: in.jsonl}}
  bad: {from: in, on_error: fail, code: "export default () => { throw new Error('broken') }"}
  out: {from: bad, sink: {type: stdout}}
`)
	result, err := node.Run(t.Context(), d, node.RunOptions{})
	if err == nil || !strings.Contains(err.Error(), "broken") || result.Status.State != api.Failed {
		t.Errorf("it is %q, with the error %v", result.Status.State, err)
	}
}

func TestTwoInterruptsAtOnceCountAsOne(t *testing.T) {
	d := load(t, node.ForRun, `operators: {in: {source: {type: file, path: in.jsonl, follow: true}}}`)
	interrupts := make(chan os.Signal, 2)
	interrupts <- os.Interrupt
	interrupts <- os.Interrupt
	if result, err := node.Run(t.Context(), d, node.RunOptions{Interrupts: interrupts}); err != nil || result.Status.State != api.Finished {
		t.Errorf("it is %q, with the error %v", result.Status.State, err)
	}
}

func TestARunEndsWithItsContextAndLeavesNoFolder(t *testing.T) {
	d := load(t, node.ForRun, `operators: {in: {source: {type: file, path: in.jsonl, follow: true}}}`)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := node.Run(ctx, d, node.RunOptions{OnStatus: func(api.Status) { cancel() }})
	if left, _ := filepath.Glob(filepath.Join(temporary, "*")); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
