package ledger

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/query/step"
	"github.com/wlsp2p/wlsp2p/internal/query/timestamp"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func TestOpenWindowsOfTheFirstVersionGoOnOrAreRefusedByName(t *testing.T) {
	windows := func(version int, span, origin int64) *topology.Topology {
		top := plantest.Topology(keyedChain)
		k := top.Operator("k")
		k.Script, k.Step = nil, &step.Step{Version: version, Group: &step.Group{Size: span, Slide: span, Origin: origin}}
		return top
	}
	for span, want := range map[int64]string{timestamp.Day: "", timestamp.Week: "the query k has open windows of weeks that start on Thursday"} {
		b := newBook(t, windows(1, span, 0))
		k := b.start("k@a")[0]
		b.Apply(b.next(k, setKey("1")))
		b.update(windows(step.Version, span, timestamp.Origin(span)))
		if got := b.Head().Refusal; !strings.Contains(got, want) || want == "" && got != "" || b.count(keysTag) != 2 {
			t.Errorf("windows of %s: the refusal is %q, and %d keys are left", timestamp.Span(span), got, b.count(keysTag))
		}
	}
}
