package testnet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// ticker has no ctx.state, so it would start over if it were restarted.
const ticker = `
  ticks:
    code: |
      export function start(ctx) {
        let n = 0;
        setInterval(() => ctx.emit({ n: n++, odd: n % 2 == 0, pad: "x".repeat(8000) }), 20);
      }`

// A studio is a scene whose topologies are written out, in one folder.
type studio struct {
	*scene
	dir string
}

func newStudio(t *testing.T, daemons int) studio { return studio{newScene(t, daemons), t.TempDir()} }

func (s studio) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s studio) file(name, operators string) string {
	return s.write(name+".yaml", "name: "+name+"\noperators:"+operators+"\n")
}

func (s studio) deploy(name, operators string, flags ...string) {
	s.Helper()
	s.run(s.home, slices.Concat([]string{"deploy"}, flags, []string{s.file(name, operators)})...)
}

// read deploys a topology that writes a query's results to a file of its name.
func (s studio) read(name, query string) {
	s.Helper()
	s.deploy(name, fmt.Sprintf("\n  q: {query: %q}\n  out: {from: q, sink: {type: file, path: %s.jsonl}}", query, name))
}

// lines returns the whole lines of a topology's file.
func (s studio) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name+".jsonl")) // it may not exist yet
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

func (s studio) grows(names ...string) {
	s.Helper()
	for _, name := range names {
		had := len(s.lines(name))
		s.await(func() error {
			if n := len(s.lines(name)); n < had+10 {
				return fmt.Errorf("%s has gone from %d lines to only %d", name, had, n)
			}
			return nil
		})
	}
}

// counts checks that a file's lines count up by a step, from wherever they start.
func (s studio) counts(name, format string, step int) {
	s.Helper()
	got, first := s.lines(name), 0
	_, err := fmt.Sscanf(got[0], format, &first)
	s.must(err)
	want := make([]string, len(got))
	for i := range want {
		want[i] = fmt.Sprintf(format, first+i*step)
	}
	s.must(workload.CompareLines(want, got))
}

// shows waits until a topology's status, as JSON, has some words and lacks those that begin with !.
func (s studio) shows(name string, words ...string) api.Status {
	s.Helper()
	status, err := s.home.AwaitStatus(s.ctx, name, func(status api.Status) error {
		text, err := json.Marshal(status)
		for _, word := range words {
			if word, unwanted := strings.CutPrefix(word, "!"); strings.Contains(string(text), word) == unwanted {
				return fmt.Errorf("waiting for %q in %s", words, text)
			}
		}
		return err
	})
	s.must(err)
	return status
}

const running = `"state":"running"`

func TestAStreamIsExactAcrossTopologiesThroughKills(t *testing.T) {
	s := newStudio(t, 4)
	var input strings.Builder
	var all, windows []string
	for n := range 2 * numbers {
		fmt.Fprintf(&input, `{"n":%d,"at":%d}`+"\n", n, 1e12+n*1000)
		all = append(all, fmt.Sprintf(`{"n":%d}`, n))
		if n%2 == 0 {
			windows = append(windows, fmt.Sprintf(`{"n":%d,"count":2}`, n))
		}
	}
	s.write("in.jsonl", input.String())
	producer := func(rate string) string {
		return fmt.Sprintf(`
  in: {source: {type: file, path: in.jsonl%s}, time: {field: at}}
  relay: {from: in, place: {deny: [%s]}, code: "export default (r) => r"}`, rate, s.home.Name)
	}
	s.read("all", "STREAM n FROM feed.relay")
	s.read("windows", "STREAM MIN(n) AS n, COUNT(*) AS count FROM feed.relay WINDOW TUMBLING 2s")
	s.shows("all", `"state":"pending"`, `no topology is named \"feed\"`)
	s.deploy("feed", producer(fmt.Sprint(", rate: ", 2*rate)))
	s.grows("all", "windows")

	for _, find := range []func() string{
		func() string { return s.shows("feed", running).Operators["relay"].Channels[0].Peer },
		func() string { return s.shows("feed", running).Operators["relay"].Instances[0].Peer },
		func() string {
			s.run(s.home, "migrate", "all/feed.relay", s.mesh.Daemons[1].Name)
			return s.mesh.Daemons[1].Name
		},
		func() string { return s.shows("feed", running).Supervisor },
	} {
		victim := s.mesh.Daemon(find())
		if victim.Kill(); victim != s.home {
			s.grows("all", "windows")
		}
		s.restart(victim)
	}
	s.grows("all", "windows")
	s.deploy("feed", producer(""), "--wait")
	for name, want := range map[string][]string{"all": all, "windows": windows} {
		s.must(s.home.AwaitFinish(s.ctx, name))
		s.must(workload.CompareLines(want, s.lines(name)))
	}
}

