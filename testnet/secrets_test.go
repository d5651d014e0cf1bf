package testnet_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// A guardedHook is a webhook that notes the credentials that it is shown.
type guardedHook struct {
	*httptest.Server
	mu    sync.Mutex
	shown string // by the last request: its path, query and two headers
}

func newGuardedHook(t *testing.T) *guardedHook {
	d := &guardedHook{}
	d.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.shown = strings.Join([]string{r.RequestURI, r.Header.Get("X-Team"), r.Header.Get("Authorization")}, " ")
	}))
	t.Cleanup(d.Close)
	return d
}

// awaitCredentials waits for a new request with those credentials.
func (s *scene) awaitCredentials(d *guardedHook, want string) {
	s.Helper()
	take := func() (shown string) {
		d.mu.Lock()
		defer d.mu.Unlock()
		shown, d.shown = d.shown, ""
		return shown
	}
	take()
	s.await(func() error {
		if got := take(); got != want {
			return fmt.Errorf("the webhook was shown %q, not %q", got, want)
		}
		return nil
	})
}

// readable returns an error if a secret can be read in a daemon's folder or log.
func readable(d *mesh.Daemon, secrets ...string) error {
	search := func(place string, data []byte) error {
		if i := slices.IndexFunc(secrets, func(secret string) bool { return bytes.Contains(data, []byte(secret)) }); i >= 0 {
			return fmt.Errorf("%s can be read in %s", secrets[i], place)
		}
		return nil
	}
	return cmp.Or(search("the log of "+d.Name, []byte(d.Log())), filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		return cmp.Or(err, search(path, data))
	}))
}

func holdsSecrets(d *mesh.Daemon) bool {
	_, err := os.Stat(filepath.Join(d.Dir, "secrets"))
	return err == nil
}

func (s *scene) client(d *mesh.Daemon) *api.Client {
	s.Helper()
	c, err := api.NewClient(d.Dir)
	s.must(err)
	return c
}

// addHost adds a daemon that, unlike those of mesh.Add, is no admin.
func (s *scene) addHost(flags ...string) *mesh.Daemon {
	s.Helper()
	s.mesh.Role = "host"
	d, err := s.mesh.Add(s.ctx, flags...)
	s.must(err)
	return d
}

func (s *scene) awaitTopology(d *mesh.Daemon, name, state, words string) {
	s.Helper()
	_, err := d.AwaitStatus(s.ctx, name, func(status api.Status) error {
		if status.State != state || !strings.Contains(status.Reason, words) {
			return fmt.Errorf("%s is %s (%s)", name, status.State, status.Reason)
		}
		return nil
	})
	s.must(err)
}

const hooked = `operators:
  tick:
    code: "export function start(ctx) { setInterval(() => ctx.emit({a: 1}), 50) }"
  hook:
    from: tick
    sink:
      type: http
      url: %s/Pq7vZk2LmX?key=Qw3rTy8UiO  # the team's channel
      headers: {X-Team: Hd5sFg1JkB}
      token: %s
    place: {allow: site=lab}
`

const knock = "/Pq7vZk2LmX?key=Qw3rTy8UiO Hd5sFg1JkB Bearer "

var writtenOut = []string{"Pq7vZk2LmX", "Qw3rTy8UiO", "Hd5sFg1JkB", "Tk2gHy7MzD", "Ol9dVn4CxE", "Rt6bNm0AsW"}

