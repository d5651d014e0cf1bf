package format

import (
	"bytes"
	"errors"
	"io"
)

// Pass returns the position after the last whole line of text, which must stand at p.Offset. It
// stops at the first error, and decodes nothing.
func (p Position) Pass(text io.Reader) (Position, error) {
	block, offset := make([]byte, chunkSize), p.Offset
	for {
		n, err := text.Read(block)
		if last := bytes.LastIndexByte(block[:n], '\n'); last >= 0 {
			lines := bytes.Count(block[:n], []byte("\n"))
			p.Offset, p.Lines, p.Records = offset+int64(last)+1, p.Lines+lines, p.Records+int64(lines)
		}
		if offset += int64(n); errors.Is(err, io.EOF) {
			return p, nil
		} else if err != nil {
			return p, err
		}
	}
}
