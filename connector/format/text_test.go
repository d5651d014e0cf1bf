package format

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FuzzText holds text that comes byte by byte, plain or packed, to what the library makes of it at once.
func FuzzText(f *testing.F) {
	for _, raw := range []string{"\xff\xfe\x3d\xd8\x00\xde\n", "\ufeffé", "caf\xe9", "\x93\xfa\x96", "\xef", ""} {
		f.Add([]byte(raw))
	}
	var packer Packer
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, encoding := range []string{"latin1", "shift_jis", "utf-16be"} {
			named, _ := htmlindex.Get(encoding)
			want, _, _ := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), raw)
			inputs := [][]byte{packer.Pack(raw), raw}
			if bytes.HasPrefix(raw, []byte(GzipMark)) {
				inputs = inputs[:1]
			}
			for _, input := range inputs {
				text, _, err := Text(iotest.OneByteReader(bytes.NewReader(input)), encoding)
				if err != nil {
					t.Fatal(err)
				}
				if got, err := io.ReadAll(iotest.OneByteReader(text)); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%q in %s gives %q, want %q: %v", input, encoding, got, want, err)
				}
			}
		}
	})
}