func TestReadersShareChannels(t *testing.T) {
	s := newStudio(t, 1)
	s.deploy("feed", ticker+`
  numbers: {from: ticks, code: "export default (r) => ({ n: r.n })", deterministic: false}
  out: {from: numbers, sink: {type: file, path: feed.jsonl}}`)
	s.grows("feed")
	for _, c := range []struct{ name, query, says string }{
		{"first", "STREAM n FROM feed.ticks WHEN odd", "created channel 1, which carries n, odd when odd."},
		{"same", "STREAM n FROM feed.ticks WHEN odd", "reused channel 1"},
		{"fewer", "STREAM n FROM feed.ticks WHEN odd AND n % 3 = 0", "built on channel 1"},
		{"wider", "STREAM LENGTH(pad) AS pad FROM feed.ticks WHEN odd", "widened channel 1, which carries n, odd, pad when odd."},
		{"other", "STREAM * FROM feed.numbers", "created channel 1, which carries whole records."},
	} {
		s.read(c.name, c.query)
		if out := s.run(s.home, "explain", c.name); !strings.Contains(out, c.says) {
			t.Errorf("explain %s lacks %q:\n%s", c.name, c.says, out)
		}
	}
	s.grows("first", "fewer", "wider", "other")
	s.counts("feed", `{"n":%d}`, 1)
	s.counts("first", `{"n":%d}`, 2)
	s.counts("fewer", `{"n":%d}`, 6)
	s.counts("wider", `{"pad":%d}`, 0)
	s.counts("other", `{"n":%d}`, 1)
	if out := s.run(s.home, "status", "feed"); !strings.Contains(out, "first, same, fewer, wider") {
		t.Errorf("the status lacks the subscribers:\n%s", out)
	}

	_, err := s.home.Run(s.ctx, "deploy", s.file("feed", ticker+"\n  echo: {query: STREAM * FROM first.q}"))
	s.failsWith(err, "cycle: feed reads first.q, and first reads feed.ticks")

	s.run(s.home, "remove", "--now", "--force", "same")
	s.read("fewer", "STREAM * FROM feed.numbers")
	s.shows("feed", `!"topology":"same"`, `!"built on"`)

	s.run(s.home, "remove", "--now", "--force", "feed")
	s.shows("first", `"state":"pending"`, "feed was removed")
	s.deploy("feed", ticker)
	s.shows("first", running, "feed.ticks has had a gap")
	s.shows("other", `"state":"pending"`, `feed has no operator \"numbers\"`)
	s.grows("first")
}

func TestAPeerGetsOneCopyOfAChannelAndNoneWithoutReaders(t *testing.T) {
	s := newStudio(t, 4)
	far := s.mesh.Daemons[0]
	s.deploy("feed", ticker+"\n    place: {allow: ["+far.Name+"]}")
	readers := []string{"a", "b", "c"}
	for _, name := range readers {
		s.read(name, "STREAM LENGTH(pad) AS pad FROM feed.ticks")
		s.run(s.home, "migrate", name+"/feed.ticks", s.home.Name)
	}
	if slices.Contains(s.shows("feed").Keepers, s.home.Name) {
		t.Fatalf("%s keeps the producer's ledger, and so gets its records anyway", s.home.Name)
	}
	// sent returns the bytes that home has had from the producer, in records.
	sent := func() float64 {
		var peers []api.Peer
		s.must(json.Unmarshal([]byte(s.run(s.home, "peers", "--json")), &peers))
		return float64(peers[slices.IndexFunc(peers, func(p api.Peer) bool { return p.Name == far.Name })].BytesIn) / 8000
	}
	// copies returns how many times over home is sent what the producer makes next.
	copies := func() float64 {
		made := func() float64 { return float64(s.shows("feed").Operators["ticks"].Out) }
		from := made()
		before := sent()
		s.await(func() error {
			if n := made(); n < from+50 {
				return fmt.Errorf("the producer has gone from %g records to only %g", from, n)
			}
			return nil
		})
		return (sent() - before) / (made() - from)
	}
	// A backlog can spoil one count, so they are repeated.
	awaitCopies := func(who string, least, most float64) {
		s.await(func() error {
			if n := copies(); n < least || n > most {
				return fmt.Errorf("%s: %.2f copies", who, n)
			}
			return nil
		})
	}
	s.grows(readers...)
	awaitCopies("three readers on one peer", 0.7, 1.5)
	for _, name := range readers {
		s.run(s.home, "remove", "--now", "--force", name)
	}
	s.shows("feed", `"subscribers":[]`)
	awaitCopies("a peer with no readers", 0, 0.2)
}

func TestALiveQuery(t *testing.T) {
	s := newStudio(t, 1)
	s.deploy("feed", ticker)
	_, err := s.home.Run(s.ctx, "query", "STREAM n FROM feed.tick")
	s.failsWith(err, `feed has no operator "tick"; did you mean "ticks"?`)

	start := func(name string) (stop func()) {
		out, err := os.Create(filepath.Join(s.dir, name+".jsonl"))
		s.must(err)
		ctx, cancel := context.WithCancel(s.ctx)
		done := make(chan error)
		go func() { done <- s.home.Stream(ctx, out, "query", "STREAM n FROM feed.ticks WHEN odd") }()
		s.grows(name)
		return func() {
			cancel()
			if <-done == nil {
				t.Error("the query ended by itself")
			}
			s.must(out.Close())
		}
	}
	start("live")()
	s.counts("live", `{"n":%d}`, 2)
	s.shows("feed", `"subscribers":[]`)

	stop := start("orphan")
	s.home.Kill()
	stop()
	s.restart(s.home)
	s.shows("feed", `"subscribers":[]`)
	if out := s.run(s.home, "status"); strings.Contains(out, "query-") {
		t.Errorf("a query is left behind:\n%s", out)
	}
}
