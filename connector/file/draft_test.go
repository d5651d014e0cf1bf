package file

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// A stage stands in for the instance and the ledger of a sink.
type stage struct {
	*folder
	config    SinkConfig
	sink      *sink
	committed []byte
	latest    []byte
	notices   []string
}

func newStage(t tester, dir, name string) *stage {
	s := &stage{folder: &folder{tester: t, dir: dir}}
	s.config = SinkConfig{
		Spec:   &topology.Connector{Path: s.path(name), Format: strings.Split(name, ".")[1]},
		At:     Location{dir, name},
		Health: connector.NewHealth(func(string, error) {}, func(text string) { s.notices = append(s.notices, text) }),
	}
	return s
}

func stageWith(t *testing.T, name, old string) *stage {
	s := newStage(t, t.TempDir(), name)
	s.append(name, old)
	s.age(name, time.Hour)
	t.Cleanup(s.crash)
	return s
}

// crash lets go of the files, and does nothing that Close would do beside.
func (s *stage) crash() {
	if s.sink != nil {
		s.sink.state.First = nil
		check(s, s.sink.Close())
	}
	s.sink = nil
}

func (s *stage) prepare() *sink {
	s.Helper()
	s.crash()
	made, err := NewSink(context.Background(), s.config)
	check(s, err)
	s.sink = made.(*sink)
	return s.sink
}

// restart opens a new sink, and does not yet commit what that returns.
func (s *stage) restart() {
	s.Helper()
	var err error
	s.latest, err = s.prepare().Open(s.committed)
	check(s, err)
}

func (s *stage) commit() { s.committed = s.latest }

// try reports false if the sink asks for a commit first.
func (s *stage) try(data string) bool {
	s.Helper()
	checkpoint, _, err := s.sink.Write([]record.Record{{Data: []byte(data)}})
	if s.latest = checkpoint; errors.Is(err, connector.ErrCommitFirst) {
		return false
	}
	check(s, err)
	return true
}

// put writes a record, and commits that.
func (s *stage) put(data string) {
	s.Helper()
	for s.commit(); !s.try(data); {
		s.commit()
	}
	s.commit()
}

// has checks all of the folder, given as name=text between spaces.
func (s *stage) has(want string) {
	s.Helper()
	entries, err := os.ReadDir(s.dir)
	check(s, err)
	var files []string
	for _, e := range entries {
		files = append(files, e.Name()+"="+strings.ReplaceAll(s.text(e.Name()), "\n", ";"))
	}
	if got := strings.Join(files, " "); got != want {
		s.Fatalf("the folder has %q, want %q", got, want)
	}
}

func (s *stage) noticed(parts ...string) {
	s.Helper()
	for i := range max(len(parts), len(s.notices)) {
		if len(parts) != len(s.notices) || !strings.Contains(s.notices[i], parts[i]) {
			s.Fatalf("notices %q, want %q", s.notices, parts)
		}
	}
	s.notices = nil
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode() != want {
		t.Errorf("%s is not %v: %v, %v", path, want, info.Mode(), err)
	}
}

func TestJobReplacesAFileOnlyWhenItHasSucceeded(t *testing.T) {
	s := stageWith(t, "out.jsonl", "old\n")
	s.restart()
	s.try("0")
	s.restart() // before any commit
	s.put("1")
	s.try(`"never committed"`)
	s.restart()
	s.put("2")
	s.has(".out.jsonl.wlsp2p-draft=1;2; out.jsonl=old;")

	for _, sink := range []func() *sink{s.prepare, func() *sink { return s.sink }, s.prepare} {
		check(t, sink().Finish(s.committed))
		s.has("out.jsonl=1;2;")
		if _, err := s.config.At.lock(0); !errors.Is(err, ErrLocked) {
			t.Errorf("a second sink: %v", err)
		}
	}
	s.restart()
	s.has("out.jsonl=1;2;")
	wantMode(t, s.path("out.jsonl"), 0o600)
	s.noticed()
}

func TestJobWithNoRecordsReplacesAFileToo(t *testing.T) {
	s := stageWith(t, "out.json", "[1]")
	s.restart()
	check(t, s.sink.Finish(s.latest))
	s.has("out.json=[;];")
}

func TestDraftLeavesNoLitter(t *testing.T) {
	s := stageWith(t, "out.jsonl", "old\n")
	s.restart()
	s.put("1")
	s.sink.Abandon()
	s.has("out.jsonl=old;")
	_, err := s.prepare().Open(s.committed)
	wantError(t, err, "has been removed or changed")
	wantError(t, s.sink.Finish(s.committed), "has been removed or changed")
	s.has("out.jsonl=old;")

	s.committed = nil
	s.restart()
	s.truncate("out.jsonl") // so that the next needs no draft
	s.restart()
	s.has("out.jsonl=")
}

func TestLinkStaysALink(t *testing.T) {
	for _, confined := range []bool{true, false} {
		s := newStage(t, t.TempDir(), "link.jsonl")
		s.append("real/out.jsonl", "old\n")
		check(t, os.Symlink(filepath.Join("real", "out.jsonl"), s.path("link.jsonl")))
		if !confined {
			s.config.At = Location{name: s.path("link.jsonl")}
		}
		s.restart()
		s.put("1")
		check(t, s.sink.Finish(s.committed))
		s.committed, s.config.SetAside = nil, true
		s.restart()
		s.put("2")
		s.crash()
		wantText(t, s.path("link.jsonl"), "2\n")
		s.dir = s.path("real")
		s.has("out.1.jsonl=1; out.jsonl=2;")
	}
}

func TestDraftIsNotWrittenThroughALink(t *testing.T) {
	s := stageWith(t, "out.jsonl", "old\n")
	s.append("precious", "kept\n")
	check(t, os.Symlink("precious", s.path(".out.jsonl.wlsp2p-draft")))
	s.restart()
	s.put("1")
	wantText(t, s.path("precious"), "kept\n")
}

func TestLiveSinkSetsAFileAsideOnce(t *testing.T) {
	s := stageWith(t, "out.json", "[1]")
	s.append("out.1.json", "first")
	s.config.SetAside = true
	s.prepare()
	s.has("out.1.json=first out.json=[1]")
	s.restart()
	s.restart() // before the commit
	s.put("2")
	s.restart()
	s.has("out.1.json=first out.2.json=[1] out.json=[;2;];")
	s.noticed("out.json was not empty, so it is now out.2.json")
	wantMode(t, s.path("out.json"), 0o600)
}

func TestNameAsideIsNoneThatASourceReads(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"out.jsonl.gz", "in.jsonl", "out.1.jsonl.gz"},
		{"out.jsonl", "out.1.jsonl", "out.2.jsonl"},
		{"out.jsonl", "out.?.jsonl", "out.10.jsonl"},
		{"out.jsonl", "*.*.jsonl", "out.jsonl.1"},
	} {
		s := stageWith(t, c.name, "old")
		s.config.SetAside, s.config.Others = true, []*topology.Connector{{Path: s.path(c.source), Written: c.source}}
		s.restart()
		wantText(t, s.path(c.want), "old")
	}
}

func TestJobThatBecomesLivePublishesItsDraft(t *testing.T) {
	s := stageWith(t, "out.jsonl", "old\n")
	s.restart()
	s.put("1")
	s.config.SetAside = true
	s.restart()
	s.restart() // before the commit
	s.put("2")
	s.has("out.1.jsonl=old; out.jsonl=1;2;")
}
