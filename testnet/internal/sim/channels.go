package sim

// With Options.Shared, the job's sinks are in a topology of their own, which reads
// the rest through channels. Others subscribe in the middle of the storm, so that
// operators are published while their topology runs.

import (
	"fmt"
	"slices"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/plan/plantest"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A reader is a topology of sinks, each behind an operator of the job.
type reader struct {
	*world
	name    string
	sinks   []node
	listing *wire.Listing
	deploy  *wire.Deploy // that has not been answered
}

func (w *world) addReader(name string, sinks []node) *reader {
	r := &reader{world: w, name: name, sinks: sinks}
	w.readers = append(w.readers, r)
	r.update()
	r.attend()
	return r
}

// share deploys the reader of the job's sinks, and then the job. That is done in
// calm, since a job waits only so long for its readers to subscribe.
func (w *world) share() {
	r := w.addReader("sinks", slices.DeleteFunc(slices.Clone(w.job.nodes), func(n node) bool { return n.kind != sink }))
	w.runFor(3 * time.Second)
	w.user.attend()
	w.runFor(2 * time.Second)
	for n := range w.rand.IntN(4) {
		w.after(w.upTo(stormTime), r.update)
		w.after(w.upTo(stormTime), func() {
			name, from := fmt.Sprint("late", n), pick(w.rand, w.job.nodes)
			if from.kind != sink && from.kind != audit {
				w.note("subscribe", from.name)
				w.addReader(name, []node{{name: name, from: []string{from.name}}})
			}
		})
	}
}

func (w *world) runFor(d time.Duration) {
	over := false
	for w.after(d, func() { over = true }); !over; {
		w.next()
	}
}

func (r *reader) listed(l *wire.Listing) {
	if r.listing == nil || l.Compare(r.listing) > 0 {
		r.listing = l
	}
	if l.State == wire.State_STATE_FAILED {
		r.fail("%s failed: %s", r.name, l.Reason)
	}
}

// attend repeats a deploy until it is answered.
func (r *reader) attend() {
	r.after(300*time.Millisecond, r.attend)
	if r.listing.GetLastDeploy() != r.deploy.GetBase() || r.listing.GetState().Over() {
		r.deploy = nil
	}
	if d := r.daemons[0]; r.deploy != nil && d.up && !d.frozen {
		r.post(r.user.home(), wire.Mail{To: wire.Everyone, Body: &wire.Signed{Payload: wire.Encode(r.deploy), Credential: []byte(d.id)}})
	}
}

// update deploys the topology as it is, unless that is under way.
func (r *reader) update() {
	if r.deploy != nil {
		return
	}
	t := topology.New(r.name)
	for _, n := range r.sinks {
		stream := &topology.Channel{Topology: "sim", Input: topology.Input{Operator: n.from[0]}}
		source := &topology.Operator{
			Name: "sim." + n.from[0], Browser: topology.BrowserNever,
			Source: &topology.Connector{Type: topology.TypeChannel, Channel: stream, Format: topology.FormatJSONL},
		}
		t.Operators = append(t.Operators, source, &topology.Operator{
			Name: n.name, From: []topology.Input{{Operator: source.Name}}, Browser: topology.BrowserNever,
			Sink: plantest.File("/"+n.name, n.name),
		})
	}
	description, err := t.Encode()
	if err != nil {
		r.fail("%v", err)
	}
	r.deploy = &wire.Deploy{
		Id: fmt.Sprint(r.name, r.events.Added()), Name: r.name, Incarnation: r.name, Description: description,
		Deployer: r.daemons[0].id, Base: r.listing.GetLastDeploy(), Life: 1,
	}
	if r.listing == nil {
		r.deploy.Founder = pick(r.rand, r.daemons).id
	}
}
