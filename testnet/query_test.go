package testnet_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
	"github.com/wlsp2p/wlsp2p/testnet/internal/workload"
)

// What the workload's queries should answer. A straggler is too late for every
// window and join, and no other event is.
var answersInSQL = map[string]string{
	"tumbling": "SELECT key, COUNT(*) AS count, SUM(n) AS sum, MAX(n) AS n FROM events WHERE NOT straggler GROUP BY key, at / 2000",
	"sliding": `SELECT events.key % 3 AS third, COUNT(*) AS count, SUM(n) AS sum, MAX(n) AS n FROM events, json_each('[0, 1, 2]') back
		WHERE NOT straggler GROUP BY third, at / 2000 - back.value`,
	"pairs":  "SELECT key, e.n, r.n AS reply FROM events e JOIN replies r USING (key) WHERE NOT straggler AND abs(e.at - r.at) <= 2000",
	"named":  "SELECT key, n, name FROM events LEFT JOIN names USING (key)",
	"missed": "SELECT * FROM events WHERE straggler",
	"behind": "SELECT * FROM events WHERE straggler",
}

// answersGrow waits until each query has answered for a later event than any has now.
func (s *scene) answersGrow() {
	s.Helper()
	latest := func(query string) int {
		keys := s.latest("out-" + query)
		return slices.Max(keys[:])
	}
	mark := latest("named") // which waits for no window
	s.await(func() error {
		for _, query := range workload.Queries {
			if n := latest(query); n <= mark {
				return fmt.Errorf("%s is at event %d, and has not passed %d", query, n, mark)
			}
		}
		return nil
	})
}

func TestQueriesAreExactThroughFaults(t *testing.T) {
	// With its twenty stages, each of the three costs as much as three usual daemons.
	s := startScene(admitDaemons(t, 9), t, mesh.Config{Binary: binary, Isolated: noIsolation == nil}, 3)
	clear(s.topology.Operators)
	s.must(s.topology.AddQueries(2*numbers, 2*rate))
	s.run(s.home, "deploy", s.save(s.topology))
	s.answersGrow()

	victim := s.bystander()
	for _, query := range workload.Queries {
		s.migrate(query, victim)
	}
	s.answersGrow()
	victim.Kill()
	s.answersGrow()
	s.restart(victim)

	for _, query := range workload.Queries {
		s.steer("scale", query, "3")
	}
	s.answersGrow()
	supervisor := s.supervisor()
	s.must(supervisor.Freeze())
	s.answersGrow()
	s.must(supervisor.Thaw())
	s.answersGrow()

	s.topology.Operators["events"].Source.Rate, s.topology.Operators["replies"].Source.Rate = 0, 0
	s.run(s.home, "deploy", "--wait", s.save(s.topology))
	answers, err := s.topology.Answers()
	s.must(err)
	sqlite := oracle{s.topology.Dir, map[string]string{"events": "key n at straggler", "replies": "key n at", "names": "key name"}}
	for name, sql := range answersInSQL {
		sqlite.agrees(t, name, sql, answers[name])
	}
}

// The source sends two records and then nothing, but never ends. Their window
// closes all the same, with a user's function on each side of it.
func TestAnIdleInputDoesNotStallAWindow(t *testing.T) {
	s := newScene(t, 1)
	file := filepath.Join(s.topology.Dir, "idle.yaml")
	s.must(os.WriteFile(filepath.Join(s.topology.Dir, "f.js"), []byte("export const twice = (n) => 2 * n;"), 0o600))
	s.must(os.WriteFile(file, []byte(`
name: work
operators:
  quiet:
    code: |
      export function start(ctx) {
        if (!ctx.state) for (const n of [1, 2]) { ctx.state = true; ctx.emit({n, at: 1700000000000 + n}) }
        setInterval(() => {}, 1000)
      }
    time: {field: at, idle: 200ms}
  silent: {code: 'export function start() { setInterval(() => {}, 1000) }', time: {field: at, idle: 200ms}}
  both: {from: [quiet, silent], code: 'export default (r) => r'}
  sums: {query: 'STREAM twice(SUM(twice(n))) AS sum FROM both WINDOW TUMBLING 1s', functions: f.js}
  out: {from: sums, sink: {type: file, path: out.jsonl}}
`), 0o600))
	s.run(s.home, "deploy", file)
	s.await(func() error {
		if lines, err := s.topology.Lines("out"); strings.Join(lines, " ") != `{"sum":12}` {
			return errors.Join(fmt.Errorf("the output is %q", lines), err)
		}
		return nil
	})
}
