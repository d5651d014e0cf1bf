package testnet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

func TestAnotherProgramDeploysByPubsub(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	dir := t.TempDir()
	// In a module of its own, the example cannot import what is internal.
	build := exec.CommandContext(s.ctx, "sh", "-ec", `root=$(cd .. && pwd); cp ../examples/deploy/main.go "$0"; cd "$0"
		go mod init outsider; go work init . "$root"; CGO_ENABLED=0 go build -ldflags='-s -w' -o deploy .`, dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(args ...string) string {
		out, err := s.home.Run(s.ctx, args...)
		s.must(err)
		return out
	}
	deploy := func(role, word, key string) string {
		file := filepath.Join(dir, "outside.yaml")
		s.must(os.WriteFile(file, fmt.Appendf(nil, `operators:
  ticks: {code: "export function start(ctx) { setInterval(() => ctx.emit({a: 1}), 50) }"}
  say: {from: ticks, key: %s, code: "export default (_, ctx) => { ctx.state = 1; console.log('%s') }"}`, key, word), 0o600))
		cmd := exec.CommandContext(s.ctx, filepath.Join(dir, "deploy"), "-listen", "127.0.0.1")
		cmd.Env = append(os.Environ(), "WLSP2P_INVITE="+run("invite", "--role", role))
		cmd.Stdin = strings.NewReader(run("check", "--bundle", file))
		out, err := cmd.CombinedOutput()
		return fmt.Sprint(string(out), err)
	}
	expect := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	}

	expect(deploy("host", "refused", "a"), "only an admin can deploy")
	for _, word := range []string{"founded", "updated"} {
		expect(deploy("admin", word, "a"), "deployed outside\n<nil>")
		s.must(mesh.Await(s.ctx, func() error {
			if logs := run("logs", "outside", "--follow=false"); !strings.Contains(logs, word) {
				return fmt.Errorf("the logs lack %s: %s", word, logs)
			}
			return nil
		}))
	}
	expect(deploy("admin", "orphaned", "b"), "--fresh")

	status, err := s.home.Status(s.ctx, "outside")
	if err != nil || status.State != api.Running || len(status.Keepers) != 1 {
		t.Errorf("once the program has left: got %+v, %v", status, err)
	}
}
