package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Whatever a scanner has seen before, it judges as Validate does and finds what
// encoding/json does. On what is not JSON it stays in bounds.
func FuzzScanner(f *testing.F) {
	const long = `{"a long name, this":1,"bb":[true, -1.5e+3 ]}`
	f.Add(`{"a":1,"bb":"x"}`, `{"a": 2,"bb":"\\","a":[{"a":"]"}]}`)
	f.Add(long, ` { "\u0061" : null , "a long name, that":3,"":{} } `)
	f.Add(long, strings.Repeat("\x00", 21)+long[21:])
	f.Add(`{"a":`, `["a",1]`)
	f.Add(`{"a":1}`, `{}`)
	f.Add(`{"`, `{"":0,"":""}`)
	f.Add(`{"a":1e+21,"bb":false,"":{"a":12345678901234567}}`, `{"a":1e+21,"bb":false,"":{"a":12345678901234567}},`)
	f.Add(string(flight), strings.Replace(string(flight), ":66", ":066", 1))
	f.Add(`{"a":0`+strings.Repeat(`,"bb":1,"a":2`, 20)+"}", strings.Repeat("\x00", 40))
	f.Fuzz(func(t *testing.T, first, second string) {
		names := []string{"a", "bb", "", "a long name, this"}
		s, keyer, fields := NewScanner(names...), NewKeyer([]string{"", "a"}), make([]string, len(names))
		for _, text := range []string{first, second, first} {
			data := []byte(text)
			err := Validate(data)
			if got := s.Validate(data); fmt.Sprint(got) != fmt.Sprint(err) {
				t.Fatalf("%q is judged %v, want %v", data, got, err)
			}
			s.Scan(data, fields)
			Field(data, names[:2])
			for range Elements(data) { // which must end
			}
			if err != nil {
				continue
			}
			var members map[string]json.RawMessage
			_ = json.Unmarshal(data, &members) // what is no object has none
			for i, name := range names {
				if want := members[name]; fields[i] != string(want) || !bytes.Equal(Field(data, names[i:i+1]), want) {
					t.Fatalf("%q of %s is %s and %s, want %s", name, data, fields[i], Field(data, names[i:i+1]), want)
				}
			}
			if got, want := keyer.Key(data), Key(data, []string{"", "a"}); string(got) != want {
				t.Fatalf("the key of %s is %s, want %s", data, got, want)
			}
		}
	})
}

// The scanner takes only an object's own level upon itself.
func TestScannerKeepsTheLimitOfDepth(t *testing.T) {
	var s Scanner
	for depth, valid := range map[int]bool{MaxDepth - 1: true, MaxDepth: false} {
		data := `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
		if err := s.Validate([]byte(data)); valid != (err == nil) {
			t.Errorf("%d arrays in an object: %v", depth, err)
		}
	}
}
