package value

import (
	"strconv"
	"testing"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A scanner finds what package record does, whatever it has seen before, and
// stays in bounds on what is not JSON.
func FuzzScan(f *testing.F) {
	f.Add(`{"a":1,"bb":"x"}`, `{"a": 2,"bb":"\\","a":[{"a":"]"}]}`)
	f.Add(`{"a":1,"a long name, this":2}`, ` { "\u0061" : null , "a long name, that":3,"":{} } `)
	f.Add(`{"a":`, `["a",1]`)
	f.Add(`{"a":1}`, `{}`)
	f.Add(`{"`, `{"":0,"":""}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		names := []string{"a", "bb", "", "a long name, this"}
		s, fields := NewScanner(names), make([]string, len(names))
		for _, data := range []string{first, second, first} {
			if s.Scan(data, fields); record.Validate([]byte(data)) != nil {
				Member(data, "a")
				Element(data, -1)
				continue
			}
			for i, name := range names {
				if want := string(record.Field([]byte(data), []string{name})); fields[i] != want || Member(Trim(data), name) != want {
					t.Fatalf("%q of %s is %s, want %s", name, data, fields[i], want)
				}
			}
		}
	})
}

func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"-0", "0.1", "-12.50", "1e21", "1E-7", "99999999999999.9", "9007199254740993", "-9223372036854775809"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(text, 64)
		if err != nil || !record.IsNumber([]byte(text)) {
			return
		}
		v := Parse(text)
		if key := string(v.AppendKey(nil)); v.Float() != want || key != record.Key([]byte(text), nil) {
			t.Fatalf("%s is %v, with the key %s", text, v.Float(), key)
		}
	})
}
