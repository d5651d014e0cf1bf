package ledger

import (
	"slices"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// ReadState returns about size bytes of what an operator has committed: the state of its
// keys, or that of a script which is a source.
func (l *Ledger) ReadState(req *wire.ReadState, size int) (page *wire.StatePage, err error) {
	page = &wire.StatePage{Deploy: l.Head().Deploy}
	stages := map[string]string{} // by unit
	var units []string
	for _, s := range l.place.Stages {
		switch {
		case writtenAs(s) != req.Operator:
		case s.Kind == plan.Source && s.Script() != nil:
			for _, unit := range s.Units() {
				page.Keys = append(page.Keys, &wire.StatePage_Key{Stage: s.Name, State: &wire.KeyState{State: l.units[unit].Checkpoint}})
			}
		case s.Kind == plan.Keyed && len(req.Keys) > 0:
			for _, key := range req.Keys[:min(len(req.Keys), maxLookups)] {
				k, err := l.getKey(s.Unit(record.Partition(key, s.Partitions)), key)
				if err != nil {
					return nil, err
				}
				page.Keys = append(page.Keys, &wire.StatePage_Key{Stage: s.Name, State: k})
			}
		case s.Kind == plan.Keyed:
			for _, unit := range s.Units() {
				units, stages[unit] = append(units, unit), s.Name
			}
		}
	}
	page.Cursor, err = l.scan(keysTag, units, req.Cursor, size, func(unit string, key, value []byte) (int, error) {
		k, err := l.readKey(unit, string(key), value)
		page.Keys = append(page.Keys, &wire.StatePage_Key{Stage: stages[unit], State: k})
		return len(k.GetState()), err
	})
	page.Keys = slices.DeleteFunc(page.Keys, func(k *wire.StatePage_Key) bool { return len(k.State.GetState()) == 0 && k.State.GetTimerMs() == 0 })
	return page, err
}
