package connector

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTopic(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":{"b":"küche"},"n":9007199254740993}`: "x/küche/9007199254740993",
		`{"a":{"b":"$a/+/#%\u0000"},"n":true}`:     "x/%24a%2F%2B%2F%23%25%00/true",
		`{"a":{"b":"{n}"},"n":1}`:                  "x/{n}/1",
		`{"a":{"b":""},"n":1}`:                     "",
		`{"a":{"b":null},"n":1}`:                   "",
		`{"a":{"b":[]},"n":1}`:                     "",
		`5`:                                        "",
	} {
		if got, err := Topic("x/{a.b}/{n}", "/+#", []byte(data)); got != want || IsRejected(err) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", data, got, err, want)
		}
	}
}

func FuzzTopic(f *testing.F) {
	f.Add("a/b +#\r\n\uffff")
	f.Add(strings.Repeat("/", maxTopic))
	f.Fuzz(func(t *testing.T, value string) {
		data, _ := json.Marshal(map[string]string{"v": value})
		topic, err := Topic("{v}", "/+#", data)
		if err != nil || !utf8.ValidString(value) {
			return
		}
		if back, _ := url.PathUnescape(topic); back != value || strings.ContainsAny(topic, "/+#$\x00\r\n") || len(topic) > maxTopic {
			t.Errorf("%q gives %q", value, topic)
		}
	})
}
