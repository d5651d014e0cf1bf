//go:build amd64 || arm64

package testnet_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
)

const timedTopology = `
operators:
  in: {source: {type: http, listen: "127.0.0.1:0"}}
  timers:
    from: in
    key: id
    code: |
      export default (r, ctx) => { ctx.setTimer(1000); return {taken: r.id} }
      export const timer = (ctx) => ({fired: ctx.key})
  windows: {query: 'STREAM COUNT(*) AS counted FROM "in" WINDOW TUMBLING 1s'}
  out: {from: [timers, windows], sink: {type: file, path: out.jsonl}}
`

// A timedJob gives each record a timer, and counts it in a window.
type timedJob struct {
	*scene
	on   board
	dir  string
	sent int
}

func (s *scene) startTimedJob(on board) *timedJob {
	s.Helper()
	j := &timedJob{scene: s, on: on, dir: s.TempDir()}
	path := filepath.Join(j.dir, "timed.yaml")
	s.must(os.WriteFile(path, []byte(timedTopology), 0o600))
	s.run(on.Daemon, "deploy", path)
	return j
}

// send posts a record, and waits until its timer is set.
func (j *timedJob) send() {
	j.Helper()
	j.sent++
	j.await(func() error {
		status, err := j.on.Status(j.ctx, "timed")
		url, listens := strings.CutPrefix(status.Operators["in"].Detail, "listening on ")
		if err != nil || !listens || status.State != api.Running {
			return fmt.Errorf("the source does not listen (%w)", err)
		}
		response, err := http.Post(url, "application/json", strings.NewReader(fmt.Sprintf(`{"id":%d}`, j.sent))) //nolint:noctx // the source answers or closes
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	j.awaitOutput("taken")
}

// awaitOutput waits until every record has had some results, once each.
func (j *timedJob) awaitOutput(results ...string) {
	j.Helper()
	j.await(func() error {
		text, _ := os.ReadFile(filepath.Join(j.dir, "out.jsonl"))
		got := map[string]int{}
		for line := range strings.Lines(string(text)) {
			var r struct{ Taken, Fired, Counted int }
			_ = json.Unmarshal([]byte(line), &r) // it may be half written
			got["taken"], got["fired"], got["counted"] = got["taken"]+min(r.Taken, 1), got["fired"]+min(r.Fired, 1), got["counted"]+r.Counted
		}
		if slices.ContainsFunc(results, func(result string) bool { return got[result] != j.sent }) {
			return fmt.Errorf("of %d records: %v\n%s", j.sent, got, text)
		}
		return nil
	})
}

func (j *timedJob) settles() {
	j.Helper()
	j.awaitOutput("taken", "fired", "counted")
}

func TestSettingTheClockLosesNoRecordTimerOrWindow(t *testing.T) {
	s := newBoardScene(t)
	b := s.addBoard(to1970())
	s.home.Kill()
	j := s.startTimedJob(b)
	for _, shift := range []time.Duration{0, -3 * time.Hour, 0} {
		j.send()
		b.set(shift)
		j.settles() // with no record to wake anything
		j.send()
		j.settles()
	}

	// Alone, it cannot tell whether a timer from before the boot is due.
	j.send()
	b.reboot(to1970())
	j.send()
	j.awaitOutput("counted")
	b.set(0)
	j.settles()
}

func TestABoardThatBootsInThePastKeepsTheMeshsTime(t *testing.T) {
	s := newBoardScene(t)
	b := s.addBoard(0)
	j := s.startTimedJob(b)
	for _, operator := range []string{"timers", "windows"} {
		s.run(b.Daemon, "migrate", "timed/"+operator, b.Name)
	}
	j.send()
	b.reboot(to1970())
	for _, operator := range []string{"timers", "windows"} {
		s.run(b.Daemon, "migrate", "timed/"+operator, b.Name)
	}
	j.send()
	j.settles()
	j.send()
	b.set(0)
	j.settles()
}
