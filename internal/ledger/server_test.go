package ledger

import (
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func TestALaneThatIsMadeAnewHasAnotherLineage(t *testing.T) {
	const with, without = "in:mqtt k:keyed<in out:mqtt<k", "in:mqtt out:mqtt<in"
	b := newBook(t, plantest.Topology(with))
	source, keyed := b.place.Lineage("in/0"), b.place.Lineage("k/0")
	b.update(plantest.Topology(without))
	b.update(plantest.Topology(with))
	again := b.place.Lineage("k/0")
	b.update(plantest.Topology(with))
	if b.place.Lineage("in/0") != source || again == keyed || b.place.Lineage("k/0") != again {
		t.Errorf("%s and %s have become %s and %s", source, keyed, b.place.Lineage("in/0"), b.place.Lineage("k/0"))
	}
	if b.Recover(1<<48, &wire.Keeper{Id: 2, Peer: "a"}); b.place.Lineage("in/0") == source {
		t.Error("offsets that `recover` may have lost keep their ids")
	}
}

func TestAnUpdateMayNotLoseABacklogOrReadAFollowedFileAgain(t *testing.T) {
	version := func(change func(in, out *topology.Operator)) *topology.Topology {
		top := plantest.Topology("in:file out:mqtt<in")
		in, out := top.Operators[0], top.Operators[1]
		in.Source.Follow, out.Buffer = true, &topology.Buffer{Max: 1e6}
		change(in, out)
		return top
	}
	for want, change := range map[string]func(in, out *topology.Operator){
		"": func(in, out *topology.Operator) {
			in.Source.Encoding, out.Sink.URL, out.Buffer.Max = "latin1", "mqtt://other", 2e6
		},
		"still holds records":  func(_, out *topology.Operator) { out.Buffer = nil },
		"changes `follow`":     func(in, _ *topology.Operator) { in.Source.Follow = false },
		"or `place.each`":      func(in, _ *topology.Operator) { in.Place.Each = []string{"a=b"} },
		"another file, format": func(in, _ *topology.Operator) { in.Source.Format = topology.FormatLines },
	} {
		b := newBook(t, version(func(_, _ *topology.Operator) {}))
		buffer := b.start("in@a out#buffer@a out@a")[1]
		b.reach(buffer, "in/0", 5)
		b.Apply(b.next(buffer, setKey("records")))
		b.update(version(change))
		if got := b.Head().Refusal; !strings.Contains(got, want) || want == "" && got != "" || b.count(keysTag) != 1 {
			t.Errorf("the refusal is %q, and not %q", got, want)
		}
	}
}

func TestAnUpdateKeepsTheCheckpointOfADatabaseAndTheSharesOfASource(t *testing.T) {
	version := func(path, every string, partitions int) *topology.Topology {
		top := plantest.Topology("in:mqtt out:mqtt<in")
		in := top.Operators[0]
		in.Source.Path, in.Source.Written, in.Source.Abilities.Divisible, in.Partitions = path, path, true, partitions
		in.Source.SetOption("every", every)
		return top
	}
	for want, versions := range map[string][2]*topology.Topology{
		"":             {version("/a.db", "1s", 0), version("/a.db", "2s", 0)},
		"`partitions`": {version("", "1s", 0), version("", "1s", 2)},
	} {
		b := newBook(t, versions[0])
		b.reach(b.start("in@a out@a")[1], "in/0", 5)
		lineage := b.place.Lineage("in/0")
		b.units["in/0"].Checkpoint, b.units["in/0"].Floor, b.units["in/0"].Next = []byte("kept"), 5, 5
		b.update(versions[1])
		if got := b.Head().Refusal; !strings.Contains(got, want) || want == "" && got != "" || string(b.units["in/0"].Checkpoint) != "kept" || b.place.Lineage("in/0") != lineage {
			t.Errorf("the refusal is %q, and not %q; the checkpoint is %q", got, want, b.units["in/0"].Checkpoint)
		}
	}
}
