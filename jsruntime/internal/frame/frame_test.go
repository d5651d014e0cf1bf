package frame

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

var (
	someKeys = []work.KeyState{{Key: `"a"`, State: []byte("1"), Timer: 9}, {Key: "null"}}
	someLogs = []work.Log{{Level: "warn", Text: "é"}}
	samples  = []Message{
		&Load{Operator: "op", Peer: "p", Code: []byte("c"), Params: []byte("{}"), SkipErrors: true, Timeout: time.Second, Source: true},
		&Ready{}, &Beat{}, &Rest{}, &Begin{Call: 300}, &Open{State: []byte("2")}, &Job{},
		&Limit{Bytes: 1 << 40}, &Unload{}, &More{Chunks: 4},
		&Job{Announce: true, Condemned: []Fault{{Call: 1, Cause: "c"}}, Job: work.Job{Hook: work.OnFinish, Keys: someKeys, Calls: []work.Call{
			{Record: record.Record{Data: []byte("1"), Time: -5, Meta: "{}"}, Input: "a", Key: 1}, {Input: "a"}, {},
		}}},
		&Result{Elapsed: time.Hour, Result: work.Result{Done: 2, Failure: "f", Keys: someKeys, Logs: someLogs, Outputs: []work.Output{
			{Port: "x", Data: []byte("1")}, {Call: 1, Data: []byte("2")},
		}}},
		&Chunk{Records: []record.Record{{Data: []byte("1"), Time: 7, Port: "x"}}, Logs: someLogs, State: []byte("3"), Ended: true},
		&Fault{Call: NoCall, Cause: "c", Where: "w"},
	}
)

func TestMessagesKeepTheirScripts(t *testing.T) {
	var encoder Encoder
	var encoded []byte
	for i, m := range samples {
		encoded = encoder.Append(encoded, i/2%3, m)
	}
	in := NewReader(bytes.NewReader(encoded))
	for i, want := range samples {
		if script, got, err := in.Read(); err != nil || script != i/2%3 || !reflect.DeepEqual(got, want) {
			t.Errorf("message %d is %+v for script %d (%v)", i, got, script, err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	for _, want := range samples {
		encoded := appendFrame(nil, want)
		if got, err := readFrame(bytes.NewReader(encoded)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
		for n := 1; n < len(encoded); n++ {
			if _, err := readFrame(bytes.NewReader(encoded[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%T cut to %d bytes: %v", want, n, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range samples {
		f.Add(appendFrame(nil, m)[headerSize:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := decode(body)
		if err != nil {
			return
		}
		if again, err := decode(appendFrame(nil, m)[headerSize:]); err != nil || !reflect.DeepEqual(again, m) {
			t.Fatalf("%+v became %+v (%v)", m, again, err)
		}
	})
}
