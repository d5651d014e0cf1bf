package lane

// A reject is retried by way of a lane that leads to the stage which refused it. The
// ledger appends it to that lane, on a port that names the stage. The origin lifts it
// into its batch's header, where the hops before that stage leave it alone.

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const retryPrefix = "#retry "

// RetryPort returns the port of a record that is for one stage alone, as if from input.
func RetryPort(stage, input string) string { return retryPrefix + stage + " " + input }

// RetryTarget reverses RetryPort, if r is on such a port.
func RetryTarget(r record.Record) (stage, input string, ok bool) {
	target, ok := strings.CutPrefix(r.Port, retryPrefix)
	stage, input, _ = strings.Cut(target, " ")
	return stage, input, ok
}

func isRetry(r record.Record) bool { return strings.HasPrefix(r.Port, retryPrefix) }

// liftRetries moves the retries of a batch that leaves origin into its header. The
// ledger takes no version in which one would have no way.
func liftRetries(origin *plan.Stage, b Batch) Batch {
	h, records := b.Header, make([]record.Record, 0, len(b.Records))
	for _, r := range b.Records {
		stage, input, retry := RetryTarget(r)
		if !retry {
			records = append(records, r)
		} else if hop := origin.HopTo(stage, input); hop >= 0 {
			h.Retries = append(h.Retries, &wire.Reject{Data: r.Data, Time: r.Time, Meta: r.Meta, Lane: h.Lane, Epoch: h.Epoch, Offset: r.Offset, Hop: uint32(hop)})
		}
	}
	return Batch{h, records}
}

// landRetries puts the retries that are for b's hop among its records, and keeps in
// its header those for the hops behind that.
func landRetries(hop plan.Hop, b Batch) Batch {
	h, records := proto.CloneOf(b.Header), slices.Clone(b.Records)
	h.Retries = slices.DeleteFunc(h.Retries, func(r *wire.Reject) bool {
		if r.Hop == h.Hop {
			records = append(records, record.Record{Data: r.Data, Offset: r.Offset, Time: r.Time, Meta: r.Meta})
		}
		return r.Hop <= h.Hop || int(r.Hop) >= hop.End
	})
	slices.SortStableFunc(records, func(a, b record.Record) int { return cmp.Compare(a.Offset, b.Offset) })
	return Batch{h, records}
}
