package schema

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

const everyAvro = `{"type": "record", "name": "All", "fields": [
	{"name": "b", "type": "boolean"}, {"name": "i", "type": "int"}, {"name": "l", "type": "long"},
	{"name": "f", "type": "float"}, {"name": "d", "type": "double"}, {"name": "s", "type": "string"}, {"name": "raw", "type": "bytes"},
	{"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}},
	{"name": "list", "type": {"type": "array", "items": "int"}}, {"name": "map", "type": {"type": "map", "values": "E"}},
	{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}, {"name": "day", "type": {"type": "int", "logicalType": "date"}},
	{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}},
	{"name": "next", "type": ["null", "All"], "default": null}, {"name": "unit", "type": ["string", "null"], "default": "kg"}]}`

const everyAvroJSON = `{"b":true,"i":-1,"l":9007199254740993,"f":0.1,"d":1e+21,"s":"é\"","raw":"/w==","e":"B","list":[1,2],"map":{"k":"A"},` +
	`"at":"1969-12-31T23:59:59.000001Z","day":"2026-03-01","price":-1.28,"next":null,"unit":"kg"}`

const everyProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
	message All { uint64 big_id = 1; float f = 2; bytes raw = 3; E e = 4; repeated All list = 5; map<int32, string> map = 6; google.protobuf.Timestamp at = 7;
		google.protobuf.Int64Value maybe = 8; oneof one { string s = 9; bool b = 10; } google.protobuf.Struct any = 11; }
	enum E { A = 0; B = 1; }`

const everyProtoJSON = `{"big_id":18446744073709551615,"f":"NaN","raw":"/w==","e":"B","list":[],"map":{"1":"a","2":"b"},"at":"2026-03-01T08:00:00Z",` +
	`"maybe":0,"s":null,"b":false,"any":{"k":[1]}}`

func codecOf(t testing.TB, name, text string) Codec {
	t.Helper()
	files, err := Load(name, func(name string) (string, error) {
		return Files{Texts: map[string]string{"a.avsc": text, "a.proto": text}}.read(name)
	})
	if err != nil {
		t.Fatal(err)
	}
	codec, err := files.Codec("", time.FixedZone("", 3600))
	if err != nil {
		t.Fatal(err)
	}
	return codec
}

func roundTrip(codec Codec, value string) (string, error) {
	message, err := codec.Encode(nil, []byte(value))
	if err == nil {
		message, err = codec.Decode(nil, message)
	}
	return string(message), err
}

func TestAvroAgreesWithTheLibrarysOwnCodec(t *testing.T) {
	codec, schema := codecOf(t, "a.avsc", everyAvro), avro.MustParse(everyAvro)
	value := map[string]any{
		"b": true, "i": -1, "l": int64(9007199254740993), "f": float32(0.1), "d": 1e21, "s": `é"`, "raw": []byte{0xff}, "e": "B", "list": []int{1, 2},
		"map": map[string]string{"k": "A"}, "at": time.UnixMicro(-999999), "day": time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), "price": big.NewRat(-128, 100),
	}
	theirs, _ := avro.Marshal(schema, value) // whose blocks state their sizes
	if got, err := codec.Decode(nil, theirs); string(got) != everyAvroJSON {
		t.Errorf("got %s and %v", got, err)
	}
	ours, err := codec.Encode(nil, []byte(strings.Replace(everyAvroJSON, `,"next":null,"unit":"kg"`, "", 1)))
	var again map[string]any
	if err != nil || avro.Unmarshal(schema, ours, &again) != nil {
		t.Fatalf("the library cannot read %q, or %v", ours, err)
	}
	if rewritten, _ := avro.Marshal(schema, again); !bytes.Equal(rewritten, theirs) {
		t.Errorf("the library reads ours as %v", again)
	}
}

