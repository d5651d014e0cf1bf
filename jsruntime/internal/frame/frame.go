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
// The daemon sends Load, which Ready answers. Then it sends either a Job at a
// time, each answered by a Result, or one Open, answered by Chunks. In place
// of any answer the worker may send a Fault, and exit. On goja it sends a Beat
// every second. On Node it sends one when the script gets on, and a Rest when the
// script is no longer to be timed.
package frame

import (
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

// A Writer writes messages, each in one call of the underlying writer.
type Writer struct {
	to  io.Writer
	buf []byte
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer { return &Writer{to: w} }

// Write sends m, and does not change it.
func (w *Writer) Write(m Message) error {
	c := codec{buf: append(w.buf[:0], 0, 0, 0, 0, byte(m.kind()))}
	m.fields(&c)
	binary.LittleEndian.PutUint32(c.buf, uint32(len(c.buf)-headerSize))
	const maxKept = 4 << 20 // one huge batch should not cost memory for good
	if cap(c.buf) <= maxKept {
		w.buf = c.buf
	}
	_, err := w.to.Write(c.buf)
	return err
}

// Read returns the next message, or io.EOF if r ends before one begins. The
// byte slices of a message share one allocation, which is the caller's.
func Read(r io.Reader) (Message, error) {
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
