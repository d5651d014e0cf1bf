package mail

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/p2p/internal/frame"
)

func TestTypesAreThoseOfTheBrowserPeer(t *testing.T) {
	source, err := os.ReadFile("../../../browser/src/mail.ts")
	if err != nil {
		t.Fatal(err)
	}
	for name, ours := range map[string][]string{"fromTabs": fromTabs, "fromDaemons": fromDaemons, "toDaemons": toDaemons} {
		list := regexp.MustCompile(name + ` = \[([^]]*)]`).FindSubmatch(source)[1]
		theirs := strings.Fields(regexp.MustCompile(`(\w+),?`).ReplaceAllString(string(list), "wlsp2p.v1.$1"))
		if !slices.Equal(ours, theirs) {
			t.Errorf("%s is %v here, and %v in mail.ts", name, ours, theirs)
		}
	}
}

// pass takes an encoded message across the boundary.
func pass(data []byte, m proto.Message) error {
	if _, err := weigh(data, m.ProtoReflect().Descriptor()); err != nil {
		return err
	}
	return decode(data, m)
}

func one(data, meta string) *wire.Records {
	return wire.Pack([]record.Record{{Data: []byte(data), Meta: meta}})
}

func commit(c *wire.Change) *wire.Commit { return &wire.Commit{Changes: []*wire.Change{c}} }

func keyed(key, state string) *wire.Commit {
	return commit(&wire.Change{Unit: &wire.Unit{}, Keys: []*wire.KeyState{{Key: key, State: []byte(state)}}})
}

// carriers returns each message that can hold records.
func carriers(r *wire.Records) []proto.Message {
	return []proto.Message{
		&wire.Batch{To: 1, Records: r}, &wire.Sample{Records: r}, commit(&wire.Change{Unit: &wire.Unit{Next: 1}, Outputs: r}),
	}
}

var wellFormed = append(carriers(one(`{"a":1}`, `{"path":"p"}`)),
	&wire.Batch{To: 1}, &wire.Sample{Skipped: 1}, keyed(`"k"`, `[1]`), keyed("null", ""), &wire.Logs{Lines: []*wire.LogLine{{Text: "hi"}}})

func TestWellFormedMailPassesUnchanged(t *testing.T) {
	for _, m := range wellFormed {
		got := m.ProtoReflect().New().Interface()
		if err := pass(wire.Encode(m), got); err != nil || !proto.Equal(got, m) {
			t.Errorf("%v became %v: %v", m, got, err)
		}
	}
}

func TestMalformedMailIsRefused(t *testing.T) {
	sharingMeta := slices.Repeat([]record.Record{{Data: []byte("1"), Meta: `{"a":"` + strings.Repeat("x", 32<<10) + `"}`}}, 10_000)
	bad := []proto.Message{
		&wire.Batch{From: 1, To: 1},
		commit(&wire.Change{}),
		commit(&wire.Change{Unit: &wire.Unit{Floor: 2, Next: 1}}),
		commit(&wire.Change{Unit: &wire.Unit{}, Outputs: one("1", "")}),
		keyed("k", "1"), keyed("1", "{"),
	}
	for _, r := range []*wire.Records{
		one("", ""), one("{", ""), one("1\n", ""), one("\"\xff\"", ""), one("1", "[]"), one("1", "{"),
		one(`"`+strings.Repeat("x", record.MaxSize)+`"`, ""), {Sizes: []uint32{1}}, wire.Pack(sharingMeta),
	} {
		bad = append(bad, carriers(r)...)
	}
	for i, m := range bad {
		if pass(wire.Encode(m), m.ProtoReflect().New().Interface()) == nil {
			t.Errorf("message %d, a %T, passed", i, m)
		}
	}
}

func TestSmallFramesCannotUnfoldIntoGigabytes(t *testing.T) {
	emptyChange := wire.Encode(commit(&wire.Change{}))
	for _, c := range []struct {
		data []byte
		m    proto.Message
	}{
		{bytes.Repeat(emptyChange, 2<<20), &wire.Commit{}},
		{wire.Encode(&wire.Sample{Records: &wire.Records{Sizes: make([]uint32, 12<<20)}}), &wire.Sample{}},
	} {
		if weight, err := weigh(c.data, c.m.ProtoReflect().Descriptor()); err == nil {
			t.Errorf("a %T of %d bytes weighs only %d", c.m, len(c.data), weight)
		}
	}
}

func TestLongTextsAreCut(t *testing.T) {
	long := strings.Repeat("€", maxText)
	lines := slices.Repeat([]*wire.LogLine{{}}, 2*maxLines)
	lines[0] = &wire.LogLine{Text: long, Level: long}
	for _, m := range []proto.Message{&wire.Report{Failure: long}, &wire.Report{Waiting: long}, &wire.Logs{Lines: lines}} {
		got := m.ProtoReflect().New().Interface()
		if err := pass(wire.Encode(m), got); err != nil || len(wire.Encode(got)) > maxText+3*maxLines {
			t.Errorf("a %T kept %d bytes: %v", m, proto.Size(got), err)
		}
	}
}

// Whatever passes can be stored and sent on, and holds only records that a sink can write.
func FuzzBoundary(f *testing.F) {
	types := slices.Concat(fromTabs, toDaemons, betweenTabs)
	for _, m := range wellFormed {
		f.Add(uint8(slices.Index(types, string(proto.MessageName(m)))), wire.Encode(m))
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		m := frame.New(types[int(kind)%len(types)])
		if pass(data, m) != nil {
			return
		}
		if err := pass(wire.Encode(m), m.ProtoReflect().New().Interface()); err != nil {
			t.Errorf("%v passes only once: %v", m, err)
		}
		var lists []*wire.Records
		switch m := m.(type) {
		case interface{ GetRecords() *wire.Records }:
			lists = append(lists, m.GetRecords())
		case *wire.Commit:
			for _, c := range m.Changes {
				lists = append(lists, c.Outputs)
			}
		}
		for _, list := range lists {
			records, err := list.Unpack()
			if err != nil || slices.ContainsFunc(records, func(r record.Record) bool { return !json.Valid(r.Data) }) {
				t.Errorf("%v passed: %v", m, err)
			}
		}
	})
}