func TestAvroValues(t *testing.T) {
	logical := func(base, name string) string { return `{"type": "` + base + `", "logicalType": "` + name + `"}` }
	const decimal = `{"type": "fixed", "name": "D", "size": 4, "logicalType": "decimal", "precision": 4, "scale": 1}`
	for _, c := range []struct{ schema, in, want string }{
		{`"int"`, `2e1`, `20`},
		{`"int"`, `2147483648`, "is no int"},
		{`"long"`, `1.5`, "is no long"},
		{`"string"`, `1`, "is no string"},
		{`"float"`, `1e39`, "is no float"},
		{`["int", "string"]`, `"1"`, `"1"`},
		{`["int", "double"]`, `1.5`, `1.5`},
		{`["int", "double"]`, `null`, "may not be null"},
		{`["null", "int"]`, `true`, "is no int"},
		{logical("long", "timestamp-millis"), `1760000000`, `"2025-10-09T08:53:20.000Z"`},
		{logical("long", "timestamp-millis"), `"2026-01-01 01:00"`, `"2026-01-01T00:00:00.000Z"`},
		{logical("long", "timestamp-micros"), `1760000000000001`, `"2025-10-09T08:53:20.000001Z"`},
		{logical("long", "timestamp-micros"), `"2026-01-01T00:00:00.0001Z"`, `"2026-01-01T00:00:00.000100Z"`},
		{logical("long", "local-timestamp-millis"), `"2026-01-01T00:00:00Z"`, `"2026-01-01T01:00:00.000"`},
		{logical("int", "date"), `"2025-12-31T23:30:00Z"`, `"2026-01-01"`},
		{logical("int", "date"), `"soon"`, "is no date"},
		{decimal, `-0.5`, `-0.5`},
		{decimal, `0.55`, "is no D"},
		{decimal, `1000`, "is no D"},
		{`{"type": "record", "name": "R", "fields": [{"name": "a", "type": "int"}]}`, `{}`, "a: it is missing"},
	} {
		if got, err := roundTrip(codecOf(t, "a.avsc", c.schema), c.in); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s as %s gives %s and %v, want %s", c.in, c.schema, got, err, c.want)
		}
	}
}

func TestAFewBytesOfAvroCannotFillTheMemory(t *testing.T) {
	endless := []byte("\xfe\xff\xff\xff\xff\xff\xff\xff\x7f")
	if _, err := codecOf(t, "a.avsc", `{"type": "array", "items": {"type": "record", "name": "R", "fields": [{"name": "`+strings.Repeat("a", 1000)+`", "type": "null"}]}}`).
		Decode(nil, endless); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestProtobufKeepsEveryValue(t *testing.T) {
	codec := codecOf(t, "a.proto", everyProto)
	if got, err := roundTrip(codec, everyProtoJSON); got != everyProtoJSON {
		t.Errorf("got %s and %v", got, err)
	}
	if _, err := roundTrip(codec, `{"e":"C"}`); err == nil {
		t.Error("an unknown symbol is taken")
	}
}

// FuzzCodecs takes its input both for a message and for JSON. What is decoded is JSON, and what is encoded can be decoded.
func FuzzCodecs(f *testing.F) {
	codecs := []Codec{codecOf(f, "a.avsc", everyAvro), codecOf(f, "a.proto", everyProto)}
	for i, value := range []string{everyAvroJSON, everyProtoJSON} {
		message, _ := codecs[i].Encode(nil, []byte(value))
		f.Add(message)
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, codec := range codecs {
			if value := bytes.TrimSpace(data); record.Validate(value) == nil {
				if message, err := codec.Encode(nil, value); err == nil {
					if _, err := codec.Decode(nil, message); err != nil {
						t.Errorf("%s is encoded as %q, which gives %v", value, message, err)
					}
				}
			}
			if value, err := codec.Decode(nil, data); err == nil && !json.Valid(value) {
				t.Errorf("%q is decoded as %s", data, value)
			}
		}
	})
}
