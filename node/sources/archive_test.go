package sources

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"strings"
	"testing"
)

func zipOf(header string, files map[string]string) []byte {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for name, text := range files {
		f, _ := w.Create(name)
		_, _ = f.Write([]byte(text))
	}
	_ = w.SetComment(header)
	w.Close()
	return buf.Bytes()
}

const header = `{"version":1,"main":"a/t.yaml","folder":"/a"}`

func TestDecodeRefuses(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a valid zip":   []byte("text"),
		"format 2":          zipOf(`{"version":2}`, nil),
		"is missing":        zipOf(header, nil),
		"not a file's name": zipOf(header, map[string]string{"a/t.yaml": "", "../x": ""}),
		"32 MB at most":     zipOf(header, map[string]string{"a/t.yaml": strings.Repeat(" ", maxBytes+1)}),
	} {
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the words %q", err, want)
		}
	}
}

func TestAnEditStaysAmongTheUsersOwnFiles(t *testing.T) {
	for _, name := range []string{"/etc/x.js", "../../x.js", `..\x.js`, "C:x.js", "tsconfig.json", "lib/Package.JSON", "node_modules/a/x.js"} {
		if New("t.yaml", "").Edit(map[string]string{name: ""}) == nil {
			t.Errorf("%s can be written", name)
		}
	}
	many := map[string]string{}
	for i := range maxBytes/maxText + 1 {
		many[strings.Repeat("x", i+1)] = strings.Repeat(" ", maxText)
	}
	if err := New("t.yaml", "").Edit(many); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(zipOf(header, map[string]string{"a/t.yaml": "name: t", "b/x.js": "1", "a/node_modules/@s/p/i.js": "2"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := Decode(data)
		if err != nil {
			return
		}
		for name := range a.files {
			if !fs.ValidPath(name) {
				t.Errorf("it has the file %q", name)
			}
		}
		if data, err = a.Encode(); err != nil {
			return // escaping has made its header too long
		}
		if b, err := Decode(data); err != nil || !maps.Equal(a.Texts(), b.Texts()) || len(a.Packages()) != len(b.Packages()) {
			t.Errorf("it does not survive being encoded (%v)", err)
		}
	})
}
