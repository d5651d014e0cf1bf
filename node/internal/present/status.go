// Package present turns supervisors' and keepers' messages into the types of the HTTP API.
package present

import (
	"fmt"
	"math"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/internal/control"
)

// Status turns a supervisor's status into what users see.
func Status(peers wire.Peers, name string, s *wire.Status) api.Status {
	status := api.Status{
		Name: name, State: s.State.Word(), Reason: s.Reason, Supervisor: peers.Name(s.Supervisor), Bottleneck: s.Bottleneck,
		Progress: api.Progress{ETA: s.EtaS}, Operators: map[string]api.Operator{},
		Keepers: []string{}, Voters: []string{}, Order: []string{}, Warnings: append([]string{}, s.Warnings...),
		Owed: s.Owed, Draining: s.Halt != nil, Latency: presentLatency(s.Latency), Deploy: s.LastDeploy,
	}
	if f := s.Failure; f != nil {
		status.Failure = &api.Failure{Operator: f.Operator, Record: f.Record}
	}
	status.Utility, status.UtilityDetail = presentUtility(s.Utility)
	for _, n := range s.Rejects { // of operators that are gone, too
		status.Rejects += n
	}
	for _, k := range s.Keepers {
		status.Keepers = append(status.Keepers, peers.Name(k.Peer))
		if k.Voter {
			status.Voters = append(status.Voters, peers.Name(k.Peer))
		}
	}
	for _, op := range s.Operators {
		c := op.Counts
		shown := api.Operator{In: c.GetIn(), Out: c.GetOut(), Errors: c.GetErrors(), Late: c.GetLate(), Rejects: s.Rejects[op.Name], Of: op.Of, Instances: []api.Instance{}}
		for _, in := range op.Instances {
			shown.Instances = append(shown.Instances, api.Instance{ID: in.Id, Peer: peers.Name(in.Peer), Workers: int(in.Workers), In: in.In, Health: presentHealth(in.Health)})
			for _, notice := range in.Health.GetNotices() {
				status.Warnings = append(status.Warnings, op.Name+": "+notice)
			}
		}
		shown.Health, shown.Buffer = worstHealth(shown.Instances), presentBuffer(op.Backlog)
		status.Warnings = append(status.Warnings, troubles(op.Name, shown)...)
		shown.Channels, shown.Subscription = presentChannels(op, peers), presentSubscription(op.Subscription)
		shown.Kind, shown.From, shown.Queued, shown.Throttled = op.Kind, op.From, op.Queued, op.Throttled
		shown.Latency = presentLatency(op.Latency)
		if op.Choice != nil {
			shown.Manual = &api.Placement{Peer: peers.Name(op.Choice.Peer), Peers: int(op.Choice.Peers)}
		}
		status.Operators[op.Name], status.Order = shown, append(status.Order, op.Name)
		status.Progress.Done += c.GetBytesDone()
		status.Progress.Total += c.GetBytesTotal()
	}
	for _, op := range s.Operators { // a query counts the late records of its steps
		if whole, ok := status.Operators[op.Of]; ok && op.Of != op.Name {
			whole.Late += op.Counts.GetLate()
			status.Operators[op.Of] = whole
		}
	}
	status.Warnings = append(status.Warnings, lateWarnings(status)...)
	if s.State == wire.State_STATE_FINISHED {
		status.Progress.ETA = new(0.0)
	}
	if len(status.Voters) == 1 && !control.Ended(s.State) {
		status.Warnings = append(status.Warnings, fmt.Sprintf(
			"%s has a single voting keeper, and pauses whenever %s is away; with three daemons it survives the loss of any one", name, status.Voters[0]))
	}
	if s.Updating && !control.Ended(s.State) {
		status.Warnings = append(status.Warnings, "an update takes effect once the records under way have been delivered")
	}
	return status
}

// Discarded says what a removal has dropped.
func Discarded(h *wire.Halted) *api.Discarded {
	return &api.Discarded{Keys: h.GetKeys(), Windows: h.GetWindows(), Records: h.GetOwed(), Rejects: h.GetRejects()}
}

// Rounded rounds a figure to three decimals.
func Rounded(x float64) float64 { return math.Round(x*1000) / 1000 }
