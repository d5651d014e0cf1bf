package sql

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	ct "github.com/wlsp2p/wlsp2p/connector/connectortest"
	"github.com/wlsp2p/wlsp2p/connector/file"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestRotatedSQLiteLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	rotations := map[string]func(path string) error{
		"rename": func(path string) error { return os.Rename(path, path+".1") },
		"create": func(path string) error { return cmp.Or(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600)) },
		"copytruncate": func(path string) error {
			content, err := os.ReadFile(path)
			return cmp.Or(err, os.WriteFile(path+".1", content, 0o600), os.Truncate(path, 0))
		},
	}
	for name, rotate := range rotations {
		for _, down := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " down=", down), func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "out.db")
				var notices []string
				health := connector.NewHealth(func(string, error) {}, func(text string) { notices = append(notices, text) })
				start := func() []*connector.Batcher { // two sinks share the database
					return []*connector.Batcher{openBatcher(t, path, "a", health), openBatcher(t, path, "b", health)}
				}
				sinks := start()
				send(t, sinks, 1, 2)
				if down {
					ct.Must(t, cmp.Or(sinks[0].Close(), sinks[1].Close()))
				}
				if ct.Must(t, rotate(path)); down {
					sinks = start()
				}
				send(t, sinks, 2, 3) // the ledger had not heard of 2
				send(t, sinks, 4)
				for _, table := range []string{"a", "b"} {
					if old, now := numbersIn(t, path+".1", table), numbersIn(t, path, table); old != "1,2" || now != "3,4" {
						t.Errorf("%s had %s, and has %s", table, old, now)
					}
				}
				if len(notices) != 2 || !strings.Contains(notices[0], "goes on in a new database") {
					t.Errorf("notices %q", notices)
				}
			})
		}
	}
}

func TestRemovedSQLiteIsMadeAgain(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "out.db")
	sinks := []*connector.Batcher{openBatcher(t, path, "a", nil)}
	send(t, sinks, 1)
	ct.Must(t, os.Remove(path))
	send(t, sinks, 2)
	if got := numbersIn(t, path, "a"); got != "2" {
		t.Errorf("it has %s", got)
	}
}

func openBatcher(t *testing.T, path, table string, health *connector.Health) *connector.Batcher {
	t.Helper()
	env := connector.Env{Spec: &topology.Connector{Path: path}, Health: health}
	env.Spec.Table, env.Operator = table, table
	at, err := file.Locate(env.Spec, true, nil)
	ct.Must(t, err)
	db, err := NewSink(env, at)
	ct.Must(t, err)
	batcher := connector.NewBatcher(env, connector.Once(env, db))
	t.Cleanup(func() { _ = batcher.Close() })
	ct.Must(t, batcher.Open(ct.Context(t), nil))
	return batcher
}

func send(t *testing.T, sinks []*connector.Batcher, numbers ...uint64) {
	t.Helper()
	for _, sink := range sinks {
		for _, n := range numbers {
			records := []record.Record{{Data: fmt.Appendf(nil, `{"n":%d}`, n)}}
			if w := sink.Write(ct.Context(t), records, []work.Place{{Lane: "in", Offset: n}}); w.Left > 0 {
				t.Fatalf("record %d: %+v", n, w)
			}
		}
	}
}

func numbersIn(t *testing.T, path, table string) (numbers string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	ct.Must(t, err)
	defer db.Close()
	ct.Must(t, db.QueryRowContext(t.Context(), "SELECT group_concat(n) FROM "+table).Scan(&numbers))
	return numbers
}
