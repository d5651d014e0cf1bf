package format

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// trickle reads text as a stream whose types must be inferred from its first row.
func trickle(t *testing.T, text string) (records []string) {
	r := NewReader(&spec{Format: "csv"}, iotest.OneByteReader(strings.NewReader(text)), Position{}, true)
	r.MoreSoon = func() bool { return false }
	for {
		chunk, err := r.Read(1)
		if errors.Is(err, io.EOF) {
			return records
		} else if err != nil {
			t.Fatal(err)
		}
		if chunk.Unread != nil {
			records = append(records, "!"+string(chunk.Unread[0].Payload))
		} else {
			records = append(records, string(chunk.Records[0].Data))
		}
	}
}

func TestStreamThatStartsWithOneRowIsReadAsItsFileIs(t *testing.T) {
	for _, text := range []string{
		"id,n\na,n/a\nb,3.5\nc,NA\n",
		"id,n\n1,\n2,3.5\n3,-\n",
		"id,zip\n1,\n2,00501\n3,10001\n",
		"id,land\n1,NA\n2,DE\n3,NA\n4,7\n",
		"id;n\n1;0.5\n2;1.750\n",
		"id,n\na,x\nb,y\nc,1\n",
	} {
		if got, whole := trickle(t, text), readString(t, spec{Format: "csv"}, text, false).records; !slices.Equal(got, whole) {
			t.Errorf("%q gives %s, and as a file %s", text, got, whole)
		}
	}
}

func TestStreamGoesOnPastWhatItsFirstRowDidNotShow(t *testing.T) {
	for text, want := range map[string]string{
		"zip\n10001\n00501\n10002\n":         `{"zip":10001} {"zip":"00501"} {"zip":"10002"}`,
		"n\nkg\n2\n":                         `{"n":"kg"} {"n":2}`,
		"id;n\n1;1.750\n2;1,5\n3;(3)\n4;4\n": `!1;1.750 !2;1,5 !3;(3) {"id":4,"n":4}`,
	} {
		if got := strings.Join(trickle(t, text), " "); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestStoredPositionGoesOnAsItBegan(t *testing.T) {
	var from Position
	stored := `{"offset":9,"lines":2,"records":1,"table":{"delimiter":59,"columns":[{"title":"id"},{"title":"n","numeric":true}]}}`
	if err := json.Unmarshal([]byte(stored), &from); err != nil {
		t.Fatal(err)
	}
	o := read(t, spec{Format: "csv"}, strings.NewReader("a;n/a\nb;1.750\nc;(3)\nd;−3\n"), from, false, 9)
	if got := strings.Join(o.records, " "); got != `{"id":"a","n":"n/a"} {"id":"b","n":1.750} {"id":"c","n":"(3)"} {"id":"d","n":"−3"}` {
		t.Errorf("got %s, %s", got, o.err)
	}
}
