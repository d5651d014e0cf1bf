package connector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

var keepsJSON = Env{Spec: &topology.Connector{Format: topology.FormatJSON}, SkipErrors: true}

func TestAPayloadThatCannotBeReadIsKeptWhole(t *testing.T) {
	long, huge := bytes.Repeat([]byte("\xff\x00"), 100_000), make([]byte, record.MaxSize+1)
	for name, c := range map[string]struct {
		Message
		want []byte
		cut  bool
	}{
		"long":     {keepsJSON.Parse("a", long, nil), long, false},
		"huge":     {keepsJSON.Parse("a", huge, nil), huge[:record.MaxSize], true},
		"empty":    {keepsJSON.Parse(strings.Repeat("t", maxTopic+1), nil, nil), []byte{}, false},
		"returned": {Returned(errors.New("bad"), long, ""), nil, false},
	} {
		in := NewQueue(t.Context(), keepsJSON, nil)
		_ = in.Put(t.Context(), c.Message)
		chunk, _ := read(t, in, 1)
		if got := chunk.Unread[0]; !bytes.Equal(got.Payload, c.want) || (got.Payload == nil) != (c.want == nil) || got.Cut != c.cut {
			t.Errorf("%s: it keeps %.20q, of %d bytes, and cut is %v", name, got.Payload, len(got.Payload), got.Cut)
		}
	}
	if a, b := keepsJSON.Parse("a", long, nil), keepsJSON.Parse("b", long, nil); !bytes.Equal(a.Records[0].Data, b.Records[0].Data) {
		t.Errorf("one payload gives %.80s and %.80s", a.Records[0].Data, b.Records[0].Data)
	}
}

func TestUnreadPayloadsTakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taken := 0
		connect(t, keepsJSON, receiverFunc(func(ctx context.Context, in *Queue) error {
			for in.Take(ctx, "t", bytes.Repeat([]byte("x"), queueBytes/4), nil) == nil {
				taken++
			}
			return nil
		}))
		if synctest.Wait(); taken != 3 {
			t.Errorf("it holds %d payloads, of a quarter of its room each", taken)
		}
	})
}

func TestRereadDecodesAsTheSourceWould(t *testing.T) {
	for _, c := range []struct{ format, payload, want string }{
		{topology.FormatJSON, "[1,2]", "[[1,2]]"},
		{topology.FormatJSON, "", "[]"},
		{topology.FormatLines, "offline", `["offline"]`},
		{"", "[1,2]", "[1 2]"},
		{"", "1\n2", "[1 2]"},
	} {
		records, err := Reread(&topology.Connector{Format: c.format}, []byte(c.payload), "")
		var got []string
		for _, r := range records {
			got = append(got, string(r.Data))
		}
		if err != nil || fmt.Sprint(got) != c.want {
			t.Errorf("%q as %q gives %s and %v", c.payload, c.format, got, err)
		}
	}
}
