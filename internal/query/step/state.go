// The state of a job's keys: loading it, bounding it, taking a call back, saving it.

package step

import (
	"fmt"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/query/pack"
	"github.com/wlsp2p/wlsp2p/internal/query/value"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// fits fails if a key's state has no room for more bytes.
func (m *machine) fits(key, more int, remedy string) error {
	if more <= 0 || m.sizes[key]+more <= MaxState {
		return nil
	}
	return fmt.Errorf("the state of the key %s would pass the limit of %d MiB; %s",
		record.Excerpt(value.Bytes(m.job.Keys[key].Key)), MaxState>>20, remedy)
}

// grow notes that a key's state has changed, by so many bytes.
func (m *machine) grow(key, bytes int) {
	m.dirty[key], m.changed = true, true
	m.sizes[key] += bytes
	m.out.size += bytes
}

func (m *machine) load() bool {
	keys := m.job.Keys
	m.sizes, m.dirty = resize(m.sizes, len(keys)), resize(m.dirty, len(keys))
	m.role.start(len(keys))
	clear(m.bases)
	for i, key := range keys {
		if m.dirty[i] = false; !m.unpack(i, key.State) {
			return false
		}
	}
	return true
}

// unpack gives a key that has none a stored state, and reports whether that is valid.
func (m *machine) unpack(key int, state []byte) bool {
	m.sizes[key] = len(state)
	if m.out.size += len(state); len(state) == 0 {
		return true
	}
	r := pack.NewReader(value.String(state[1:]))
	m.role.unpack(key, &r)
	return state[0] == stateVersion && r.Done()
}

// pack returns a key's state, or nil, in memory of its own. A state that is kept for
// long would otherwise keep all the others too.
func (m *machine) pack(key int) (state []byte, timer int64) {
	if m.state, timer = m.role.pack(append(m.state[:0], stateVersion), key); len(m.state) > 1 {
		state = append(state, m.state...)
	}
	return state, timer
}

// A base is a key's state as it was before some call of the job.
type base struct {
	state []byte
	call  int
}

// rollBack takes back what call n did to its key, by doing the calls before it
// again. So calls that succeed pay nothing for it, and each is done at most twice.
func (m *machine) rollBack(n int) {
	key, size := m.job.Calls[n].Key, m.out.size
	from, ok := m.bases[key]
	if !ok {
		from.state = m.job.Keys[key].State
	}
	m.role.forget(key)
	m.unpack(key, from.state) // it was valid before
	for i := from.call; i < n; i++ {
		if call := &m.job.Calls[i]; call.Key == key {
			m.out.size = 0 // or it might now be cut short
			m.out.begin(i)
			_ = m.do(call) // one that fails here has changed nothing
			m.out.undo()
		}
	}
	state, _ := m.pack(key)
	m.bases[key] = base{state, n + 1}
	m.out.size = size
	m.out.begin(n)
	m.out.size += len(from.state) // what was unpacked stays in memory until the job ends
}

// save returns the keys after a job.
func (m *machine) save() []work.KeyState {
	keys := make([]work.KeyState, len(m.job.Keys))
	for i, key := range m.job.Keys {
		if m.dirty[i] {
			key.State, key.Timer = m.pack(i)
		}
		keys[i] = key
	}
	return keys
}
