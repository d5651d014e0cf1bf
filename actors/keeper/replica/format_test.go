package replica

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Each folder of testdata is a store as some release wrote it, and never
// changes. It holds the topology "in:script k:keyed<in out:sink<k", kept by a
// alone, whose instance 1 holds k and has made 20 commits.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	stores, err := filepath.Glob("testdata/format*")
	if err != nil || len(stores) != format {
		t.Fatalf("there are %d sample stores for %d formats (%v)", len(stores), format, err)
	}
	for _, store := range stores {
		c := newCluster(t)
		if err := os.CopyFS(c.dirs["a"], os.DirFS(store)); err != nil {
			t.Fatal(err)
		}
		c.up("a")
		c.wait(time.Second)
		c.send("a", &wire.Claim{Incarnation: "x", Instance: 1})
		for _, part := range []wire.Load_Part{wire.Load_PART_CODE, wire.Load_PART_KEYS, wire.Load_PART_OUTPUTS} {
			page, err := c.leader().ledger.Load("a", &wire.Load{Instance: 1, Part: part, Holding: true}, 1<<20)
			if err != nil {
				t.Fatal(err)
			}
			c.other = append(c.other, wire.Mail{Body: page})
		}

		u, pages := plantest.Bodies[*wire.Grant](c.other)[0].Units[1], plantest.Bodies[*wire.Page](c.other)
		if u.Commits != 20 || u.Inputs["in/0"].Offset != 20 || u.Floor != 15 || u.Next != 20 || u.Counts.In != 20 {
			t.Errorf("%s: the unit is %v", store, u)
		}
		if keys := pages[1].Keys; string(pages[0].Code) != plantest.Code || len(keys) != 1 || string(keys[0].State) != "20" || keys[0].TimerMs != 1234 {
			t.Errorf("%s: the code is %q, and the keys are %v", store, pages[0].Code, keys)
		}
		if outputs := pages[2].Outputs; len(outputs) != 5 || string(outputs[4].Outputs.Data) != "20" {
			t.Errorf("%s: the outputs are %v", store, outputs)
		}
		if listing := c.keepers["a"].catalog.listings["t"]; listing.GetLastDeploy() != "v1" {
			t.Errorf("%s: the listing is %v", store, listing)
		}
	}
}
