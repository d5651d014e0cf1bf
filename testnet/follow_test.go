package testnet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// A webServer is a daemon, and the log that a server beside it would write.
type webServer struct {
	*scene
	daemon *mesh.Daemon
	log    string
	failed []string // its name and the path of each request
}

func (s *scene) addWebServer() *webServer {
	dir := s.TempDir()
	d, err := s.mesh.Add(s.ctx, "--label", "role=web", "--files", dir)
	s.must(err)
	return &webServer{scene: s, daemon: d, log: filepath.Join(dir, "access.log")}
}

func (w *webServer) write(suffix, text string) {
	f, err := os.OpenFile(w.log+suffix, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.must(err)
	_, err = f.WriteString(text)
	w.must(errors.Join(err, f.Close()))
}

func logEntry(clock, path string, status int) string {
	return fmt.Sprintf("192.0.2.1 - - [25/Dec/2026:%s +0100] \"GET %s HTTP/1.1\" %d 10 \"-\" \"curl\"\n", clock, path, status)
}

// requests returns the entries of 100 that fail, and 100 that do not.
func (w *webServer) requests() (text string) {
	for range 100 {
		path := fmt.Sprint("/", len(w.failed))
		w.failed = append(w.failed, w.daemon.Name+path)
		text += logEntry("13:00:00", path, 500) + logEntry("13:00:00", "/", 200)
	}
	return text
}

func TestWebLogsExampleThroughRotationAndAKill(t *testing.T) {
	s := newScene(t, 1)
	s.topology.Name = "web-logs"
	example := s.TempDir()
	s.must(os.CopyFS(example, os.DirFS("../examples/web-logs")))
	holds := func(name string, want []string, read func(line string) string) {
		s.Helper()
		slices.Sort(want)
		s.await(func() error {
			text, _ := os.ReadFile(filepath.Join(example, name)) // it may not exist yet
			var got []string
			for line := range strings.Lines(string(text)) {
				got = append(got, read(line))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				return fmt.Errorf("%s has %d lines, such as %q, and not the %d expected", name, len(got), got[:min(len(got), 4)], len(want))
			}
			return nil
		})
	}
	a, b := s.addWebServer(), s.addWebServer()
	caughtUp := func() {
		s.Helper()
		holds("failures.jsonl", slices.Concat(a.failed, b.failed), func(line string) string {
			var r struct{ Host, Path string }
			_ = json.Unmarshal([]byte(line), &r) // half a line is not among those expected
			return r.Host + r.Path
		})
	}
	s.must(s.mesh.AwaitLinks(s.ctx))

	a.write("", a.requests()) // b has no log yet
	s.run(s.home, "deploy", filepath.Join(example, "topology.yaml"))
	caughtUp()
	b.write("", b.requests())
	caughtUp()

	// a's log is renamed in the middle of a line, and b's is copied and truncated.
	text := a.requests()
	a.write("", text[:len(text)/2+7])
	s.must(os.Rename(a.log, a.log+".1"))
	a.write("", a.requests())
	a.write(".1", text[len(text)/2+7:])
	b.write("", b.requests())
	s.must(exec.Command("cp", b.log, b.log+".1").Run())
	s.must(os.Truncate(b.log, 0))
	b.write("", b.requests())
	caughtUp()

	// b is killed with lines on their way, and misses two rotations.
	s.awaitKeepers(3, s.mesh.Daemons...)
	b.write("", b.requests())
	b.daemon.Kill()
	b.write("", b.requests())
	s.must(os.Rename(b.log+".1", b.log+".3"))
	s.must(os.Rename(b.log, b.log+".2"))
	s.must(exec.Command("gzip", b.log+".2").Run())
	b.write(".1", b.requests())
	b.write("", b.requests())
	a.write("", a.requests())
	s.restart(b.daemon)
	caughtUp()

	traffic := []string{"start,host,requests,bytes"}
	for _, w := range []*webServer{a, b} {
		w.write("", "not an entry\n"+logEntry("13:05:00", "/", 200))
		traffic = append(traffic, fmt.Sprintf("2026-12-25T12:00:00.000Z,%s,%d,%d", w.daemon.Name, 2*len(w.failed), 20*len(w.failed)))
	}
	holds("traffic.csv", traffic, strings.TrimSpace)
	holds("unparsed.jsonl", []string{`{"host":"d2","line":"not an entry"}`, `{"host":"d3","line":"not an entry"}`}, strings.TrimSpace)
	caughtUp()
}

func TestSinksFileIsRotatedAroundKills(t *testing.T) {
	s := newScene(t, 1)
	s.topology.Name = "copy"
	dir := s.TempDir()
	in, out := &webServer{scene: s, log: filepath.Join(dir, "in.log")}, filepath.Join(dir, "out.csv")
	s.must(os.WriteFile(out, []byte("old\n"), 0o600))
	s.must(os.WriteFile(filepath.Join(dir, "copy.yaml"), []byte(`
operators:
  in: {source: {type: file, path: in.log, format: jsonl, follow: true, rate: 2000}}
  out: {from: in, sink: {type: file, path: out.csv}}
`), 0o600))
	s.run(s.home, "deploy", filepath.Join(dir, "copy.yaml"))

	var want, files []string
	goesOn := func() { // it returns with records still on their way
		s.Helper()
		for range 400 {
			in.write("", fmt.Sprintf("{\"n\":%d}\n", len(want)))
			want = append(want, fmt.Sprint(len(want)))
		}
		s.await(func() error {
			if text, _ := os.ReadFile(out); strings.Count(string(text), "\n") < 20 {
				return fmt.Errorf("out.csv has only %q", text)
			}
			return nil
		})
	}
	rotated := func() string {
		files = append(files, fmt.Sprint(out, ".", len(files)+1))
		return files[len(files)-1]
	}
	for _, kill := range []bool{false, true} {
		for _, rotate := range []func() error{
			func() error { return os.Rename(out, rotated()) },
			func() error { return errors.Join(exec.Command("cp", out, rotated()).Run(), os.Truncate(out, 0)) },
		} {
			if goesOn(); kill {
				s.home.Kill()
			}
			if s.must(rotate()); kill {
				s.restart(s.home)
			}
		}
	}
	goesOn()
	s.await(func() error {
		var got []string
		for _, file := range append(files, out) {
			text, _ := os.ReadFile(file)
			rows, ok := strings.CutPrefix(string(text), "n\n")
			if got = append(got, strings.Fields(rows)...); !ok && rows != "" { // a kill may come before its first commit
				return fmt.Errorf("%s has no header", file)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the files have %d rows, and not the %d expected in order", len(got), len(want))
		}
		return nil
	})
	if old, err := os.ReadFile(filepath.Join(dir, "out.1.csv")); string(old) != "old\n" {
		t.Errorf("what was there is now %q: %v", old, err)
	}
}
