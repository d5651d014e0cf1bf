package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Load reads about size bytes for an instance on peer. It returns no page if
// this copy does not know the instance as the request describes it.
//
// Reading takes no entry in the log. An instance that holds its units is the
// only one to change them, so any copy that has granted its claim is current.
func (l *Ledger) Load(peer string, req *wire.Load, size int) (*wire.Page, error) {
	in := l.place.Named(req.Instance, peer)
	if in == nil {
		return nil, nil
	}
	units := l.place.Units(in)
	if req.Holding && (len(units) == 0 || l.units[units[0]].Holder != in.Id) {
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
		page.Cursor, err = l.scan(keysTag, units, cursor, size, func(_ string, key, value []byte) error {
			k := &wire.KeyState{}
			err := proto.Unmarshal(value, k)
			k.Key = string(key)
			page.Keys = append(page.Keys, k)
			return err
		})
	case wire.Load_PART_OUTPUTS:
		page.Cursor, err = l.scan(outputsTag, units, req.Cursor, size, func(unit string, _, value []byte) error {
			change := &wire.Change{Unit: &wire.Unit{Name: unit}, Outputs: &wire.Records{}}
			page.Outputs = append(page.Outputs, change)
			return proto.Unmarshal(value, change.Outputs)
		})
	}
	return page, err
}

// scan visits what units have under a tag, from a cursor on. It returns the
// cursor for the rest if there is more than size bytes.
func (l *Ledger) scan(tag string, units []string, cursor []byte, size int, visit func(unit string, key, value []byte) error) (next []byte, err error) {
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
			size -= len(key) + len(value)
			err = visit(unit, key[len(prefix):], value)
			return err == nil
		})
		if err != nil {
			return nil, fmt.Errorf("the stored state of %s in %s: %w", unit, l.Head().Name, err)
		}
		if next != nil {
			break
		}
	}
	return next, nil
}

// CatchUp adds to a grant the current state of keys, as collected by Touched,
// unless that is more than size bytes.
func (l *Ledger) CatchUp(grant *wire.Grant, keys map[string]string, size int) {
	var states []*wire.KeyState
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := l.store.Get(stateKey(keys[key], key))
		k := &wire.KeyState{}
		if size -= len(key) + len(value); size < 0 || proto.Unmarshal(value, k) != nil {
			return
		}
		k.Key = key
		states = append(states, k)
	}
	grant.CaughtUp, grant.Keys = true, states
}