func TestSecretsReachOnlyTheDaemonsThatMayUseThem(t *testing.T) {
	s := startScene(admitDaemons(t, 5), t, mesh.Config{Binary: binary}, 1)
	admin, denied, hook := s.home, s.addHost(), newGuardedHook(t)
	late := s.addHost("--label", "site=lab")
	other := s.addHost()
	s.must(s.mesh.AwaitLinks(s.ctx))
	late.Kill()

	file := filepath.Join(t.TempDir(), "hooked.yaml")
	s.must(os.WriteFile(file, fmt.Appendf(nil, hooked, hook.URL, "Tk2gHy7MzD"), 0o600))
	s.run(admin, "deploy", file)
	_, err := admin.AwaitStatus(s.ctx, "hooked", func(status api.Status) error {
		if len(status.Keepers) < 3 || len(status.Warnings) > 0 {
			return fmt.Errorf("it is kept by %v: %v", status.Keepers, status.Warnings)
		}
		return nil
	})
	s.must(err)

	// With its only holder away the topology waits, and goes on when that is back.
	admin.Kill()
	s.restart(late)
	s.awaitTopology(denied, "hooked", api.Pending, late.Name+" has not been given its secrets, since no daemon that holds them is alive")
	s.restart(admin)
	s.awaitCredentials(hook, knock+"Tk2gHy7MzD")

	// The editor has placeholders, which keep their values although the operator is renamed.
	text, err := s.client(admin).Sources(s.ctx, "hooked")
	s.must(err)
	if got := text.Files[text.Main]; !strings.Contains(got, `/${sealed:hook.url}?${sealed:hook.url.2}"  # the team's channel`) {
		t.Fatalf("the editor gets:\n%s", got)
	}
	edit := strings.NewReplacer("  hook:", "  alert:", `"${sealed:hook.token}"`, "${TOKEN}").Replace(text.Files[text.Main])
	draft := api.Draft{Topology: "hooked", Revision: text.Revision, Files: map[string]string{text.Main: strings.Replace(edit, "hook.url.2", "hook.url.3", 1)}}
	if verdict, err := s.client(admin).CheckDraft(s.ctx, draft); err != nil || !strings.Contains(fmt.Sprint(verdict.Problems), "stands for no secret") {
		t.Errorf("a placeholder that stands for nothing gives %+v, %v", verdict, err)
	}
	draft.Files[text.Main] = edit
	if verdict, err := s.client(admin).DeployDraft(s.ctx, draft); err != nil || len(verdict.Problems) > 0 {
		t.Fatal(verdict, err)
	}
	s.awaitTopology(admin, "hooked", api.Pending, late.Name+" lacks TOKEN")
	if holdsSecrets(denied) || holdsSecrets(other) || !holdsSecrets(late) {
		t.Error("the secrets are not on just the daemons that place allows")
	}

	// A secret of the mesh is taken up with no restart, by those that it allows.
	set := func(allow string) {
		cmd := exec.CommandContext(s.ctx, binary, "--dir", admin.Dir, "secret", "set", "TOKEN", "--allow", allow)
		cmd.Stdin = strings.NewReader("Rt6bNm0AsW\n")
		s.must(cmd.Run())
	}
	set("site=office")
	s.awaitTopology(admin, "hooked", api.Pending, late.Name+" has not been given the secret TOKEN")
	set("site=lab")
	s.awaitCredentials(hook, knock+"Rt6bNm0AsW")

	// A host passes them on, with no admin alive.
	heir := s.addHost("--label", "site=lab")
	heir.Kill()
	admin.Kill()
	s.must(os.RemoveAll(filepath.Join(heir.Dir, "secrets")))
	s.restart(heir)
	s.await(func() error {
		if !holdsSecrets(heir) {
			return errors.New("the new daemon has been given nothing")
		}
		return nil
	})
	s.restart(admin)
	s.must(s.mesh.AwaitLinks(s.ctx))
	s.run(admin, "migrate", "hooked/alert", heir.Name)
	s.awaitCredentials(hook, knock+"Rt6bNm0AsW")

	hook.Close()
	var said string
	s.await(func() error {
		if said = s.run(admin, "status", "hooked", "--json"); !strings.Contains(said, "refused") {
			return errors.New("the status does not say that the webhook is down")
		}
		return nil
	})
	said += s.run(admin, "logs", "hooked", "--follow=false") + s.run(admin, "events", "--follow=false") + s.run(admin, "secret", "list", "--json")
	if slices.ContainsFunc(writtenOut, func(secret string) bool { return strings.Contains(said, secret) }) {
		t.Errorf("a secret shows in %s", said)
	}
	for _, d := range s.mesh.Daemons {
		s.await(func() error { return readable(d, writtenOut...) }) // a file may go while it is searched
	}
}

// testdata/release1.sh says what the mesh holds.
func TestAMeshStoredByTheReleaseResumes(t *testing.T) {
	ctx, hook := admitDaemons(t, 1), newGuardedHook(t)
	m, err := mesh.Start(ctx, mesh.Config{Binary: binary}, 0)
	s := &scene{T: t, ctx: ctx, mesh: m}
	s.must(err)
	t.Cleanup(func() { s.must(errors.Join(m.Crashes(), m.Close())) })
	stored, err := zip.OpenReader("testdata/release1.zip")
	s.must(err)
	defer stored.Close()
	s.must(os.CopyFS(m.Dir, stored))
	s.must(os.Chtimes(filepath.Join(m.Dir, "files", "numbers.jsonl"), time.Time{}, time.Unix(1700000000, 0)))
	for _, secret := range writtenOut {
		if readable(&mesh.Daemon{Dir: filepath.Join(m.Dir, "d1")}, secret) == nil {
			t.Fatalf("%s is not found even before the upgrade", secret)
		}
	}

	m.Env = []string{"HOOK=" + hook.URL}
	d, err := m.Add(ctx, "--files", filepath.Join(m.Dir, "files"))
	s.must(err)
	s.must(d.AwaitFinish(ctx, "counts"))
	var want strings.Builder
	var sums [7]int
	for n := range 600 {
		sums[n%7] += n
		fmt.Fprintf(&want, "{\"n\":%d,\"sum\":%d}\n", n, sums[n%7])
	}
	got, err := os.ReadFile(filepath.Join(m.Dir, "files", "counts.jsonl"))
	s.must(err)
	s.must(workload.CompareLines(slices.Sorted(strings.Lines(want.String())), slices.Sorted(strings.Lines(string(got)))))
	_, err = d.Run(ctx, "status", "retired")
	s.failsWith(err, "retired was removed")

	s.await(func() error { return readable(d, writtenOut...) })
	d.Kill()
	s.restart(d)
	s.awaitCredentials(hook, knock+"Tk2gHy7MzD")
	s.await(func() error { return readable(d, writtenOut...) })
	for _, name := range []string{"hooked", "retired"} {
		text, err := s.client(d).Sources(ctx, name)
		s.must(err)
		if got := text.Files[text.Main]; !strings.Contains(got, `token: "${sealed:hook.token}"`) || strings.Contains(got, writtenOut[0]) {
			t.Errorf("the stored text of %s is:\n%s", name, got)
		}
	}
}
