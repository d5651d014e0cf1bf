package mail

// Snappy costs little processor time, and Zstandard leaves less than half as many bytes of records.
// So a fast link gets the first, and any other the second.

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	minCompressed = 512     // bytes; a shorter message gains less than its packet's headers take
	minZstd       = 1 << 10 // so a trickle of records never makes an encoder, which takes megabytes

	maxFrames = maxHeader + wire.MaxMessage + 2*binary.MaxVarintLen32
)

var compressedHeader = &wire.MailHeader{Type: string(proto.MessageName((*wire.Compressed)(nil)))}

// The pools let an idle daemon give the memory back. Only a bad option makes these constructors fail.
var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10), zstd.WithEncoderCRC(false))
		return e
	}}
	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrames))
		return d
	}}
)

func compress(frames []byte, fast bool) *wire.Compressed {
	if fast || len(frames) < minZstd {
		return &wire.Compressed{Frames: &wire.Compressed_Snappy{Snappy: snappy.Encode(nil, frames)}}
	}
	e := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(e)
	return &wire.Compressed{Frames: &wire.Compressed_Zstd{Zstd: e.EncodeAll(frames, nil)}}
}

func decompress(m *wire.Compressed) ([]byte, error) {
	if m.GetZstd() != nil {
		d := decoders.Get().(*zstd.Decoder)
		defer decoders.Put(d)
		return d.DecodeAll(m.GetZstd(), nil)
	}
	if size, _ := snappy.DecodedLen(m.GetSnappy()); size > maxFrames { // Decode reports the error
		return nil, errors.New("it is too long")
	}
	return snappy.Decode(nil, m.GetSnappy())
}
