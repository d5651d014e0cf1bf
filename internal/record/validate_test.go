package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

var flight = []byte(`{"id":123456,"date":"2001/01/01 00:47","delay":66,"distance":1750,"origin":"DTW","destination":"LAS","carrier":"Northwest Airlines","tail":"N301US","cancelled":false,"load":0.82}`)

var faults = map[string]string{
	``:                      "expected a JSON value but the text ends at column 1",
	`{"é":NaN}`:             "expected a JSON value but found 'N' at column 6",
	`{'a':1}`:               `expected a name in double quotes but found '\'' at column 2`,
	`{"a" 1}`:               "expected ':' but found '1' at column 6",
	`{"a":01}`:              "expected ',' or '}' but found '1' at column 7",
	"[1,\n 2":               "expected ',' or ']' but the text ends at column 3",
	`[1,]`:                  "expected a JSON value but found ']' at column 4",
	`1.`:                    "expected a digit but the text ends at column 3",
	`{} {}`:                 "expected the end of the record but found '{' at column 4",
	`"abc`:                  "expected a closing quote but the text ends at column 5",
	"\"a long\ttext\"":      `a string holds an unescaped '\t' at column 8`,
	"\"caf\xe9 au lait\"":   "byte 0xE9 is not UTF-8 at column 5",
	"\"\xed\xa0\x80 half\"": "byte 0xED is not UTF-8 at column 2",
	`"\u+123"`:              `expected an escape such as \n or \u00e9 but found 'u' at column 3`,
}

func TestValidateSaysWhereAndWhy(t *testing.T) {
	for data, want := range faults {
		if err := Validate([]byte(data)); err == nil || err.Error() != want {
			t.Errorf("Validate(%q) = %v, want %s", data, err, want)
		}
	}
}

func TestValidateLimits(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	if err := Validate(nested(MaxDepth)); err != nil {
		t.Error(err)
	}
	if err := Validate(nested(MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "deeper") {
		t.Errorf("too deep: %v", err)
	}
	if err := Validate(make([]byte, MaxSize+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("too large: %v", err)
	}
}

func TestExcerpt(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":"é"}`:              `{"a":"é"}`,
		"a\n\x1b[0m\xff":         `a\n\x1b[0m` + "\ufffd",
		strings.Repeat("é", 121): strings.Repeat("é", 120) + "…",
	} {
		if got := Excerpt([]byte(data)); got != want {
			t.Errorf("Excerpt(%q) = %q, want %q", data, got, want)
		}
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add(flight)
	f.Add([]byte(` [-0.0e+1, "\ud83d\ude00\ud800\/", {"b":null,"a":[true]}] `))
	for data := range faults {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		quoted := AppendQuoted(nil, data)
		if err := Validate(quoted); err != nil {
			t.Fatalf("quoted as %s: %v", quoted, err)
		}
		if text := AppendUnquoted(nil, quoted); string(text) != string(bytes.Runes(data)) {
			t.Fatalf("quoted and unquoted as %q", text)
		}

		err := Validate(data)
		shallow := bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) <= MaxDepth
		if want := json.Valid(data) && utf8.Valid(data); shallow && want != (err == nil) {
			t.Fatalf("Validate = %v, but encoding/json says %v", err, want)
		}
		if err == nil {
			key := Key(data, nil)
			if again := Key([]byte(key), nil); !json.Valid([]byte(key)) || again != key {
				t.Fatalf("key %s, and then %s", key, again)
			}
		}
	})
}

func BenchmarkValidate(b *testing.B) {
	for name, valid := range map[string]func([]byte) bool{
		"record":        func(data []byte) bool { return Validate(data) == nil },
		"encoding-json": json.Valid,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(flight)))
			for b.Loop() {
				if !valid(flight) {
					b.Fatal("refused")
				}
			}
		})
	}
}
