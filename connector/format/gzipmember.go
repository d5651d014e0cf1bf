package format

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/flate"
)

const (
	gzipHeader = GzipMark + "\x00\x00\x00\x00\x00\x00\xff" // no flags, no time, any system
	gzipWindow = 16 << 10

	// gzipLevel is the library's lowest that looks for matches in a short write.
	gzipLevel = 7
)

// A GzipMember is gzip data that grows. It can be cut back to the end of any write, and continued.
// Each write refers to the text before it, so a slow stream shrinks too. Its JSON encoding is stored in ledgers.
type GzipMember struct {
	Begun bool   `json:"begun"`
	CRC   uint32 `json:"crc"`
	Size  uint32 `json:"size"`

	window []byte // the last of its text, as far as this process has seen it
}

// Bare returns m without the memory that only Extend needs.
func (m GzipMember) Bare() GzipMember { return GzipMember{Begun: m.Begun, CRC: m.CRC, Size: m.Size} }

// End returns the last block, which holds a short text as it is, and the trailer.
func (m GzipMember) End(text string) []byte {
	end := binary.LittleEndian.AppendUint16([]byte{1}, uint16(len(text)))
	end = append(binary.LittleEndian.AppendUint16(end, ^uint16(len(text))), text...)
	end = binary.LittleEndian.AppendUint32(end, crc32.Update(m.CRC, crc32.IEEETable, []byte(text)))
	return binary.LittleEndian.AppendUint32(end, m.Size+uint32(len(text)))
}

// A GzipPacker extends any number of members with one compressor.
type GzipPacker struct {
	writer *flate.Writer
	blocks bytes.Buffer
}

// Extend returns what adds text to m, which is valid until the next call.
func (p *GzipPacker) Extend(m *GzipMember, text []byte) []byte {
	if p.writer == nil {
		p.writer, _ = flate.NewWriter(nil, gzipLevel) // which is valid
	}
	if p.blocks.Reset(); !m.Begun {
		p.blocks.WriteString(gzipHeader)
	}
	p.writer.ResetDict(&p.blocks, m.window)
	_, _ = p.writer.Write(text) // a buffer takes everything
	_ = p.writer.Flush()
	m.Begun, m.CRC, m.Size = true, crc32.Update(m.CRC, crc32.IEEETable, text), m.Size+uint32(len(text))
	text = text[max(len(text)-gzipWindow, 0):]
	m.window = append(append(m.window[:0], m.window[max(len(m.window)+len(text)-gzipWindow, 0):]...), text...)
	return p.blocks.Bytes()
}
