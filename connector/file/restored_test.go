package file

import (
	"slices"
	"testing"

	"github.com/wlsp2p/wlsp2p/connector"
)

func TestARestoredArchiveCutsOffNothing(t *testing.T) {
	want := []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}
	for _, live := range []bool{true, false} {
		r := place{t, t.TempDir(), nil}.sink("%Y.jsonl", "", func(env *connector.Env) { env.Incarnation, env.Host.Live = "first", live })
		r.write(recordsOf(`{"n":1}`)...)
		r.roll(false)
		r.commit()
		backedUp := r.committed
		r.write(recordsOf(`{"n":2}`)...)

		r.committed, r.env.Incarnation = backedUp, "restored"
		r.restart()
		r.write(recordsOf(`{"n":3}`)...)
		r.flush()
		if got := slices.Sorted(slices.Values(r.read("*.jsonl", ""))); !slices.Equal(got, want) {
			t.Errorf("with a live source %v, the files %q have %q", live, r.names(), got)
		}
	}
}
