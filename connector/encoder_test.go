package connector

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
	"github.com/wlsp2p/wlsp2p/internal/topology/template"
)

func TestEncode(t *testing.T) {
	r := record.Record{Data: []byte(`{"s":"a \"&\"","n":1,"raw":"/wA=","tags":["x","y"],"none":null}`)}
	for _, c := range []struct{ format, payload, body, want string }{
		{"text", "s", "", `a "&"`},
		{"json", "s", "", `"a \"&\""`},
		{"text", "tags", "", `["x","y"]`},
		{"binary", "raw", "", "\xff\x00"},
		{"text", "", `"{s} is {n}, says ${WHO}"`, `a "&" is 1, says "{n}"`},
		{"json", "", `{"text":"{s}!","n":"{n}","by":"${WHO}"}`, `{"text":"a \"&\"!","n":1,"by":"\"{n}\""}`},
		{"form", "", "", "s=a+%22%26%22&n=1&raw=%2FwA%3D&tags=x&tags=y"},
		{"text", "gone", "", "the message cannot be made: the field gone is missing"},
		{"binary", "s", "", "the message cannot be made: `format: binary` needs base64 text: illegal base64 data at input byte 1"},
	} {
		s := &Settings{Format: c.format}
		s.Remote, _, _ = Resolve(topology.Remote{Body: []byte(c.body), Options: map[string]string{"payload": c.payload}}, func(string) string { return `"{n}"` })
		got, err := NewEncoder(s, template.Text).Encode(r)
		if IsRejected(err) {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%+v gives %q and %v", c, got, err)
		}
	}
}

func FuzzAMessageComesOutAsItWentIn(f *testing.F) {
	for _, payload := range []string{"", "ON", "\xff\x00", "\uFEFF a\r\n", "a=1&a=2&b=%C3%A9;x", "a=%ff"} {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, format := range []string{topology.FormatText, topology.FormatBinary} {
			s := &Settings{Format: format}
			records, err := Reread(s, payload, "")
			if format == topology.FormatText && !utf8.Valid(payload) {
				if err == nil || !strings.Contains(err.Error(), "format: binary") {
					t.Errorf("%q as text gives %v", payload, err)
				}
			} else if back, err := NewEncoder(s, template.Text).Encode(records[0]); err != nil || !bytes.Equal(back, payload) {
				t.Errorf("%q as %s comes out as %q and %v", payload, format, back, err)
			}
		}
		if object, err := decodeForm(payload); err == nil {
			form, _ := encodeForm(object)
			if again, _ := decodeForm(form); record.Validate(object) != nil || !bytes.Equal(again, object) {
				t.Errorf("the form %q gives %s, and then %s", payload, object, again)
			}
		}
	})
}
