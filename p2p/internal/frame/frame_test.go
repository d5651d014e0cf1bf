package frame

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/wlsp2p/wlsp2p/internal/wire"
)

func reader(b []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(b)) }

func TestRoundTrip(t *testing.T) {
	var stream bytes.Buffer
	large := wrapperspb.Bytes(bytes.Repeat([]byte("x"), 100_000))
	if err := Write(&stream, large, large, &wire.Roster{}); err != nil {
		t.Fatal(err)
	}
	r, limit := reader(stream.Bytes()), proto.Size(large)
	got := New("google.protobuf.BytesValue")
	if err := errors.Join(Read(r, limit, nil), Read(r, limit, got), Read(r, 0, &wire.Roster{})); err != nil || !proto.Equal(got, large) {
		t.Fatalf("the message changed, or: %v", err)
	}
	if err := Read(r, limit, got); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestBlame(t *testing.T) {
	for stream, want := range map[string]error{
		"\x65":                     ErrMalformed, // one over the limit
		"\xff\xff\xff\xff\xff\xff": ErrMalformed,
		"\x80\x80\x80\x80\x80\x80": ErrMalformed,
		"\x02\xff\xff":             ErrMalformed,
		"\x05ab":                   io.ErrUnexpectedEOF,
	} {
		if err := Read(reader([]byte(stream)), 100, &wire.Roster{}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", stream, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	seed, _ := Encode(&wire.MailHeader{Type: "wlsp2p.v1.Peer", Target: "a"}, &wire.Peer{Name: "b"})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, b []byte) {
		r, header := reader(b), new(wire.MailHeader)
		if Read(r, 1<<10, header) != nil {
			return
		}
		m := New(header.Type)
		if Read(r, 1<<16, m) != nil || m == nil {
			return
		}
		encoded, err := Encode(m)
		again := New(header.Type)
		if err != nil || Read(reader(encoded), len(encoded), again) != nil || !proto.Equal(m, again) {
			t.Errorf("%v does not survive a round trip: %v", m, err)
		}
	})
}
