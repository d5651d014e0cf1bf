package testfile

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/node/harness"
)

func TestOnlyTheOrderThatAMeshPromisesCounts(t *testing.T) {
	var outputs []harness.Output
	for n, o := range []struct {
		second int64
		strand string
	}{{0, "a"}, {0, "b"}, {0, "a"}, {0, ""}, {1, ""}, {1, ""}} {
		outputs = append(outputs, harness.Output{TestOutput: api.TestOutput{Record: []byte{'1' + byte(n)}, Time: time.Unix(o.second, 0)}, Strand: o.strand})
	}
	for order, want := range map[string]string{"123456": "", "421365": "", "321456": "#1 and #3", "123546": "#4 and #5", "512346": "#1 and #5"} {
		var expected []json.RawMessage
		for _, digit := range []byte(order) {
			expected = append(expected, []byte{digit})
		}
		if got := compare(expected, outputs, nil); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", order, got, want)
		}
	}
}
