// Package frame is the protocol between a daemon and a worker process, over
// the worker's standard input and output.
//
// A frame is its length in four little-endian bytes, a byte for the kind of
// message, and the message's fields in order. An integer is a zigzag varint; a
// string or a list is its length and then its contents. The data of a list's
// records follows it: where each ends, in four bytes, and then all of it. Both ends
// come from one binary, and nothing is stored. browser/src/script/node is the other
// implementation.
//
// For each script, the daemon sends Load, which Ready answers. Then it sends either
// a Job at a time, each answered by a Result, or one Open, answered by Chunks. In
// place of any answer the worker may send a Fault, which is that script's last.
//
// A worker on goja is first sent a Limit, and then holds many scripts, by number. In
// each direction, messages are about script 0 until a Switch names another. Since they
// share the pipes, a source has only [Window] chunks under way, and waits for More. The
// worker sends a Beat every second.
//
// A worker on Node holds script 0 alone. It sends a Beat when the script gets on, and
// a Rest when the script is no longer to be timed.
package frame

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	headerSize = 4
	maxSize    = 1 << 30 // bytes in a frame; no worker could hold more
)

var errMalformed = errors.New("malformed frame")

// A Message is a pointer to one of this package's structs.
type Message interface {
	kind() kind
	// fields visits the message's fields in order. One list serves both
	// directions, so the two cannot disagree.
	fields(*codec)
}

// An Encoder encodes the messages of one direction.
type Encoder struct{ script int }

// Append appends the frames of a message about a script to buf. It does not change m.
func (e *Encoder) Append(buf []byte, script int, m Message) []byte {
	if script != e.script {
		e.script, buf = script, appendFrame(buf, &Switch{Script: script})
	}
	return appendFrame(buf, m)
}

func appendFrame(buf []byte, m Message) []byte {
	c := codec{buf: append(buf, 0, 0, 0, 0, byte(m.kind()))}
	m.fields(&c)
	binary.LittleEndian.PutUint32(c.buf[len(buf):], uint32(len(c.buf)-len(buf)-headerSize))
	return c.buf
}

// Reuse empties a buffer that has been written, or drops it if one huge batch has grown it.
func Reuse(buf []byte) []byte {
	const maxKept = 4 << 20
	if cap(buf) > maxKept {
		return nil
	}
	return buf[:0]
}

// A Reader reads what an Encoder has encoded.
type Reader struct {
	from   *bufio.Reader
	script int
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader { return &Reader{from: bufio.NewReader(r)} }

// Read returns the next message and the script that it is about, or io.EOF if the input ends
// before one begins. The byte slices of a message share one allocation, which is the caller's.
func (r *Reader) Read() (script int, m Message, err error) {
	for {
		m, err = readFrame(r.from)
		to, switches := m.(*Switch)
		if !switches {
			return r.script, m, err
		}
		r.script = to.Script
	}
}

func readFrame(r io.Reader) (Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(header[:])
	if size > maxSize {
		return nil, fmt.Errorf("%w: it claims %d bytes", errMalformed, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return decode(body)
}

func decode(body []byte) (Message, error) {
	if len(body) == 0 {
		return nil, errMalformed
	}
	m := kind(body[0]).message()
	if m == nil {
		return nil, fmt.Errorf("%w: unknown kind %d", errMalformed, body[0])
	}
	c := codec{buf: body[1:], reading: true}
	if m.fields(&c); c.failed || len(c.buf) > 0 {
		return nil, errMalformed
	}
	return m, nil
}
