package instance

// The rows that a step has combined all have one offset, so a job cannot be cut between them. Where
// that is wanted, the keyed instance turns them away, and they come again with a row for each record.

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// combined reports whether a call stands for several records, or shares its offset with others that do.
func (k *keyed) combined(call *work.Call) bool {
	return k.stage.Combining && query.Combined(call.Data)
}

// rows returns how many records a call stands for.
func (k *keyed) rows(call *work.Call) uint64 {
	if !k.stage.Combining {
		return 1
	}
	return uint64(query.Rows(call.Data))
}

// refuseCombined turns away the lanes whose runs have a combined row that matches, and reports whether there was one.
func (k *keyed) refuseCombined(runs []lane.Run, match func(*work.Call) bool) (refused bool) {
	if !k.stage.Combining {
		return false
	}
	for _, run := range runs {
		for n := range run.Records {
			if call := &run.Records[n]; query.Combined(call.Data) && match(call) {
				k.inbox.Refuse(run.Lane)
				refused = true
				break
			}
		}
	}
	return refused
}

func anyCall(*work.Call) bool { return true }

// needsApart reports whether the records of a combined row must be seen one by one: to be
// judged late, or because their keys are fetched from the ledger a few at a time.
func (k *keyed) needsApart(call *work.Call) bool {
	behind := func(u *wire.Unit) bool { return call.Time < ownWatermark(u) }
	return k.keys.partial || k.windowed && (call.Time < k.watermark.At() || slices.ContainsFunc(k.units, behind))
}

// countCombined adds to the outputs of a stateless step the records that have no row of their own.
func (s *stateless) countCombined(outputs []record.Record) {
	if s.stage.Combining {
		for n := range outputs {
			s.counts.Out += uint64(query.Rows(outputs[n].Data) - 1)
		}
	}
}
