package record

import (
	"strings"
	"testing"
)

func TestALateRecordKeepsItsMeta(t *testing.T) {
	for meta, want := range map[string]string{"": "{}", "{}": "{}", `{"path":"a"}`: `{"path":"a"}`} {
		r := Record{Meta: meta}
		r.FallBehind(7)
		if r.FallBehind(-5); r.Behind() != -5 || Validate([]byte(r.Meta)) != nil {
			t.Errorf("%q becomes %q", meta, r.Meta)
		}
		if r.CatchUp(); r.Behind() != Dawn || r.Meta != want {
			t.Errorf("%q ends as %q", meta, r.Meta)
		}
	}
}

func TestASkippedRecordIsAlwaysValid(t *testing.T) {
	for data, want := range map[string]string{`{"a":1}`: `"record":{"a":1}}`, strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth): `"record":"[[[`} {
		if got := Skipped(`a "b"`, []byte(data)); Validate(got) != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %.80s", got)
		}
	}
}
