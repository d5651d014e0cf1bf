package frame

import (
	"encoding/binary"
	"slices"
)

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

// optional codes a message's last field, which is left out if it is 0. Node is sent none.
func (c *codec) optional(v *int64) {
	if c.reading && len(c.buf) > 0 || *v != 0 {
		integer(c, v)
	}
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
