package worker

import (
	"github.com/dop251/goja"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/jsruntime/internal/sandbox"
)

// parse returns the value of JSON that the daemon sent, or undefined for none.
func (s *script) parse(text []byte) goja.Value {
	if len(text) == 0 {
		return goja.Undefined()
	}
	return s.must(s.JSON.Parse(string(text)))
}

func (s *script) must(v goja.Value, err error) goja.Value {
	if err != nil {
		s.Throw("%v", err)
	}
	return v
}

// smallState is the size up to which state is cheap enough to write out after
// every record, in bytes of JSON.
const smallState = 1 << 10

// stateJSON returns nil for undefined. The last size is a hint.
func (s *script) stateJSON(v goja.Value, last int) []byte {
	if goja.IsUndefined(v) {
		return nil
	}
	const slack = 16
	return s.JSON.AppendState(make([]byte, 0, last+slack), v)
}

// An arena holds the JSON of emitted records in a few blocks, which grow as they are
// used up. So a script that emits little keeps little.
type arena struct {
	free []byte
	size int // of the last block
}

// write returns the JSON of v. A toJSON method may call it again meanwhile.
func (a *arena) write(s *script, v goja.Value) []byte {
	const minBlock, maxBlock, minFree = 2 << 10, 32 << 10, 1 << 10
	block := a.free
	if a.free = nil; cap(block) < minFree {
		a.size = min(max(2*a.size, minBlock), maxBlock)
		block = make([]byte, 0, a.size)
	}
	data := s.JSON.Append(block, v)
	a.free = data[len(data):]
	return data
}

// skipped returns the {error, record} for a failed call, which may have no record.
func skipped(message string, data []byte) []byte {
	if data == nil {
		data = []byte("null")
	}
	return record.Skipped(message, data)
}

// excerpt returns as much of a record or key as a message shows.
func excerpt(data []byte) string {
	const limit = 200 // bytes
	return sandbox.Clip(string(data[:min(len(data), limit+1)]), limit)
}
