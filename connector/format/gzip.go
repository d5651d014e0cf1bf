package format

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// GzipMark is how gzip data starts.
const GzipMark = "\x1f\x8b\x08"

// What can be wrong with gzip data. No line can be skipped to get past either.
var (
	ErrCutShort = errors.New("the gzip data is cut short; wait until it is complete, or fetch it again")
	ErrDamaged  = errors.New("the gzip data is damaged")
)

// Gunzip returns what the gzip members in packed hold.
func Gunzip(packed io.Reader) io.Reader { return &gunzipper{packed: packed} }

type gunzipper struct {
	packed io.Reader
	reader *gzip.Reader
	err    error
}

func (g *gunzipper) Read(p []byte) (n int, err error) {
	if g.reader == nil && g.err == nil {
		g.reader, g.err = gzip.NewReader(g.packed)
	}
	if g.err == nil {
		n, g.err = g.reader.Read(p)
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](g.err)
	switch {
	case errors.Is(g.err, io.ErrUnexpectedEOF): // which callers would take for a short last read
		g.err = ErrCutShort
	case corrupt, errors.Is(g.err, gzip.ErrChecksum), errors.Is(g.err, gzip.ErrHeader):
		g.err = fmt.Errorf("%w (%s); fetch it again, or save what `gzip -dc` can still read", ErrDamaged, g.err.Error())
	}
	return n, g.err
}

// A Packer makes gzip members. Any run of whole members is a gzip file, so one
// can be cut back between them and continued.
type Packer struct {
	writer *gzip.Writer
	member bytes.Buffer
}

// Pack returns text as one member, which is valid until the next call.
func (p *Packer) Pack(text []byte) []byte {
	if p.writer == nil {
		p.writer = gzip.NewWriter(nil)
	}
	p.member.Reset()
	p.writer.Reset(&p.member)
	_, _ = p.writer.Write(text) // a buffer takes everything
	_ = p.writer.Close()
	return p.member.Bytes()
}
