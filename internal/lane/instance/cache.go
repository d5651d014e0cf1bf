package instance

// How a keyed instance works with more state than it has room for. The ledger has every key, so
// the instance forgets those that it has not used lately, and asks for them when it needs them:
// for records, when their timers are due, and for `finish`. Nothing else holds a copy, so a move
// or a recovery loads no more than the cache.

import (
	"github.com/wlsp2p/wlsp2p/internal/lane"
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// maxMissing bounds the keys that are asked for at once.
const maxMissing = 1024

// fetching is what a keyed role knows of its requests for keys.
type fetching struct {
	part    wire.Load_Part // of the last
	runs    []lane.Run     // that wait for their keys
	fetched bool           // keys have come, and no job has used them yet

	sweep []byte // where `finish` has come to in the ledger
	swept bool
}

// room returns how many bytes the keys may take.
func (h *holder) room() int {
	if h.Room == nil {
		return h.keys.memory()
	}
	return h.Room(h.keys.memory())
}

// stateBytes returns the memory that the keys need. Of one that has spilled it is known only
// that it needs more, so it asks for twice what it has.
func (h *holder) stateBytes() uint64 {
	switch {
	case h.Room == nil:
		return uint64(h.keys.bytes)
	case h.keys.partial:
		return 2 * uint64(h.keys.memory())
	}
	return uint64(h.keys.memory())
}

// shrink evicts what does not fit. It does not while keys are on their way: a page may have
// an older value of one that has an entry, and those that have come must be used before they go. Nor does
// it once `finish` has begun, which passes each key only once.
func (k *keyed) shrink() {
	finishing := len(k.finishing) > 0 || len(k.sweep) > 0 || k.swept
	if k.job == nil && k.loading.body == nil && k.runs == nil && !k.fetched && !finishing {
		k.keys.evict(k.room())
	}
}

func (k *keyed) fetch(load *wire.Load) {
	k.part, load.Holding = load.Part, true
	k.ask(k.newLoad(load))
}

func (k *keyed) takeKeys(page *wire.Page) {
	k.keys.fill(page.Keys)
	switch k.fetched = true; k.part {
	case wire.Load_PART_TIMERS:
		if k.keys.cold = page.Cursor; len(page.Cursor) == 0 {
			k.keys.cold = nil
		}
	case wire.Load_PART_KEYS:
		k.sweep, k.swept = page.Cursor, len(page.Cursor) == 0
	}
}

// takeRecords starts a job for the next records, or asks for the keys that it would lack.
func (k *keyed) takeRecords() {
	asked := k.runs != nil
	if !asked {
		k.runs = k.inbox.PeekMore(k.limit, k.lastState)
	}
	if k.refuseCombined(k.runs, k.needsApart) {
		k.runs = nil
		return
	}
	runs, missing := k.runs, []string(nil)
	if k.keys.partial {
		runs, missing = k.known(k.runs)
	}
	if len(missing) > 0 && (!asked || len(runs) == 0) {
		k.fetch(&wire.Load{Part: wire.Load_PART_NAMED, Keys: missing})
		return
	}
	if k.runs = nil; k.scripted {
		var due []string
		if runs, due = k.beforeTimers(runs); len(due) > 0 {
			k.start(k.keyJob(work.OnTimer, due))
			return
		}
	}
	k.start(k.recordJob(runs))
}

// known returns the whole offsets of runs that come before a key that is not known, and the first such keys.
func (k *keyed) known(runs []lane.Run) (before []lane.Run, missing []string) {
	before, listed := runs, map[string]bool{}
	for n, run := range runs {
		for i := range run.Records {
			key := string(k.keyer.Key(run.Records[i].Data))
			if k.keys.knows(key) || listed[key] || k.unitOf(key) < 0 {
				continue
			}
			if len(missing) == 0 {
				before = lane.RunsBefore(runs, n, run.Records[i].Offset)
			}
			if missing, listed[key] = append(missing, key), true; len(missing) == maxMissing {
				return before, missing
			}
		}
	}
	return before, missing
}
