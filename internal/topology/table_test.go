package topology_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/connector/sql"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestTheChangesOfATableMustGoStraightIntoItsJoins(t *testing.T) {
	const text = `operators:
  s: {source: {type: sql, url: "sqlite:a", query: q, cursor: id}}
  t: {source: {type: sql, url: "sqlite:a", query: q, table: true}}
  u: {query: "SELECT k, COUNT(*) AS n FROM s GROUP BY k"}
  j: {query: "SELECT * FROM s JOIN t ON s.k = t.k"}
  copy: {from: t, sink: {type: sql, url: "sqlite:b", table: t}}`
	registry, path := &connector.Registry{}, filepath.Join(t.TempDir(), "t.yaml")
	if err := registry.Register(sql.Definitions()...); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{"FROM s GROUP", "FROM t GROUP", "must go straight into its joins"},
		{"table: true", "table: true, time: {field: at}", "neither `time:`"},
		{"table: true", "table: true, cursor: id", "may never end"},
	} {
		if err := os.WriteFile(path, []byte(strings.Replace(text, c.old, c.new, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		top, err := topology.Load(path, registry)
		if err == nil {
			err = top.Expand(nil)
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.want)
		}
	}
}
