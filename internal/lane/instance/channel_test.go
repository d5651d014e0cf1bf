package instance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// newPublisherRig runs the stage that publishes a source, with room for three records.
func newPublisherRig(t *testing.T) *rig {
	head := plantest.Place(t, plantest.Topology("in:file"), "").Head
	g, err := plan.Read(head.Deploy, "in")
	if err != nil {
		t.Fatal(err)
	}
	head.Plan = plantest.Plan(g, 1, "in@a in#channel@a")
	limits := DefaultLimits
	limits.Outbox = 200
	r := &rig{T: t, Instance: New(Config{ID: 2, Limits: limits, Workers: func() int { return 0 }}), time: time.Unix(1, 0)}
	r.send(Assigned{Placement: plan.Place(g, head), Supervisor: "a", Term: 1})
	r.takeOver(false)
	r.confirm()
	return r
}

// confirm answers the commit of the last step, and returns it.
func (r *rig) confirm() *wire.Change {
	r.Helper()
	c := one[*wire.Commit](r)
	r.send(&wire.Committed{Number: c.Number})
	return c.Changes[0]
}

// publish offers records as offer does, on the route to the channel.
func (r *rig) publish(from uint64, keys ...int) {
	b := lane.Batch{Header: &wire.Batch{Lane: "in/0", Hop: 1, Sender: 1, From: from, To: from + uint64(len(keys))}}
	for n, key := range keys {
		b.Records = append(b.Records, record.Record{Offset: from + uint64(n), Data: fmt.Appendf(nil, `{"k":%d,"v":0}`, key)})
	}
	r.send(b)
}

// join subscribes a topology on a peer, and returns the message that keeps that up.
func (r *rig) join(name, peer string, need *wire.Selection) (*wire.Subscribe, *wire.Delivery) {
	r.Helper()
	m := &wire.Subscribe{
		Reader:   &wire.Reader{Topology: name, Incarnation: name, Life: 1, Revision: 5, Stage: "t.in", Peer: peer, Instance: 1},
		Topology: "t", Operator: "in", Need: need, Probe: true,
	}
	r.send(m)
	none[*wire.Delivery](r)
	r.confirm()
	d := one[*wire.Delivery](r)
	m.Serial, m.Received = d.Recipients[0].Serial, d.To
	return m, d
}

// wait lets time pass, with some readers alive, and reports whether the source was acknowledged.
func (r *rig) wait(d time.Duration, alive ...*wire.Subscribe) (acked bool) {
	for end := r.time.Add(d); r.time.Before(end); {
		r.time = r.time.Add(probeEvery)
		messages := []any{wire.Tick{}}
		for _, m := range alive {
			messages = append(messages, m)
		}
		for _, m := range messages {
			for r.send(m); len(all[*wire.Commit](r)) > 0; acked = acked || len(all[*wire.Ack](r)) > 0 {
				r.confirm()
			}
		}
	}
	return acked
}

func carried(d *wire.Delivery) string { return string(d.Records.GetData()) }

func TestRule12ASubscriptionStartsFromNowAndNothingIsKeptWithoutOne(t *testing.T) {
	r := newPublisherRig(t)
	r.publish(0, 1, 2)
	if c := r.confirm(); c.Outputs != nil || one[*wire.Ack](r).Offset != 2 {
		t.Fatalf("with no subscriber it committed %v", c)
	}
	r.join("x", "b", &wire.Selection{Filter: []string{"k > 3"}, Fields: []string{"k"}})
	r.publish(2, 3, 4)
	none[*wire.Delivery](r)
	if c := r.confirm(); string(c.Outputs.Data) != `{"k":4}` || carried(one[*wire.Delivery](r)) != `{"k":4}` {
		t.Errorf("it committed %v, and sent %v", c, r.last)
	}
}

func TestRule12ASlowSubscriberHoldsTheProducerBackAndASilentOneExpires(t *testing.T) {
	r := newPublisherRig(t)
	m, _ := r.join("x", "b", nil)
	r.publish(0, 1, 2, 3)
	r.confirm()
	r.publish(3, 4)
	if r.wait(2*hinderFor, m) || r.wait(hinderFor-time.Second) {
		t.Fatal("it took more than it has room for, or dropped a subscriber too soon")
	}
	if !r.wait(2 * time.Second) {
		t.Fatal("a silent subscriber holds it back for good")
	}
	r.send(m)
	none[*wire.Denial](r) // a zombie must not say so
	if r.confirm(); !one[*wire.Denial](r).Expired {
		t.Errorf("got %v", r.last)
	}
}

func TestASilentSubscriberThatHindersNobodyIsKept(t *testing.T) {
	r := newPublisherRig(t)
	m, _ := r.join("x", "b", nil)
	r.publish(0, 1)
	r.confirm()
	r.wait(4 * hinderFor)
	m.Reader = &wire.Reader{Topology: "x", Incarnation: "x", Stage: "t.in", Peer: "c", Instance: 2}
	if r.send(m); carried(one[*wire.Delivery](r)) != `{"k":1,"v":0}` {
		t.Errorf("its next instance got %v", r.last)
	}
}

