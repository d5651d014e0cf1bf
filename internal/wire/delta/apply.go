package delta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sort"
)

const maxResult = 256 << 20

var errMalformed = errors.New("a patch does not fit the state before it")

// Apply returns what some patches make of old, one after another. The strings in between
// are only lists of pieces, so a long chain does not copy a large string for each patch.
func Apply(old []byte, patches ...[]byte) ([]byte, error) {
	var text pieces
	text.add(old)
	for _, patch := range patches {
		next, ok := text.patched(patch)
		if !ok {
			return nil, errMalformed
		}
		if text = next; len(text.parts)*smallPiece > text.size() {
			text = pieces{}
			text.add(bytes.Join(next.parts, nil))
		}
	}
	return bytes.Join(text.parts, nil), nil
}

// smallPiece is the mean size below which copying the bytes costs less than keeping the list.
const smallPiece = 256

// pieces is a string, as parts of others.
type pieces struct {
	parts [][]byte
	ends  []int // the offset after each part
}

func (p *pieces) size() int {
	if len(p.ends) == 0 {
		return 0
	}
	return p.ends[len(p.ends)-1]
}

func (p *pieces) add(part []byte) {
	if len(part) > 0 {
		p.parts, p.ends = append(p.parts, part), append(p.ends, p.size()+len(part))
	}
}

func (p *pieces) patched(patch []byte) (next pieces, ok bool) {
	number := func(most int) int {
		n, size := binary.Uvarint(patch)
		if size <= 0 || n > uint64(most) {
			return -1
		}
		patch = patch[size:]
		return int(n)
	}
	for len(patch) > 0 {
		insert := number(len(patch))
		if insert < 0 || insert > len(patch) {
			return next, false
		}
		next.add(patch[:insert])
		patch = patch[insert:]
		length, from := number(p.size()), number(p.size())
		if length < 0 || from < 0 || from+length > p.size() || next.size()+length > maxResult {
			return next, false
		}
		for i := sort.SearchInts(p.ends, from+1); length > 0; i++ {
			part := p.parts[i][len(p.parts[i])-(p.ends[i]-from):]
			part = part[:min(len(part), length)]
			next.add(part)
			from, length = from+len(part), length-len(part)
		}
	}
	return next, true
}
