package ledger

// The state of keys. A large one is stored as it once was, followed by the patches that commits
// have brought since. Timers have an index, by which an instance finds those of the keys that it
// does not hold in memory.

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/internal/wire/delta"
)

// A key's patches are folded into its state once they take as many bytes as that does, which at
// most doubles what is written, or once there are so many that reading them would be slow.
const maxPatches = 1024

// A chain describes the patches of one key.
type chain struct {
	count int
	bytes int
	limit int // the size of the state that they start from; 0 until that has been read
}

// putKey stores a commit's change to a key.
func (l *Ledger) putKey(unit string, k *wire.KeyState) {
	if k.TimerMs != k.OldTimerMs {
		if k.OldTimerMs != 0 {
			l.store.Delete(timerKey(unit, k.OldTimerMs, k.Key))
		}
		if k.TimerMs != 0 {
			l.store.Insert(timerKey(unit, k.TimerMs, k.Key), []byte{1})
		}
	}
	if len(k.Patch) > 0 {
		l.patchKey(unit, k)
	} else {
		l.setKey(unit, k)
	}
}

func (l *Ledger) setKey(unit string, k *wire.KeyState) {
	key := stateKey(unit, k.Key)
	if c, patched := l.chains[string(key)]; patched {
		for n := range c.count {
			l.store.Delete(patchKey(unit, k.Key, n))
		}
		delete(l.chains, string(key))
	}
	if len(k.State) == 0 && k.TimerMs == 0 {
		l.store.Delete(key)
	} else {
		l.store.Set(key, wire.Encode(&wire.KeyState{State: k.State, TimerMs: k.TimerMs}))
	}
}

func (l *Ledger) patchKey(unit string, k *wire.KeyState) {
	key := stateKey(unit, k.Key)
	c := l.chains[string(key)]
	if c.limit == 0 {
		c.limit = len(l.store.Get(key))
	}
	value := wire.Encode(&wire.KeyState{Patch: k.Patch, TimerMs: k.TimerMs})
	l.store.Insert(patchKey(unit, k.Key, c.count), value)
	c.count, c.bytes = c.count+1, c.bytes+len(key)+len(value)
	l.chains[string(key)] = c
	if c.count >= maxPatches || c.bytes >= c.limit {
		if whole, err := l.getKey(unit, k.Key); err == nil { // else its next reader reports the damage
			l.setKey(unit, whole)
		}
	}
}

// getKey returns a key as it stands, which is with neither state nor timer if it is unknown.
func (l *Ledger) getKey(unit, key string) (*wire.KeyState, error) {
	return l.readKey(unit, key, l.store.Get(stateKey(unit, key)))
}

// readKey is getKey for a key whose stored value has been read.
func (l *Ledger) readKey(unit, key string, value []byte) (*wire.KeyState, error) {
	k := &wire.KeyState{}
	err := proto.Unmarshal(value, k)
	k.Key = key
	var patches [][]byte
	for err == nil && len(l.chains) > 0 && len(patches) < l.chains[string(stateKey(unit, key))].count {
		var step wire.KeyState
		err = proto.Unmarshal(l.store.Get(patchKey(unit, key, len(patches))), &step)
		patches, k.TimerMs = append(patches, step.Patch), step.TimerMs
	}
	if err == nil && len(patches) > 0 {
		k.State, err = delta.Apply(k.State, patches...)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored state of %s in %s: %w", unit, l.Head().Name, err)
	}
	return k, nil
}

// dropKeys deletes the keys of the units whose names, with the zero byte behind them, begin with a prefix.
func (l *Ledger) dropKeys(prefix string) {
	for _, tag := range []string{keysTag, patchTag, timerTag} {
		l.store.DeleteRange(Range([]byte(tag + prefix)))
	}
	l.findChains()
}

// findChains reads which keys have patches.
func (l *Ledger) findChains() {
	l.chains = map[string]chain{}
	from, to := Range([]byte(patchTag))
	l.store.Scan(from, to, func(key, value []byte) bool {
		name := keysTag + string(key[len(patchTag):len(key)-patchSuffix])
		c := l.chains[name]
		c.count, c.bytes = c.count+1, c.bytes+len(name)+len(value)
		l.chains[name] = c
		return true
	})
}

// indexTimers makes the index for a ledger of format 1, which had none.
func (l *Ledger) indexTimers() error {
	units := slices.Collect(maps.Keys(l.units))
	for cursor := []byte(keysTag); cursor != nil; {
		var err error
		cursor, err = l.scan(keysTag, units, cursor, 1<<20, func(unit string, key, value []byte) (int, error) {
			k, err := l.readKey(unit, string(key), value)
			if k.GetTimerMs() != 0 {
				l.store.Set(timerKey(unit, k.TimerMs, k.Key), []byte{1})
			}
			return len(value), err
		})
		if err != nil {
			return err
		}
	}
	l.store.Set([]byte(indexedTag), []byte{1})
	return nil
}

const patchSuffix = 3 // bytes

func patchKey(unit, key string, n int) []byte {
	return binary.BigEndian.AppendUint16(append(append(unitPrefix(patchTag, unit), key...), 0), uint16(n))
}

func timerKey(unit string, timer int64, key string) []byte {
	return slices.Concat(unitPrefix(timerTag, unit), wire.TimerPlace(timer, key))
}
