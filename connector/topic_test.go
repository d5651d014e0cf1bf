package connector

import (
	"regexp"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

var slashes = TopicRule{Key: "topic", Syntax: regexp.MustCompile(`^[^+#]+$`), Reserved: "/+#$"}

func expectTopics(t *testing.T, remote topology.Remote, topics map[string]string) {
	t.Helper()
	for data, want := range topics {
		if got, err := slashes.Topic(&Settings{Remote: remote}).Of(record.Record{Data: []byte(data)}); got != want || IsRejected(err) != (want == "") {
			t.Errorf("%.80s: got %q and %v, want %q", data, got, err, want)
		}
	}
}

func TestAFieldStaysInItsLevel(t *testing.T) {
	expectTopics(t, topology.Remote{Topics: []string{"x/{a.b}/{n}"}}, map[string]string{
		`{"a":{"b":"küche"},"n":9007199254740993}`: "x/küche/9007199254740993",
		`{"a":{"b":"$a/+/#%\u0000"},"n":true}`:     "x/%24a%2F%2B%2F%23%25%00/true",
		`{"a":{"b":"{n}"},"n":1}`:                  "x/{n}/1",
		`{"a":{"b":""},"n":1}`:                     "",
		`{"a":{"b":null},"n":1}`:                   "",
		`{"a":{"b":[]},"n":1}`:                     "",
		`5`:                                        "",
	})
}

func TestAWholeTopicFromARecord(t *testing.T) {
	expectTopics(t, topology.Remote{Options: map[string]string{"topic_from": "to"}}, map[string]string{
		`{"to":"a/b c/50%"}`: "a/b c/50%",
		`{"to":"a/#"}`:       "", `{"to":"$SYS/a"}`: "", `{"to":"a\u0000"}`: "", `{"to":"a\uffff"}`: "", `{"to":""}`: "", `{}`: "",
		`{"to":"` + strings.Repeat("a", maxTopic+1) + `"}`: "",
	})
}

func TestAVariableIsNeverTakenForAField(t *testing.T) {
	remote, _, _ := Resolve(topology.Remote{Topics: []string{"${SITE}/{n}"}}, func(string) string { return "{n}" })
	expectTopics(t, remote, map[string]string{`{"n":1}`: "{n}/1"})
}

func TestAVariableCannotLetARecordChooseTheHost(t *testing.T) {
	remote, _, _ := Resolve(topology.Remote{URL: "${BASE}{x}/a"}, func(string) string { return "http://127.0.0.1" })
	if _, err := ParseURLTemplate(&remote); err == nil {
		t.Error("a field may follow the host's name")
	}
}
