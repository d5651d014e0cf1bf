package record

import "testing"

func TestLookupFindsNamesWithDots(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":{"b":{"c":1}}}`:           "1",
		`{"a.b.c":2}`:                   "2",
		`{"a":{"b.c":3}}`:               "3",
		`{"a":{"b":0},"a.b":{"c":4}}`:   "4",
		`{"a.b.c":0,"a":{"b":{"c":5}}}`: "5",
		`{"a":"b.c","a.b":[]}`:          "",
	} {
		if got := Lookup([]byte(data), "a.b.c"); string(got) != want {
			t.Errorf("in %s: got %s, want %s", data, got, want)
		}
	}
}
