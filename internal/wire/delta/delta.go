// Package delta writes one byte string as its difference from another, so that a small change to
// a key's large state makes a small commit.
//
// A patch is a list of steps. Each is three uvarints and some bytes:
//
//	INSERT  bytes × INSERT  COPY  FROM
//
// The bytes are appended to the result, and then COPY bytes of the old string from its offset FROM.
package delta

import (
	"bytes"
	"encoding/binary"
)

const (
	anchor = 32  // bytes that must be equal for a copy to be looked at
	nearby = 512 // how far around the last copy the next is first looked for
	effort = 128 // times over that Diff may search the old string
)

// Diff returns the patch that makes next of old. It is short if next was made by appending,
// dropping or changing parts in place, and takes time in proportion to the strings.
func Diff(old, next []byte) (patch []byte) {
	tail := commonSuffix(old, next)
	body := next[:len(next)-tail]
	done, from := 0, 0 // next[:done] is in the patch, and old[:from] ends with the last copy
	at, skip, reach := 0, anchor, nearby
	for budget := effort * len(old); at+anchor <= len(body) && budget > 0; {
		found, searched := find(old, body[at:at+anchor], from, reach)
		budget -= searched
		if found < 0 {
			at, skip, reach = at+skip, 2*skip, min(8*reach, len(old))
			continue
		}
		before := commonSuffix(old[:found], body[done:at])
		length := before + commonPrefix(old[found:], body[at:])
		patch = appendStep(patch, body[done:at-before], length, found-before)
		done, from = at-before+length, found-before+length
		if at, skip = done, anchor; length >= nearby { // a shorter one may be a field's name, in the wrong place
			reach = nearby
		}
	}
	return appendStep(patch, body[done:], tail, len(old)-tail)
}

// find returns where text is in old, within reach of a place and preferably after it, or -1.
func find(old, text []byte, place, reach int) (at, searched int) {
	after := old[place:min(place+reach, len(old))]
	if i := bytes.Index(after, text); i >= 0 {
		return place + i, i
	}
	start := max(place-reach, 0)
	before := old[start:min(place+len(text), len(old))]
	if i := bytes.Index(before, text); i >= 0 {
		return start + i, len(after) + i
	}
	return -1, len(after) + len(before)
}

const stride = 64 // bytes that are compared at once

func commonPrefix(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []byte) (n int) {
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[len(a)-n-stride:len(a)-n], b[len(b)-n-stride:len(b)-n]) {
		n += stride
	}
	for n < most && a[len(a)-n-1] == b[len(b)-n-1] {
		n++
	}
	return n
}

func appendStep(patch, insert []byte, length, from int) []byte {
	patch = append(binary.AppendUvarint(patch, uint64(len(insert))), insert...)
	return binary.AppendUvarint(binary.AppendUvarint(patch, uint64(length)), uint64(from))
}
