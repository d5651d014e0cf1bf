package mail

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

func readCompressed(t *testing.T, m *wire.Compressed) (*wire.MailHeader, proto.Message, error) {
	t.Helper()
	var stream bytes.Buffer
	if err := frame.Write(&stream, compressedHeader, m); err != nil {
		t.Fatal(err)
	}
	return read(bufio.NewReader(&stream))
}

func TestCompressedMailArrivesAsItWasSent(t *testing.T) {
	body := &wire.RaftMessage{Body: bytes.Repeat([]byte(`{"id":1,"seen":2}`), 100_000)}
	header := &wire.MailHeader{Type: string(proto.MessageName(body)), Target: "keeper"}
	frames, err := frame.Encode(header, body)
	if err != nil {
		t.Fatal(err)
	}
	for _, fast := range []bool{false, true} {
		m := compress(frames, fast)
		if size := proto.Size(m); size > len(frames)/10 || fast != (m.GetSnappy() != nil) {
			t.Errorf("fast %v: %d bytes became %d of %T", fast, len(frames), size, m.Frames)
		}
		if gotHeader, got, err := readCompressed(t, m); err != nil || !proto.Equal(gotHeader, header) || !proto.Equal(got, body) {
			t.Errorf("fast %v: it arrived with the header %v and the error %v", fast, gotHeader, err)
		}
	}
}

func TestBadCompressedMailIsMalformed(t *testing.T) {
	for name, m := range map[string]*wire.Compressed{
		"empty":     {},
		"not zstd":  {Frames: &wire.Compressed_Zstd{Zstd: []byte("text")}},
		"too long":  {Frames: &wire.Compressed_Snappy{Snappy: binary.AppendUvarint(nil, maxFrames+1)}},
		"cut short": compress([]byte{100, 1}, true),
	} {
		if _, _, err := readCompressed(t, m); !errors.Is(err, frame.ErrMalformed) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