func TestReadersOnOnePeerShareADeliveryAndALossIsMadeUpOnce(t *testing.T) {
	r := newPublisherRig(t)
	m, first := r.join("x", "b", nil)
	r.join("y", "b", nil)
	r.join("z", "c", nil)
	r.publish(0, 1)
	r.confirm()
	if sent := all[*wire.Delivery](r); len(sent) != 2 || len(sent[0].Recipients) != 2 {
		t.Fatalf("got %v", sent)
	}
	m.Missed = first.Recipients[0].Pass
	if r.send(m); carried(one[*wire.Delivery](r)) == "" {
		t.Error("what was lost is not sent again")
	}
	if r.send(m); carried(one[*wire.Delivery](r)) != "" {
		t.Error("a repeated complaint has it sent a third time")
	}
}

func TestANeedReusesBuildsOnOrWidensAChannel(t *testing.T) {
	r := newPublisherRig(t)
	for n, c := range []struct{ filter, fields, want string }{
		{"k > 1", "k", "created 1"},
		{"k > 1", "k", "reused 1"},
		{"k > 5", "k", "built on 1"},
		{"k > 1", "k v", "widened 1"},
		{"k > 0", "k", "created 2"},
		{"k > 1", "k", "built on 1"},
	} {
		_, d := r.join(fmt.Sprint(n), "b", &wire.Selection{Filter: []string{c.filter}, Fields: strings.Fields(c.fields)})
		if got := fmt.Sprint(d.Recipients[0].How, " ", d.Channel); got != c.want {
			t.Errorf("%s when %s: %s, want %s", c.fields, c.filter, got, c.want)
		}
	}
}

func TestReadersHearOfAFieldThatTheFilterNeverFound(t *testing.T) {
	r := newPublisherRig(t)
	r.join("x", "b", &wire.Selection{Filter: []string{"kk > 1"}})
	r.publish(0, 5)
	r.confirm()
	r.send(lane.Batch{Header: &wire.Batch{Lane: "in/0", Hop: 1, Sender: 1, From: 1, To: 2, End: true}})
	if r.confirm().Unit.Ended {
		t.Error("it has ended before its subscriber has")
	}
	if d := one[*wire.Delivery](r); !d.End || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0], `t.in has had the field "kk"`) {
		t.Errorf("got %v", d)
	}
}

func TestChannelsAreLimited(t *testing.T) {
	r := newPublisherRig(t)
	need := func(n int) *wire.Selection { return &wire.Selection{Filter: []string{fmt.Sprint("k = ", n)}} }
	for n := range maxChannels {
		r.join(fmt.Sprint(n), "b", need(n))
	}
	r.send(&wire.Subscribe{Reader: &wire.Reader{Incarnation: "more"}, Operator: "in", Need: need(-1)})
	if d := one[*wire.Denial](r); !strings.Contains(d.Reason, "32 channels") {
		t.Errorf("got %v", d)
	}
	r.send(&wire.Listing{Name: "0", Incarnation: "0", State: wire.State_STATE_REMOVED})
	r.confirm()
	r.join("more", "b", need(-1))
}

func TestAnUpdateThatNeedsWhatWasNotKeptIsAGap(t *testing.T) {
	r := newPublisherRig(t)
	m, _ := r.join("x", "b", &wire.Selection{Fields: []string{"k"}})
	m.Need = &wire.Selection{Fields: []string{"k"}, Filter: []string{"k > 1"}}
	r.send(m)
	r.confirm()
	none[*wire.Denial](r)
	m.Need = &wire.Selection{Fields: []string{"k", "v"}}
	r.send(m)
	if r.confirm(); !one[*wire.Denial](r).Expired {
		t.Errorf("got %v", r.last)
	}
}

func TestOnlyANewerListingEndsASubscription(t *testing.T) {
	reader := &wire.Reader{Topology: "x", Incarnation: "i", Life: 2, Revision: 5, Stage: "t.in"}
	for _, c := range []struct {
		listing *wire.Listing
		want    bool
	}{
		{&wire.Listing{Incarnation: "i", Life: 2, Revision: 6, Reads: []string{"t.in"}, State: wire.State_STATE_FAILED}, false},
		{&wire.Listing{Incarnation: "i", Life: 2, Revision: 4}, false},
		{&wire.Listing{Incarnation: "h", Life: 1, State: wire.State_STATE_REMOVED}, false},
		{&wire.Listing{Incarnation: "i", Life: 2, Revision: 6}, true},
		{&wire.Listing{Incarnation: "j", Life: 3, Reads: []string{"t.in"}}, true},
	} {
		if c.listing.Name = "x"; abandons(c.listing, reader) != c.want {
			t.Errorf("%v: want %v", c.listing, c.want)
		}
	}
}

