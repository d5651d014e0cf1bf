// Package frame delimits protobuf messages on a stream.
//
// A frame is a length, as an unsigned varint, and then that many bytes. Nothing
// is allocated for a frame until its length has been checked, and buffers are
// pooled, so a message's bytes are copied once on each side.
package frame

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	pool "github.com/libp2p/go-buffer-pool"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// ErrMalformed marks the errors that are the sender's fault, not the stream's.
var ErrMalformed = errors.New("malformed frame")

// Encode returns a frame for each message, in one buffer for Release.
func Encode(messages ...proto.Message) ([]byte, error) {
	var room int
	sizes := make([]int, 0, 2)
	for _, m := range messages {
		size := proto.Size(m)
		sizes = append(sizes, size)
		room += binary.MaxVarintLen32 + size
	}
	buf := pool.Get(room)[:0]
	for i, m := range messages {
		var err error
		buf = binary.AppendUvarint(buf, uint64(sizes[i]))
		if buf, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(buf, m); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// Release gives back a buffer that Encode or ReadBytes returned.
func Release(buf []byte) { pool.Put(buf) }

// Write sends a frame for each message, in one write.
func Write(w io.Writer, messages ...proto.Message) error {
	buf, err := Encode(messages...)
	if err != nil {
		return err
	}
	defer Release(buf)
	_, err = w.Write(buf)
	return err
}

// Read decodes the next frame, of at most limit bytes, into m. If m is nil it
// skips the frame.
func Read(r *bufio.Reader, limit int, m proto.Message) error {
	size, err := readSize(r, limit)
	if err != nil {
		return err
	}
	if m == nil {
		_, err := r.Discard(size)
		return err
	}
	buf := pool.Get(size)
	defer pool.Put(buf)
	if _, err := io.ReadFull(r, buf); err != nil {
		return err
	}
	if err := proto.Unmarshal(buf, m); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

// ReadBytes returns the next frame, of at most limit bytes, in a buffer for Release.
// The buffer grows as the bytes arrive, so a mere claim to a length costs little.
func ReadBytes(r *bufio.Reader, limit int) ([]byte, error) {
	size, err := readSize(r, limit)
	if err != nil {
		return nil, err
	}
	const onTrust = 256 << 10
	var buf []byte
	for have := 0; have < size; have = len(buf) {
		grown := pool.Get(min(size, max(onTrust, 4*have)))
		copy(grown, buf)
		pool.Put(buf)
		buf = grown
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			pool.Put(buf)
			return nil, err
		}
	}
	return buf, nil
}

func readSize(r io.ByteReader, limit int) (int, error) {
	var size uint64
	for i := range binary.MaxVarintLen32 {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		if size |= uint64(b&0x7f) << (7 * i); size > uint64(limit) {
			break
		}
		if b < 0x80 {
			return int(size), nil
		}
	}
	return 0, fmt.Errorf("%w: longer than %d bytes", ErrMalformed, limit)
}

// New returns an empty message of the type with the given full name, or nil if
// this program has no such type.
func New(name string) proto.Message {
	t, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name))
	if err != nil {
		return nil
	}
	return t.New().Interface()
}
