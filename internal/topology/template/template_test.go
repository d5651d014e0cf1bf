package template

import (
	"encoding/json"
	"html"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

var reading = record.Record{
	Data: []byte(`{"room":"a/b \"c\"","n":9007199254740993,"on":true,"none":null,"at":{"x":[1]},"brace":"{n}","lines":"a\nb","up":".."}`),
	Meta: `{"topic":"s/1","headers":{"x-id":"7"}}`,
}

func TestFill(t *testing.T) {
	for _, c := range []struct {
		text   string
		escape Escaper
		want   string // or the error
	}{
		{"{room}: {n} {on} {at} {at.x} {brace}", Text, `a/b "c": 9007199254740993 true {"x":[1]} [1] {n}`},
		{"{META('topic')} {meta(headers.x-id)} {META('headers').x-id}", Text, "s/1 7 7"},
		{`{{n} { n } {"a":1} {} }{ ${on}`, Text, `{n} { n } {"a":1} {} }{ $true`},
		{Literal("{n}") + "{on}", Text, "{n}true"},
		{"{gone}", Text, "the field gone is missing"},
		{"{META('gone')}", Text, "the field META('gone') is missing"},
		{"{none}", Text, "the field none is null"},
		{"/{room}?q={up}", URL, "/a%2Fb%20%22c%22?q=.."},
		{"/{up}", URL, "the field up is empty or has . or .. for a part, which would change the path"},
		{"/{at}", URL, "the field at is not a text, a number or a boolean"},
		{"{lines}", Header, "the field lines has a line break or a control character, which no header can hold"},
		{"{up}/{room}", Path, "%2E%2E/a%2Fb %22c%22"},
		{"<a>{room}</a>", Markup, "<a>a/b &#34;c&#34;</a>"},
	} {
		got, err := Parse(c.text).Fill(reading, c.escape)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s gives %s, want %s", c.text, got, c.want)
		}
	}
}

func TestAStructureKeepsTypes(t *testing.T) {
	s := ParseStructure([]byte(`{"{n}":["{n}","n={n}",{"a":"{at}"},[],{}],"b":"{none}","c":"in {room}","d":1.50}`), Parse)
	want := `{"{n}":[9007199254740993,"n=9007199254740993",{"a":{"x":[1]}},[],{}],"b":null,"c":"in a/b \"c\"","d":1.50}`
	if got, err := s.Fill(reading); string(got) != want || err != nil {
		t.Errorf("got %s and %v", got, err)
	}
	if _, err := s.Fill(record.Record{Data: []byte(`{"n":1}`)}); err == nil || err.Error() != "the field at is missing" {
		t.Errorf("a record without a field gives %v", err)
	}
}

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		"{a.b} {$} {{a} {META('a')}": "", `{"a":{"b":{n}}}`: "",
		"{{payload}}": "as {payload}", "{{ .t }}": "as {t}", "{a..b}": "names no field",
	} {
		if err := Check(text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a{b}{{c}{")
	f.Fuzz(func(t *testing.T, text string) {
		if p := Parse(text); len(p.Texts) != len(p.Fields)+1 {
			t.Errorf("%q gives %+v", text, p)
		}
		if p := Parse(Literal(text)); !strings.Contains(text, inertBrace) && (p.Varies() || p.Texts[0] != text) {
			t.Errorf("the literal %q gives %+v", text, p)
		}
	})
}

func FuzzAValueStaysOneValue(f *testing.F) {
	for _, value := range []string{"a b", ".", "..", "../x", `..\x`, "..;", "?x#y", "@h", "", "%2e%2e", "&a=1", "//h", "\r\nA: b", "NUL.txt", "a. ", `"<`, "$a/+/#\uffff"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) {
			return
		}
		holds := func(text string, escape Escaper, intact func(filled string) bool) {
			filled, err := Parse(text).Fill(record.Record{Data: record.AppendQuoted(nil, []byte(value))}, escape)
			if err == nil && !intact(filled) {
				t.Errorf("%q in %s gives %q", value, text, filled)
			}
		}
		decodes := func(filled string) bool {
			back, err := url.PathUnescape(filled)
			return err == nil && back == value
		}
		holds("http://h/a/{$}/b?q={$}", URL, func(s string) bool {
			u, err := url.Parse(s)
			return err == nil && u.Host == "h" && u.User == nil && u.Fragment == "" && strings.Count(u.EscapedPath(), "/") == 3 && u.Path == "/a/"+value+"/b" &&
				strings.HasPrefix(path.Clean(u.Path), "/a/") && path.Clean(u.Path) != "/a/b" && len(u.Query()) == 1 && u.Query().Get("q") == value
		})
		holds("{$}", Level("/+#$"), func(s string) bool { return decodes(s) && !strings.ContainsAny(s, "/+#$\x00\r\n") })
		holds("{$}", Path, func(s string) bool {
			return decodes(s) && filepath.IsLocal(s) && s[0] != '.' && !strings.ContainsAny(s, "/\\:\x00")
		})
		holds("{$}", Header, func(s string) bool { return s == value && !strings.ContainsAny(s, "\r\n\x00") })
		holds("{$}", Markup, func(s string) bool { return html.UnescapeString(s) == value && !strings.ContainsAny(s, `<>"'`) })
		holds("a={$}", Form, func(s string) bool {
			form, err := url.ParseQuery(s)
			return err == nil && len(form) == 1 && form.Get("a") == value
		})
		holds(`"{$}"`, JSONString, func(s string) bool {
			var back string
			return json.Unmarshal([]byte(s), &back) == nil && back == value
		})
	})
}
