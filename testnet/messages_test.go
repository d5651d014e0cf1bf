package testnet_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/connector/testserver"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// awaitAnswer repeats a GET until its answer has some words, or until it lacks them.
func (s *scene) awaitAnswer(url, token, words string, has bool) {
	s.Helper()
	s.await(func() error {
		request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil)
		s.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK || strings.Contains(string(body), words) != has {
			return fmt.Errorf("the answer is %s and %.300q; with %q should be %v", response.Status, body, words, has)
		}
		return nil
	})
}

func TestATimerKeepsItsBeatThroughAMoveAndACrash(t *testing.T) {
	const every = 70 * time.Millisecond
	s := newSceneOn(t, mesh.Config{Binary: binary}, 3) // on loopback
	s.run(s.home, "deploy", s.write(fmt.Sprintf(`
operators:
  ticks: {source: {type: timer, every: %v}}
  out: {from: ticks, sink: {type: file, path: ticks.jsonl}}
`, every)))
	var ticks []time.Time
	goesOn := func() {
		from := time.Now()
		s.await(func() error {
			text, _ := os.ReadFile(filepath.Join(s.topology.Dir, "ticks.jsonl")) // which may be yet to come
			ticks = nil
			for line := range strings.Lines(string(text)) {
				var tick struct{ Time time.Time }
				if json.Unmarshal([]byte(line), &tick) == nil {
					ticks = append(ticks, tick.Time)
				}
			}
			if len(ticks) < 3 || ticks[len(ticks)-3].Before(from) {
				return fmt.Errorf("there are %d ticks, and not three new ones", len(ticks))
			}
			return nil
		})
	}
	goesOn()
	s.migrate("ticks", s.mesh.Daemons[1])
	goesOn()
	s.mesh.Daemons[1].Kill()
	goesOn()
	for i := 1; i < len(ticks); i++ {
		if step := ticks[i].Sub(ticks[i-1]); step <= 0 || step%every != 0 {
			t.Errorf("%v follows %v", ticks[i], ticks[i-1])
		}
	}
}

func TestARequestIsAnsweredByWayOfAnotherDaemon(t *testing.T) {
	s := newSceneOn(t, mesh.Config{Binary: binary}, 2) // on loopback
	addr, err := testserver.FreeAddr()
	s.must(err)
	deploy := func(factor int) {
		s.run(s.home, "deploy", s.write(fmt.Sprintf(`
operators:
  in: {source: {type: http, listen: %q, reply: true}, place: {allow: %s}}
  times: {query: "STREAM META('query').who AS who, n * %d AS n FROM in", place: {allow: %s}}
  answer: {from: times, sink: {type: reply, body: "{who} has {n}"}}
  latest: {from: times, sink: {type: prometheus, metric: asked, value: n, labels: who}}
`, addr, s.mesh.Daemons[0].Name, factor, s.home.Name)))
	}
	deploy(2)
	s.awaitAnswer("http://"+addr+"/?who=a&n=4", "", "a has 8", true)
	home, err := api.ReadEndpoint(s.home.Dir)
	s.must(err)
	const gauge = `asked{who="a"} 8`
	s.awaitAnswer(home.URL+"/metrics", home.Token, gauge, true)

	deploy(3)
	s.awaitAnswer("http://"+addr+"/?who=b&n=4", "", "b has 12", true)
	s.awaitAnswer(home.URL+"/metrics", home.Token, gauge, true)
	s.run(s.home, "remove", s.topology.Name)
	s.awaitAnswer(home.URL+"/metrics", home.Token, gauge, false)
}
