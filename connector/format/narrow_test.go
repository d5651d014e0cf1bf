package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// readNarrowed keeps its records until the end, so that a buffer which is used again too soon shows.
func readNarrowed(c spec, text string, fields func() Narrowing) (records []record.Record, rest string) {
	r := NewReader(&c, strings.NewReader(text), Position{}, true)
	for {
		r.Narrow(fields())
		chunk, err := r.Read(700)
		if records = append(records, chunk.Records...); len(chunk.Logs)+len(chunk.Unread) > 0 {
			rest += strings.Trim(fmt.Sprint(chunk.Logs), "[]") + " "
		}
		if errors.Is(err, io.EOF) {
			position, _ := json.Marshal(r.Position())
			return records, rest + string(position)
		} else if err != nil {
			return records, err.Error()
		}
	}
}

func TestNarrowRecordsHaveTheFieldsOfWholeOnes(t *testing.T) {
	padding, narrowed := strings.Repeat("x", 300), map[string]int{}
	rows := map[string][]string{
		"jsonl": {`{"a":%d,"p":"` + padding + `","b":{"c":1}}`, `{"b":2,"a":%d,"a":"twice","p":"` + padding + `"}`, `{"p":%d}`, `{"a":%d,`, ` [%d] `},
		"csv":   {`%d,` + padding + `,1.5,2`, `%d,"two` + "\n" + `lines",n/a,`, `%d,,"1,5",(3)`, `%d`, `%d,x,word,7`},
	}
	for seed := range 24 {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		c, fields := spec{Format: []string{"jsonl", "csv"}[seed%2]}, []Narrowing{{}, {"a"}, {"a", "b", "b.c"}, {"a", "gone"}}[seed/6]
		lines := []string{map[string]string{"csv": "a,p,b,n"}[c.Format]}
		for n := range 3000 {
			lines = append(lines, fmt.Sprintf(rows[c.Format][0], n))
		}
		for i := range 8 {
			n := 1200 + r.IntN(1800)
			lines[n] = fmt.Sprintf(rows[c.Format][1+i%4], n)
		}
		text := strings.Join(lines, []string{"\n", "\r\n", "\r"}[seed%3])
		want, wantRest := readNarrowed(c, text, func() Narrowing { return nil })
		got, gotRest := readNarrowed(c, text, func() Narrowing {
			if r.IntN(5) == 0 { // as while it is tapped
				return nil
			}
			return fields
		})
		if len(got) != len(want) || gotRest != wantRest {
			t.Fatalf("seed %d: %d records and %s, but whole %d and %s", seed, len(got), gotRest, len(want), wantRest)
		}
		for n, r := range got {
			if reflect.DeepEqual(r.Data, want[n].Data) {
				continue
			}
			narrowed[c.Format]++
			for i, field := range fields {
				value := record.Field(r.Data, []string{field})
				if string(value) != string(record.Field(want[n].Data, []string{field})) || value == nil && !fields.Optional(i) {
					t.Fatalf("seed %d: got %s of %s", seed, r.Data, want[n].Data)
				}
			}
			if n < 1000 && string(record.Field(r.Data, []string{"$line"})) != fmt.Sprint(n+2) || record.Validate(r.Data) != nil {
				t.Fatalf("seed %d: record %d is %s", seed, n, r.Data)
			}
		}
	}
	if len(narrowed) < 2 {
		t.Errorf("only these were narrowed: %v", narrowed)
	}
}
