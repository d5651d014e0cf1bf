package testnet_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const outageTopology = `
name: outage
operators:
  in:
    place: {each: role=web}
    code: |
      export function start(ctx) {
        ctx.state ??= 0;
        setInterval(() => { if (ctx.state < 300) ctx.emit({ n: ctx.state++ }); }, 1);
      }
  named:
    from: in
    code: "export default (r, ctx) => ({ host: ctx.meta.host, n: r.n })"
  geo:
    from: named
    lookup: {url: "SERVER/geo/{host}?key=${OUTAGE_SECRET}", into: geo, cache: 1h, timeout: 1m}
  all:
    from: geo
    sink: {type: file, path: all.jsonl}
  hook:
    from: geo
    sink: {type: http, url: "SERVER/PATH?key=${OUTAGE_SECRET}"}
    buffer: {max: 1MB}
  lossy:
    from: geo
    sink: {type: http, url: "SERVER/down"}
    buffer: {max: 10kB, when_full: drop_oldest}
`

func TestADeadWebhookAndAnAbsentPeerStopNothingElse(t *testing.T) {
	const secret = "s3/cr@t+word"
	var mu sync.Mutex
	hooked := map[string]string{} // by idempotency key
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.URL.Query().Get("key") != secret || r.URL.Path == "/down":
			http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
		case r.URL.Path == "/up":
			mu.Lock()
			defer mu.Unlock()
			hooked[r.Header.Get("Idempotency-Key")] = string(body)
		default:
			fmt.Fprintf(w, "%q", r.URL.Path)
		}
	}))
	t.Cleanup(server.Close)
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	s.topology.Name = "outage"
	dir := s.TempDir()
	deploy := func(path string) {
		file := filepath.Join(dir, "outage.yaml")
		s.must(os.WriteFile(file, []byte(strings.NewReplacer("SERVER", server.URL, "PATH", path).Replace(outageTopology)), 0o600))
		s.run(s.home, "deploy", file)
	}
	var want []string
	join := func(env ...string) *mesh.Daemon {
		s.mesh.Env = env
		d, err := s.mesh.Add(s.ctx, "--label", "role=web")
		s.must(err)
		for n := range 300 {
			want = append(want, fmt.Sprintf(`{"host":%q,"n":%d,"geo":"/geo/%[1]s"}`, d.Name, n))
		}
		slices.Sort(want)
		return d
	}
	holds := func(what string, records func() []string) {
		s.Helper()
		s.await(func() error {
			if got := slices.Sorted(slices.Values(records())); !slices.Equal(got, want) {
				return fmt.Errorf("%s has %d records, such as %q, and not the %d expected", what, len(got), got[:min(len(got), 2)], len(want))
			}
			return nil
		})
	}
	filed := func() []string {
		text, _ := os.ReadFile(filepath.Join(dir, "all.jsonl")) // it may not exist yet
		return strings.Fields(string(text))
	}

	first := join()
	s.must(s.mesh.AwaitLinks(s.ctx))
	deploy("down")
	s.awaitState(s.home, api.Pending, "d1 lacks OUTAGE_SECRET in its environment; d2 lacks OUTAGE_SECRET")
	second := join("OUTAGE_SECRET=" + secret)
	holds("the file", filed)

	s.awaitKeepers(3, s.mesh.Daemons...)
	first.Kill()
	join()
	holds("the file", filed)
	status := s.awaitStatus(s.home, func(status api.Status) error {
		hook, lossy := status.Operators["hook"], status.Operators["lossy"]
		if hook.Buffer == nil || hook.State != api.HealthRetrying || hook.Buffer.Records != 900 || lossy.Buffer.Dropped+lossy.Buffer.Records != 900 ||
			status.State != api.Running || !slices.Contains(status.Warnings, "in does not run on all its peers: d2 is away") {
			text, _ := json.Marshal(status)
			return fmt.Errorf("the status is %s", text)
		}
		return nil
	})
	if !slices.Equal(hosts(status, "hook"), mesh.Names(second)) || !slices.Equal(hosts(status, "in"), []string{"d3", "d4"}) || status.Operators["lossy"].Buffer.Dropped < 800 {
		s.Errorf("the operators are %+v", status.Operators)
	}
	said := s.run(s.home, "status", "outage") + s.run(s.home, "logs", "outage", "--follow=false")
	if !strings.Contains(said, "503") {
		s.Errorf("it does not say what is wrong:\n%s", said)
	}

	deploy("up")
	holds("the webhook", func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Collect(maps.Values(hooked))
	})
	holds("the file", filed)
	s.run(s.home, "stop", "outage")

	for _, d := range s.mesh.Daemons {
		d.Kill() // so that its files hold still
	}
	s.must(filepath.WalkDir(s.mesh.Dir, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(said+string(data), "s3/cr") || strings.Contains(said+string(data), "s3%2Fcr") {
			return fmt.Errorf("the secret is in the status, the logs or %s", entry.Name())
		}
		return err
	}))
}

func TestDeployWaitsForItsSources(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(server.Close)
	s := newSceneOn(t, mesh.Config{Binary: binary}, 1)
	s.topology.Name = "ends"
	file := filepath.Join(s.TempDir(), "ends.yaml")
	s.must(os.WriteFile(file, fmt.Appendf(nil, `name: ends
operators:
  posted: {source: {type: http, listen: "127.0.0.1:0"}}
  down:   {source: {type: http, url: "%s/down"}}
  silent: {source: {type: http, url: "%[1]s/silent", timeout: 1h}}
  out:    {from: [posted, down, silent], sink: {type: file, path: out.jsonl}}
`, server.URL), 0o600))

	var status api.Status
	s.must(json.Unmarshal([]byte(s.run(s.home, "deploy", "--json", file)), &status))
	warnings := strings.Join(status.Warnings, "\n")
	for source, words := range map[string]string{"posted": "", "down": "down is trying again", "silent": "silent is still connecting"} {
		state := status.Operators[source].State
		if state == api.HealthConnecting { // as any may be, on a slow machine
			words = source + " is still connecting"
		}
		if !strings.Contains(warnings, words) || words == "" && strings.Contains(warnings, source+" is") {
			s.Errorf("%s is %s, and the warnings are %q", source, state, status.Warnings)
		}
	}
}
