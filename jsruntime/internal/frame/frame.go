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
	"slices"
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

// A codec appends fields to buf, or consumes them from it.
type codec struct {
	buf     []byte
	reading bool
	failed  bool
}

func (c *codec) fail() { c.buf, c.failed = nil, true }

func integer[T ~int | ~int64 | ~uint8](c *codec, v *T) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, int64(*v))
		return
	}
	n, size := binary.Varint(c.buf)
	if size <= 0 {
		c.fail()
		return
	}
	*v, c.buf = T(n), c.buf[size:]
}

// length codes the length of what follows. Every element takes a byte at least.
func (c *codec) length(n int) int {
	if integer(c, &n); c.reading && (n < 0 || n > len(c.buf)) {
		c.fail()
		return 0
	}
	return n
}

func (c *codec) bool(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if integer(c, &n); c.reading {
		*v = n != 0
	}
}

// bytes reads an empty slice as nil.
func (c *codec) bytes(v *[]byte) {
	if n := c.length(len(*v)); !c.reading {
		c.buf = append(c.buf, *v...)
	} else if n > 0 {
		*v, c.buf = slices.Clip(c.buf[:n]), c.buf[n:]
	}
}

func (c *codec) string(v *string) {
	if n := c.length(len(*v)); !c.reading {
		c.buf = append(c.buf, *v...)
	} else {
		*v, c.buf = string(c.buf[:n]), c.buf[n:]
	}
}

// repeated codes a string that is likely to equal the one in *last, behind a
// flag that says whether it does.
func (c *codec) repeated(v, last *string) {
	same := *v == *last
	if c.bool(&same); !same {
		c.string(v)
		*last = *v
	} else if c.reading {
		*v = *last
	}
}

// delta codes a number that is likely to be near the one in *last.
func (c *codec) delta(v, last *int64) {
	step := *v - *last
	if integer(c, &step); c.reading {
		*v = *last + step
	}
	*last = *v
}

// packed codes the data of all the elements of a list in one piece, which Node can decode at once.
func packed[T any](c *codec, elements []T, data func(*T) *[]byte) {
	const endSize = 4
	if !c.reading {
		end := 0
		for i := range elements {
			end += len(*data(&elements[i]))
			c.buf = binary.LittleEndian.AppendUint32(c.buf, uint32(end))
		}
		for i := range elements {
			c.buf = append(c.buf, *data(&elements[i])...)
		}
		return
	}
	if len(c.buf) < endSize*len(elements) {
		c.fail()
		return
	}
	ends, all, start := c.buf, c.buf[endSize*len(elements):], 0
	for i := range elements {
		end := int(binary.LittleEndian.Uint32(ends[endSize*i:]))
		if end < start || end > len(all) {
			c.fail()
			return
		} else if end > start {
			*data(&elements[i]) = all[start:end:end]
		}
		start = end
	}
	c.buf = all[start:]
}

func list[T any](c *codec, v *[]T, element func(*T)) {
	if n := c.length(len(*v)); c.reading && n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		element(&(*v)[i])
	}
}
