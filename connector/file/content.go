package file

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/wlsp2p/wlsp2p/connector/format"
)

// A content is what was written to a followed file. It stays the same when
// the file is copied or compressed.
type content struct {
	file   *os.File
	packed bool

	// A packed file can be read only forwards.
	unpacked io.Reader
	at       int64
}

func contentOf(f *os.File) *content {
	var start [len(format.GzipMark)]byte
	_, _ = f.ReadAt(start[:], 0) // the next read fails too
	return &content{file: f, packed: string(start[:]) == format.GzipMark}
}

func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	if !c.packed {
		return c.file.ReadAt(p, offset)
	}
	if c.unpacked == nil || offset < c.at {
		c.unpacked, c.at = format.Gunzip(whole(c.file)), 0
	}
	skipped, err := io.CopyN(io.Discard, c.unpacked, offset-c.at)
	if c.at += skipped; err != nil {
		return 0, err
	}
	n, err := io.ReadFull(c.unpacked, p)
	if c.at += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// read returns up to n bytes. Gzip data ends where it can be read no further.
func (c *content) read(offset int64, n int) ([]byte, error) {
	p := make([]byte, n)
	n, err := c.ReadAt(p, offset)
	if errors.Is(err, io.EOF) || errors.Is(err, format.ErrCutShort) || errors.Is(err, format.ErrDamaged) {
		err = nil
	}
	return p[:n], err
}

// hole returns how many NUL bytes c starts with. A writer that does not append
// goes on at its old offset when its file is truncated, and leaves them behind it.
func (c *content) hole() (n int64, err error) {
	for size := 1; ; size = 64 << 10 {
		block, err := c.read(n, size)
		rest := bytes.TrimLeft(block, "\x00")
		if n += int64(len(block) - len(rest)); err != nil || len(rest) > 0 || len(block) < size {
			return n, err
		}
	}
}

const (
	sealHead = 256
	sealTail = 1 << 10
)

// A seal recognizes the part of a content that has been read, by its two ends.
type seal struct {
	Start  int64  `json:"start,omitempty"` // after any hole
	Length int64  `json:"length"`
	Head   []byte `json:"head"` // as it is, so that a shorter copy can be told too
	Tail   uint32 `json:"tail"`

	last []byte // what Tail is the checksum of; known once the seal has fitted
}

// Write extends the seal over the bytes that follow it.
func (s *seal) Write(p []byte) (int, error) {
	s.Head = append(s.Head, p[:min(len(p), sealHead-len(s.Head))]...)
	s.last = append(s.last, p[max(len(p)-sealTail, 0):]...)
	s.last = s.last[max(len(s.last)-sealTail, 0):]
	s.Length, s.Tail = s.Length+int64(len(p)), crc32.ChecksumIEEE(s.last)
	return len(p), nil
}

// A fit is how much of what a seal covers is in a content.
type fit int

const (
	fitsNot fit = iota
	fitsPartly
	fitsWholly
)

func (s *seal) fit(c *content) (fit, error) {
	head, err := c.read(s.Start, len(s.Head))
	if err != nil || !bytes.HasPrefix(s.Head, head) || len(head) == 0 && s.Length > 0 {
		return fitsNot, err
	}
	window := min(s.Length, sealTail)
	last, err := c.read(s.Start+s.Length-window, int(window))
	switch {
	case err != nil:
		return fitsNot, err
	case int64(len(last)) < window:
		return fitsPartly, nil
	case crc32.ChecksumIEEE(last) != s.Tail:
		return fitsNot, nil
	}
	s.last = last
	return fitsWholly, nil
}
