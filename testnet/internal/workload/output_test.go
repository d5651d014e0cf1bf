package workload

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// records turns "a1 b1" into two records: the first of key a, and of key b.
func records(short string) (lines []string) {
	for r := range strings.FieldsSeq(short) {
		lines = append(lines, fmt.Sprintf(`{"key":%d,"n":%s}`, r[0]-'a', r[1:]))
	}
	return lines
}

func TestCompare(t *testing.T) {
	const all = "a1 b1 a2 b2"
	for _, c := range []struct{ name, ordered, keyed, want string }{
		{"the same", all, all, ""},
		{"keys interleaved otherwise", all, "b1 b2 a1 a2", ""},

		{"lost", "a1 a2 b2", all, "ordered: record 2 is lost"},
		{"last one lost", "a1 b1 a2", all, "ordered: record 4 is lost"},
		{"all lost", "", all, "ordered: record 1 is lost"},
		{"doubled", "a1 b1 b1 a2 b2", all, "ordered: record 3 is doubled"},
		{"last one doubled", "a1 b1 a2 b2 b2", all, "ordered: record 5 is doubled"},
		{"reordered", "b1 a1 a2 b2", all, "ordered: record 1 is out of order"},
		{"changed", "a1 b7 a2 b2", all, "ordered: record 2 is wrong"},

		{"lost in a key", all, "a1 a2 b2", "keyed: key 1: record 1 is lost"},
		{"a whole key lost", all, "b1 b2", "keyed: key 0: record 1 is lost"},
		{"doubled in a key", all, "a1 b1 a1 a2 b2", "keyed: key 0: record 2 is doubled"},
		{"reordered in a key", all, "a1 b2 a2 b1", "keyed: key 1: record 1 is out of order"},
		{"a key too many", all, all + " c1", "keyed: key 2: record 1 is wrong"},
		{"garbled", all, "a1 b1 a2 b}", "is not a record"},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := Compare(Output{records(all), records(all)}, Output{records(c.ordered), records(c.keyed)})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestATornLastLineIsAnError(t *testing.T) {
	topology := &Topology{Dir: t.TempDir()}
	if err := os.WriteFile(topology.Path("ordered"), []byte("{}\n{\"ke"), 0o600); err != nil {
		t.Fatal(err)
	}
	if lines, err := topology.Lines("ordered"); err == nil {
		t.Errorf("got %q, want an error", lines)
	}
}