func newSubscriberRig(t *testing.T) *rig {
	top := plantest.Topology("in:file out:sink<in")
	stream := &topology.Channel{Topology: "other", Input: topology.Input{Operator: "op"}}
	top.Operators[0].Source = &topology.Connector{Type: topology.TypeChannel, Channel: stream, Format: topology.FormatJSONL}
	r := newRig(t, top, "in@a out@a", 1, DefaultLimits)
	r.takeOver(false)
	return r
}

func delivery(serial string, attempt, floor, from, to uint64) *wire.Delivery {
	var records []record.Record
	for offset := from; offset < to; offset++ {
		records = append(records, record.Record{Offset: offset, Data: fmt.Append(nil, offset)})
	}
	return &wire.Delivery{
		Recipients:  []*wire.Delivery_Recipient{{Actor: wire.InstanceActor("x", 1), Serial: serial, Attempt: attempt, Floor: floor, Pass: 1}},
		Incarnation: "p", From: from, To: to, Records: wire.Pack(records),
	}
}

func TestASubscriberCommitsEachRecordOnceBeforeItAcknowledges(t *testing.T) {
	r := newSubscriberRig(t)
	r.send(delivery("s", 0, 3, 3, 5))
	none[*wire.Subscribe](r)
	if c := r.confirm(); string(c.Outputs.Data) != "34" || one[*wire.Subscribe](r).Committed != 5 || !one[*wire.Report](r).Subscribed {
		t.Fatalf("it committed %v, and then did %v", c, r.last)
	}
	if r.send(delivery("s", 0, 3, 6, 8)); one[*wire.Subscribe](r).Missed != 1 {
		t.Error("it does not ask for what it lacks")
	}
	none[*wire.Commit](r)
	r.send(delivery("s", 0, 3, 4, 8))
	if c := r.confirm(); string(c.Outputs.Data) != "567" {
		t.Errorf("it committed %v", c)
	}
}

func TestRule12AnExpiredSubscriberReportsTheGapAndGoesOn(t *testing.T) {
	r := newSubscriberRig(t)
	r.send(delivery("old", 0, 0, 0, 2))
	r.confirm()
	r.send(&wire.Denial{Serial: "old", Expired: true, Reason: "it slept"})
	if m := one[*wire.Subscribe](r); m.Serial != "" || m.Reader.Attempt != 1 || !strings.Contains(one[*wire.Logs](r).Lines[0].Text, "gap in in, because it slept") {
		t.Fatalf("got %v", r.last)
	}
	r.confirm()
	r.send(delivery("old", 0, 0, 0, 2)) // overtaken
	none[*wire.Commit](r)
	r.send(delivery("new", 1, 8, 8, 9))
	if c := r.confirm(); string(c.Outputs.Data) != "8" {
		t.Errorf("it committed %v", c)
	}
}

func TestASubscriberEndsOnlyWithTheProducerThatItRead(t *testing.T) {
	r := newSubscriberRig(t)
	r.send(&wire.Denial{Finished: "earlier", Reason: "other has finished"})
	if one[*wire.Report](r).Waiting != "other has finished" {
		t.Fatalf("got %v", r.last)
	}
	last := delivery("s", 0, 0, 0, 1)
	last.End = true
	r.send(last)
	leaves := func() bool { return slices.ContainsFunc(all[*wire.Subscribe](r), (*wire.Subscribe).GetLeaving) }
	if early := leaves(); early || !r.confirm().Unit.Ended || !leaves() {
		t.Errorf("it should leave once its end is committed, and did %v", r.last)
	}
}

func TestAReadersNextInstanceInheritsASubscriptionWhoseSerialWasNotCommitted(t *testing.T) {
	r := newPublisherRig(t)
	r.join("x", "b", &wire.Selection{Fields: []string{"k"}})
	r.publish(0, 1)
	r.confirm()
	ask := func(instance uint64, fields ...string) {
		r.send(&wire.Subscribe{
			Reader:   &wire.Reader{Topology: "x", Incarnation: "x", Stage: "t.in", Peer: "c", Instance: instance},
			Operator: "in", Need: &wire.Selection{Fields: fields},
		})
	}
	if ask(2, "k"); carried(one[*wire.Delivery](r)) != `{"k":1}` {
		t.Errorf("got %v", r.last)
	}
	ask(3, "k", "v")
	if r.confirm(); !one[*wire.Denial](r).Expired {
		t.Errorf("one that needs more is not told of its gap: %v", r.last)
	}
}

func TestAPublishersCommitsStayBoundedDuringAnUpdate(t *testing.T) {
	r := newPublisherRig(t)
	r.Limits.CommitEvery = 0
	r.join("x", "b", nil)
	r.place.Head.Update = &wire.Update{}
	r.publish(0, 1, 2, 3)
	first := one[*wire.Commit](r)
	r.publish(3, 4, 5, 6)
	r.publish(6, 7, 8, 9)
	r.send(&wire.Committed{Number: first.Number})
	for _, want := range []uint64{6, 9} {
		if got := r.confirm().Unit.Next; got != want {
			t.Fatalf("a commit goes up to %d, want %d", got, want)
		}
	}
}
