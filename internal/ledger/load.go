package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Load reads about size bytes for an instance on peer. It returns no page if
// this copy does not know the instance as the request describes it, or has yet to retrieve what it asks for.
//
// Reading takes no entry in the log. An instance that holds its units is the
// only one to change them, so any copy that has granted its claim is current.
func (l *Ledger) Load(peer string, req *wire.Load, size int) (*wire.Page, error) {
	in := l.place.Named(req.Instance, peer)
	if in == nil {
		return nil, nil
	}
	units := l.place.Units(in)
	if req.Holding && (len(units) == 0 || l.units[units[0]].Holder != in.Id) || req.Part == wire.Load_PART_OUTPUTS && l.AwaitsParcels(in.Id) {
		return nil, nil
	}
	page := &wire.Page{Ticket: req.Ticket}
	var err error
	switch req.Part {
	case wire.Load_PART_CODE:
		if script := l.place.Stage(in.Stage).Script(); script != nil {
			page.Code = l.store.Get(codeKey(script.Hash))
		}
	case wire.Load_PART_KEYS, wire.Load_PART_BACKLOG:
		cursor := req.Cursor
		if req.Part == wire.Load_PART_BACKLOG && len(units) > 0 {
			cursor = stateKey(units[0], string(cursor))
		}
		page.Cursor, err = l.scan(keysTag, units, cursor, size, func(unit string, key, value []byte) (int, error) {
			k, err := l.readKey(unit, string(key), value)
			page.Keys = append(page.Keys, k)
			return len(k.GetState()), err
		})
	case wire.Load_PART_NAMED:
		page.Keys, err = l.named(l.place.Stage(in.Stage), units, req.Keys, size)
	case wire.Load_PART_TIMERS:
		page.Keys, page.Cursor, err = l.timers(units, req.Cursor, size)
	case wire.Load_PART_OUTPUTS:
		page.Cursor, err = l.scan(outputsTag, units, req.Cursor, size, func(unit string, _, value []byte) (int, error) {
			change := &wire.Change{Unit: &wire.Unit{Name: unit}, Outputs: &wire.Records{}}
			page.Outputs = append(page.Outputs, change)
			if err := proto.Unmarshal(value, change.Outputs); err != nil {
				return 0, fmt.Errorf("the stored output of %s in %s: %w", unit, l.Head().Name, err)
			}
			return len(value), nil
		})
	}
	return page, err
}

// scan visits what units have under a tag, from a cursor on. It returns the cursor for the
// rest if there is more than size bytes. visit returns how many a value comes to.
func (l *Ledger) scan(tag string, units []string, cursor []byte, size int, visit func(unit string, key, value []byte) (int, error)) (next []byte, err error) {
	for _, unit := range slices.Sorted(slices.Values(units)) {
		prefix, to := Range(unitPrefix(tag, unit))
		from := prefix
		if bytes.Compare(cursor, to) >= 0 {
			continue
		} else if bytes.Compare(cursor, from) > 0 {
			from = cursor
		}
		l.store.Scan(from, to, func(key, value []byte) bool {
			if size <= 0 {
				next = bytes.Clone(key)
				return false
			}
			var taken int
			taken, err = visit(unit, key[len(prefix):], value)
			size -= len(key) + taken
			return err == nil
		})
		if err != nil || next != nil {
			break
		}
	}
	return next, err
}

// maxLookups bounds the keys that are looked up for one page, since every topology on the daemon waits meanwhile.
const maxLookups = 1024

// named returns the first of some keys of a stage. It stops at one that is not of the units.
func (l *Ledger) named(stage *plan.Stage, units, keys []string, size int) (found []*wire.KeyState, _ error) {
	type lookup struct {
		unit, key     string
		stored, value []byte
		done          bool
	}
	var lookups []*lookup
	for _, key := range keys[:min(len(keys), maxLookups*min(len(units), 1))] {
		unit := stage.Unit(record.Partition(key, stage.Partitions))
		if !slices.Contains(units, unit) {
			break
		}
		lookups = append(lookups, &lookup{unit: unit, key: key, stored: stateKey(unit, key)})
	}
	// A store finds keys fastest in their order. Large states would mostly be read in vain.
	ahead := size
	for _, k := range slices.SortedFunc(slices.Values(lookups), func(a, b *lookup) int { return bytes.Compare(a.stored, b.stored) }) {
		if ahead > 0 {
			k.value, k.done = l.store.Get(k.stored), true
			ahead -= len(k.value)
		}
	}
	for _, k := range lookups {
		if size <= 0 {
			break
		} else if !k.done {
			k.value = l.store.Get(k.stored)
		}
		state, err := l.readKey(k.unit, k.key, k.value)
		if err != nil {
			return nil, err
		}
		found, size = append(found, state), size-len(k.key)-len(state.State)
	}
	return found, nil
}

// timers returns the keys whose timers come first from a place on, and the place of the next, if any.
func (l *Ledger) timers(units []string, from []byte, size int) (found []*wire.KeyState, next []byte, _ error) {
	type mark struct {
		place []byte
		unit  string
		last  bool // there may be more of its unit
	}
	var marks []mark
	each := maxLookups/max(len(units), 1) + 2
	for _, unit := range units {
		prefix, to := Range(unitPrefix(timerTag, unit))
		for n, key := range keysIn(l.store, slices.Concat(prefix, from), to, each) {
			marks = append(marks, mark{key[len(prefix):], unit, n == each-1})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return bytes.Compare(a.place, b.place) })
	for _, m := range marks {
		if m.last || size <= 0 {
			return found, m.place, nil
		}
		timer, key := wire.TimerAt(m.place)
		k, err := l.getKey(m.unit, key)
		if err != nil {
			return nil, nil, err
		}
		if k.TimerMs == timer { // a commit of the first release leaves the mark of the old timer
			found, size = append(found, k), size-len(key)-len(k.State)
		}
	}
	return found, nil, nil
}

// CatchUp adds to a grant the current state of keys, as collected by Touched,
// unless that is more than size bytes.
func (l *Ledger) CatchUp(grant *wire.Grant, keys map[string]string, size int) {
	var states []*wire.KeyState
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		k, err := l.getKey(keys[key], key)
		if size -= len(key) + len(k.GetState()); size < 0 || err != nil {
			return
		}
		states = append(states, k)
	}
	grant.CaughtUp, grant.Keys = true, states
}
